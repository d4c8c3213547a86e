/* Inputs other than .kpt files: JSON reports, and what the kokkos-tools profilers write. */
#ifndef KP_DOCUMENT_H
#define KP_DOCUMENT_H

#include "kpreport/load/run.h"

/* Tells the format, reading as little as it can, and sets *started if the file says when its run
 * did. It may turn the bytes into UTF-8. KP_FORMAT_NONE with an error that gives the cause alone.
 */
kp_format kp_document_format(kp_bytes *bytes, uint64_t *started, kp_error *error);

/* What another tool's file does not itself say. */
typedef struct {
  const char *path;
  const char *run_id;
  uint32_t rank;
  uint32_t ranks; /* 0 unless the run has a file for each rank */
} kp_document_place;

/* The profile in a file of that format, which the caller frees; NULL with the cause. */
kp_profile *kp_document_read(kp_bytes *bytes, kp_format format, const kp_document_place *place,
                             kp_error *error);

#endif
