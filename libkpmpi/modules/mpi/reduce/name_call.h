/* The roll call for hosts that do not share the output folder, through the launcher's name service.
 * Call it only where kp_launcher_serves_names says so. */
#ifndef KP_NAME_CALL_H
#define KP_NAME_CALL_H

#include "libkpmpi/modules/mpi/shim/link.h"

/* One launcher answers every rank, so larger jobs would swamp it. */
enum { KP_NAME_CALL_MAX_RANKS = 1024 };

typedef struct {
  const kp_waiting *clock;
  const kp_name_service *names;
  uint64_t launch_key;
  uint32_t rank;
  uint32_t size;
  double timeout;  /* no rank's deadline is further than this from its arrival */
  double deadline; /* on `clock` */
} kp_name_call;

/* Returns true on all ranks of the job, or on none. */
bool kp_name_call_take(const kp_name_call *call);

#endif
