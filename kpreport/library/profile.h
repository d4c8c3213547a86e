/* What a kpmpi_profile holds, for the files of libkpmpi_read. */
#ifndef KP_LIBRARY_PROFILE_H
#define KP_LIBRARY_PROFILE_H

#include "formats/base/error.h"
#include "formats/model/tree.h"
#include "kpmpi_read.h"
#include "kpreport/load/input.h"

enum { KP_PUBLIC_TABLES = KPMPI_WARNINGS + 1 };

struct kpmpi_profile {
  kp_run_list runs; /* the last is the one that was opened */
  kp_profile *model;
  kp_tree tree;
  uint32_t *rows[KP_PUBLIC_TABLES]; /* the model's, in the report's order */
  char **messages;                  /* of the warnings, by their row in the model */
};

/* A table's rows as kpmpi_read_rows numbers them, or NULL if it is none of those tables. The list
 * belongs to the profile. */
const uint32_t *kp_public_rows(const kpmpi_profile *profile, kp_table table);

/* Hands a failure's cause to the library's caller, as valid UTF-8 that fits. */
void kp_give_error(char *error, size_t error_size, const char *cause);

#endif
