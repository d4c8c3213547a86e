/* One-line messages on stderr. Control characters in them are escaped, so they may quote labels and
 * file names as they are. Safe from several threads. */
#ifndef KP_MESSAGES_H
#define KP_MESSAGES_H

/* The exit statuses of kpreport. */
enum { KP_EXIT_OK = 0, KP_EXIT_REGRESSION = 1, KP_EXIT_ERROR = 2, KP_EXIT_UNSETTLED = 3 };

/* "kpreport: ...". Returns KP_EXIT_ERROR, for `return kp_complain(...)`. */
int kp_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* "kpreport: warning: ..." */
void kp_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* "kpreport: ...", for what is neither. */
void kp_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
