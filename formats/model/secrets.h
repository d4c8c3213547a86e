/* Masks passwords, tokens and keys, since profiles and their reports get passed around. A secret is
 * the value of a name such as "password" or "API_KEY", or the credentials in a URL. It becomes
 * "***", whatever its length. */
#ifndef KP_SECRETS_H
#define KP_SECRETS_H

#include "formats/model/profile.h"

/* Each returns a masked copy that the caller frees, or NULL when out of memory. A command's words
 * are quoted as for a shell. The value of a piece of metadata is masked whole if `key` names a
 * secret, and otherwise the secrets within it are. */
char *kp_masked_command(const char *command);
char *kp_masked_metadata(const char *key, const char *value);

/* Masks the command and the metadata of a profile that an earlier release or a script may have
 * written. No row refers to the original texts afterwards, so a merge leaves them behind. Sets
 * profile->failed when out of memory. */
void kp_profile_mask_secrets(kp_profile *profile);

#endif
