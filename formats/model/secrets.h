/* Masks passwords, tokens and keys, since profiles and their reports get passed around. A secret is
 * the value of a name such as "password" or "API_KEY", or the credentials in a URL. It becomes
 * "***", or fewer stars if it is shorter, so a text never grows and is masked where it lies. */
#ifndef KP_SECRETS_H
#define KP_SECRETS_H

#include "formats/model/profile.h"

/* Masks a command line, whose words are quoted as for a shell. */
void kp_mask_command(char *command);

/* Masks the value of a piece of metadata: all of it if `key` names a secret, and otherwise the
 * secrets within it. */
void kp_mask_metadata(const char *key, char *value);

/* Masks the command and the metadata of a profile that an earlier release or a script may have
 * written. No row refers to the original texts afterwards, so a merge leaves them behind. Sets
 * profile->failed when out of memory. */
void kp_profile_mask_secrets(kp_profile *profile);

#endif
