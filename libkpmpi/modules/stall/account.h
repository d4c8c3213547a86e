/* A stalled rank's account of where it is and what it waits for, which goes into each of its
 * snapshots for as long as the stall lasts: see formats/model/stall_tables.h. */
#ifndef KP_STALL_ACCOUNT_H
#define KP_STALL_ACCOUNT_H

#include "libkpmpi/record/node.h"

/* Notes the account of a rank that has made no progress for `stalled_ns`, and returns the node
 * where it is. The first call declares the tables, so a run that never stalls does not carry them.
 */
const kp_node *kp_account_open(uint64_t stalled_ns, bool is_polling);

/* The stall is over. */
void kp_account_close(void);

#endif
