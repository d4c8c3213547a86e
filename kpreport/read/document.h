/* Inputs other than .kpt files: JSON reports, and what the kokkos-tools profilers write. Each
 * becomes a profile of the one model. Errors give the cause alone, without the file's name. */
#ifndef KP_DOCUMENT_H
#define KP_DOCUMENT_H

#include "formats/model/profile.h"
#include "kpreport/base/file.h"

typedef enum {
  KP_FORMAT_NONE, /* unusable */
  KP_FORMAT_KPT,  /* no document: formats/kpt reads it */
  KP_FORMAT_REPORT,
  KP_FORMAT_STS_TEXT,
  KP_FORMAT_STS_JSON,
  KP_FORMAT_TIMER_DAT,
  KP_FORMAT_TIMER_JSON,
  KP_FORMAT_TIMER_TABLE,
} kp_format;

/* What a first look at a file tells. */
typedef struct {
  kp_format format;
  uint64_t started;     /* nanoseconds since 1970; 0 if the file does not say */
  bool is_one_rank;     /* its run has such a file for each rank, rather than this one alone */
  uint32_t stated_rank; /* KP_NONE if the file does not say which rank it is */
} kp_document;

/* Fills `document`, reading as little as it can, or returns false with an error. It may turn the
 * bytes into UTF-8. */
bool kp_document_identify(kp_bytes *bytes, const char *path, kp_document *document,
                          kp_error *error);

/* What another tool's file does not itself say. */
typedef struct {
  const char *path;
  const char *run_id;
  uint32_t rank;
  uint32_t ranks; /* 0 unless the run has a file for each rank */
} kp_document_place;

/* The profile in a file of that format, which the caller frees; NULL with an error. It may turn the
 * bytes into UTF-8. Warnings under KP_READER_WARNING_CODE are for the caller to print. */
kp_profile *kp_document_read(kp_bytes *bytes, kp_format format, const kp_document_place *place,
                             kp_error *error);

#endif
