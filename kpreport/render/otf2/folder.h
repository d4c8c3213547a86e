/* An archive is written into a draft inside its folder, and moved up once it is whole. The folder
 * itself stays, since it may be the working directory, a mount point or have rights of its own. */
#ifndef KP_OTF2_FOLDER_H
#define KP_OTF2_FOLDER_H

#include <stdbool.h>

#include "formats/base/error.h"

/* The file in the archive's folder that viewers open. */
#define KP_OTF2_NAME "traces"
#define KP_OTF2_ANCHOR KP_OTF2_NAME ".otf2"

/* An archive's creator, by which an earlier export is recognised. */
#define KP_OTF2_CREATOR "kpreport of kpmpi"

typedef struct {
  const char *path; /* borrowed */
  char *draft;
  bool is_new;
} kp_otf2_folder;

/* Makes the draft. False with an error if it cannot, or if `path` holds anything but an earlier
 * export; there is then nothing to close. */
bool kp_otf2_folder_open(kp_otf2_folder *folder, const char *path, kp_error *error);

/* Moves the draft into place if `keep` is set, and otherwise removes it. A new folder goes with it.
 * False with an error if it could not be moved. */
bool kp_otf2_folder_close(kp_otf2_folder *folder, bool keep, kp_error *error);

#endif
