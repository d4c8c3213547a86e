/* What the other hooks must tell the tuning hooks. */
#ifndef KP_TUNING_HOOKS_H
#define KP_TUNING_HOOKS_H

/* Call it whenever TUNE or the chained tools may have changed. */
void kp_tuning_hooks_update(void);

/* Takes each item of metadata, since tuning depends on Kokkos's version. */
void kp_tuning_hooks_note_metadata(const char *key, const char *value);

#endif
