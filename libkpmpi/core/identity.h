/* Which rank of which run this process is, as far as the launcher or MPI has said. */
#ifndef KP_IDENTITY_H
#define KP_IDENTITY_H

#include <stdbool.h>
#include <stdint.h>

#include "formats/model/profile.h"

typedef struct {
  uint32_t rank;
  uint32_t size;
  uint64_t writer;                  /* random, one per process */
  char launch[KP_RUN_ID_SIZE - 32]; /* the launcher's id, fit for a file name */
  bool launch_is_named;             /* by the launcher; else the id is made up */
  bool first_on_host;
} kp_identity;

/* Async-signal-safe. */
const kp_identity *kp_self(void);

/* From the environment. While the process has no MPI library it is rank 0 of 1, so ask again later.
 */
void kp_identity_detect(void);

/* Replaces the characters that could trouble a file system or a shell. */
void kp_fit_for_file_name(char *name);

/* From MPI, once it is up. */
void kp_identity_set_rank(uint32_t rank, uint32_t size);

/* The path of the MPI library that the process has loaded, "" if MPI is linked into the program
 * itself, or NULL if there is none. Cheap while no library has been loaded since the last call. */
const char *kp_loaded_mpi(void);

#endif
