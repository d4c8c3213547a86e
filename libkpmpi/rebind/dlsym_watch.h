/* Notices a library that the program has just opened, before the program can call it: it has to ask
 * dlsym for a function first. dlopen itself cannot be wrapped, since it resolves paths by its
 * caller. */
#ifndef KP_DLSYM_WATCH_H
#define KP_DLSYM_WATCH_H

/* Call it once. From then on `on_load` is called before a dlsym, on any thread but on one at a
 * time, if libraries have been loaded since its last call. It is never called in a forked child. */
void kp_watch_dlsym(void (*on_load)(void));

/* Does the same check now, for libraries that were loaded without a dlsym. Keeps errno. */
void kp_notice_loads(void);

#endif
