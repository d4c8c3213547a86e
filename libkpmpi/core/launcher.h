/* What the launcher has told this process through its environment and its ancestors. None of it is
 * proof: a child process inherits all of its rank's variables. */
#ifndef KP_LAUNCHER_H
#define KP_LAUNCHER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* This process's rank, the size of its job, and its place among the ranks of its host. Each is
 * KP_NONE where the launcher does not say. */
uint32_t kp_launcher_rank(void);
uint32_t kp_launcher_size(void);
uint32_t kp_launcher_local_rank(void);

/* Writes into `id` a name that all ranks of this job share and no other running job has, such as
 * "slurm-812.0". False, with an empty name, if the launcher gives none. */
bool kp_launcher_id(char *id, size_t size);

/* A number that tells apart what one id can hold: the attempts of a requeued job, and the worlds
 * that MPI_Comm_spawn starts. */
uint64_t kp_launcher_attempt(void);

/* Whether this process was started by MPI_Comm_spawn under a launcher that gives spawned worlds no
 * name of their own. */
bool kp_launcher_shares_id_with_parents(void);

/* False if the launcher says that all ranks of the job are on this host. */
bool kp_launcher_spans_hosts(void);

/* Whether the job was started by Open MPI's mpirun or by Hydra. Only these two are known to serve
 * MPI_Publish_name; under others, even trying it can kill the job. */
bool kp_launcher_serves_names(void);

/* Whether this process was started by a rank, or by a program that is being profiled, and not by
 * a launcher or a shell script in between. */
bool kp_started_by_a_rank(void);

#endif
