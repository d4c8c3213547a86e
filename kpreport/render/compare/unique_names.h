/* Names for nodes in other tools, which match results by name and so need them unique, short, and
 * the same in every run. */
#ifndef KP_UNIQUE_NAMES_H
#define KP_UNIQUE_NAMES_H

#include "formats/model/profile.h"

/* Bencher's limit. */
enum { KP_MAX_NAME = 1024 };

/* The names given so far. All zeros to start; free `given` with kp_strings_free. */
typedef struct {
  kp_string_table given;
} kp_unique_names;

/* "solve/axpy [for]" and then the suffix, on one line. A name that would be too long loses its
 * beginning to a hash, and one that is taken gains " #2". The text belongs to `names`. */
const char *kp_name_node(kp_unique_names *names, const kp_profile *profile, uint32_t node,
                         const char *suffix);

#endif
