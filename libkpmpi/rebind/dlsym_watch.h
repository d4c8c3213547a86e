/* Notices a library that the program has just opened, before the program can call it: it has to ask
 * dlsym for a function first. dlopen itself cannot be wrapped, since it resolves paths by its
 * caller. */
#ifndef KP_DLSYM_WATCH_H
#define KP_DLSYM_WATCH_H

enum { KP_MAX_LOAD_LISTENERS = 2 };

/* Call it as recording starts, once for each listener. From then on `on_load` is called before a
 * dlsym, on any thread but on one at a time, if libraries have been loaded since the last check. It
 * is never called in a forked child. */
void kp_watch_dlsym(void (*on_load)(void));

/* Has a watched dlsym return what `substitute` gives for its arguments, unless that is NULL. It is
 * asked on any thread, but never for RTLD_NEXT, and must keep the caller's state. */
void kp_answer_dlsym(void *(*substitute)(void *handle, const char *name));

/* Does the same check now, for libraries that were loaded without a dlsym. Keeps errno. */
void kp_notice_loads(void);

#endif
