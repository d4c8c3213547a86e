/* Times each of the application's MPI calls, and enters what it does into the ledger, the timeline
 * and the sample of meetings. */
#ifndef KP_LEDGER_CALLS_H
#define KP_LEDGER_CALLS_H

#include "libkpmpi/modules/mpi/shim/call.h"

/* Once, before the first call. `objects` is copied. */
void kp_ledger_start(const kp_mpi_objects *objects);

/* Around the real call, on its thread. They do nothing while nothing is being recorded. */
void kp_ledger_begin(kp_mpi_call *call);
void kp_ledger_end(kp_mpi_call *call);

void kp_ledger_note_finalizing(void);

#endif
