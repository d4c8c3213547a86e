/* Files that say how much work each kernel does: a JSON object of labels, or the CSV of the Nsight
 * Compute command that `kpreport roofline` prints. */
#ifndef KP_WORK_FILE_H
#define KP_WORK_FILE_H

#include "formats/base/error.h"
#include "kpreport/read/work_list.h"

/* Appends the labels of the file at `path`. The error names the file. */
bool kp_work_file_read(kp_work_list *list, const char *path, kp_error *error);

void kp_work_list_free(kp_work_list *list);

#endif
