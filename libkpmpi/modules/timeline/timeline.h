/* What other modules tell the timeline. Each does nothing when TIMELINE is off, and keeps errno. */
#ifndef KP_TIMELINE_H
#define KP_TIMELINE_H

#include "formats/kpt/mpi_action.h"
#include "libkpmpi/record/node.h"

/* A message or collective, on the thread of the MPI call that made it and between that call's begin
 * and end. Messages are paired by counting, so tell of every one, also while recording is paused.
 * It may wait for the disk. */
void kp_timeline_mpi(const kp_mpi_action *action);

/* Work on a device, in CLOCK_MONOTONIC nanoseconds. From any thread, late and in any order, up to
 * the end of the caller's `finish`. It may wait for the disk, so not from a signal handler. */
void kp_timeline_device(const kp_node *node, uint32_t device, uint32_t stream, uint64_t start_ns,
                        uint64_t end_ns);

/* Rank 0's CLOCK_MONOTONIC less this rank's, and the most by which that can be wrong. On every
 * rank, rank 0 too, before or after Kokkos's end. */
void kp_timeline_set_offset(int64_t offset_ns, uint64_t error_ns);

#endif
