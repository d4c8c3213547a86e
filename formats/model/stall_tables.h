/* The tables in which a rank that makes no progress says where it is and what it waits for. They
 * have rows only in a snapshot that was taken during the stall. docs/live.md describes them. */
#ifndef KP_STALL_TABLES_H
#define KP_STALL_TABLES_H

#include "formats/model/schema.h"

/* X(member, name, further members of its description). A row's label is the stalled rank, and its
 * tag counts that rank's rows.
 *   stalls:      one row, at the node where the rank is.
 *   operations:  what its MPI call waits for.
 *   collectives: the last few that it has begun on each communicator, or number 0 for none.
 *   channels:    the messages that it has begun, by communicator, peer and tag. */
#define KP_STALL_TABLES(X)                                                                         \
  X(stalls, "stalls", .has_node = true, .outlives_node = true)                                     \
  X(operations, "stall_operations", .tag = "index")                                                \
  X(collectives, "stall_collectives", .tag = "index")                                              \
  X(channels, "stall_channels", .tag = "index")

/* X(member, table, name, unit, rule) */
#define KP_STALL_METRICS(X)                                                                        \
  X(time, stalls, "time", NS, MAX)                                                                 \
  X(activity, stalls, "activity", COUNT, TEXT)                                                     \
  X(name, stalls, "name", COUNT, TEXT)                                                             \
  X(stack, stalls, "stack", COUNT, TEXT)                                                           \
  X(usual_time, stalls, "usual", NS, MAX) /* the mean of the kernel's earlier calls */             \
  X(flags, stalls, "flags", COUNT, MAX)                                                            \
  X(operation_kind, operations, "kind", COUNT, TEXT)                                               \
  X(operation_communicator, operations, "communicator", COUNT, MAX)                                \
  X(operation_peer, operations, "peer", COUNT, MAX)                                                \
  X(operation_tag, operations, "tag", COUNT, MAX)                                                  \
  X(operation_number, operations, "number", COUNT, MAX)                                            \
  X(operation_stack, operations, "stack", COUNT, TEXT)                                             \
  X(collective_communicator, collectives, "communicator", COUNT, MAX)                              \
  X(collective_size, collectives, "size", COUNT, MAX)                                              \
  X(collective_number, collectives, "number", COUNT, MAX)                                          \
  X(collective_name, collectives, "name", COUNT, TEXT)                                             \
  X(collective_stack, collectives, "stack", COUNT, TEXT)                                           \
  X(channel_communicator, channels, "communicator", COUNT, MAX)                                    \
  X(channel_peer, channels, "peer", COUNT, MAX)                                                    \
  X(channel_tag, channels, "tag", COUNT, MAX)                                                      \
  X(channel_sends, channels, "sends", COUNT, MAX)                                                  \
  X(channel_receives, channels, "receives", COUNT, MAX)                                            \
  X(channel_stack, channels, "send_stack", COUNT, TEXT)

/* What a stalled rank does, and what its `name` and `stack` then are. */
typedef enum {
  KP_STALL_HOST_CODE,  /* the stack of its latest sample */
  KP_STALL_KERNEL,     /* the open kernel or copy */
  KP_STALL_DEVICE,     /* it waits in a fence or a copy: the last kernel that it launched */
  KP_STALL_MPI_CALL,   /* the open call */
  KP_STALL_POLLING,    /* the latest test or probe */
  KP_STALL_FINALIZING, /* it is in MPI_Finalize */
  KP_STALL_ACTIVITIES
} kp_stall_activity;
extern const char *const kp_stall_activity_names[KP_STALL_ACTIVITIES];

typedef enum {
  KP_AWAITS_UNKNOWN,
  KP_AWAITS_SEND,
  KP_AWAITS_RECEIVE,
  KP_AWAITS_PROBE,
  KP_AWAITS_COLLECTIVE,
  KP_AWAITS_KINDS
} kp_awaited_kind;
extern const char *const kp_awaited_kind_names[KP_AWAITS_KINDS];

/* Of a stall's `flags`. */
enum {
  KP_STALL_NEEDS_ANY = 1,        /* its call ends with any one of its operations */
  KP_STALL_LACKS_OPERATIONS = 2, /* there was no room for all rows of that table */
  KP_STALL_LACKS_CHANNELS = 4,
  KP_STALL_OTHER_THREADS = 8, /* more threads than the one described are inside MPI or a kernel */
};

/* As a peer or a tag: MPI_ANY_SOURCE or MPI_ANY_TAG. */
#define KP_STALL_ANY UINT32_MAX

/* The id of MPI_COMM_WORLD. */
enum { KP_STALL_WORLD = 0 };

/* What a profile lacks is KP_NO_TABLE, which has no rows, or KP_NO_METRIC, which reads as 0. */
typedef struct {
#define KP_TABLE_MEMBER(member, ...) kp_table member;
#define KP_METRIC_MEMBER(member, ...) kp_metric member;
  KP_STALL_TABLES(KP_TABLE_MEMBER)
  KP_STALL_METRICS(KP_METRIC_MEMBER)
#undef KP_TABLE_MEMBER
#undef KP_METRIC_MEMBER
} kp_stall_tables;

/* Looks up the numbers that these tables and metrics have in the schema. */
kp_stall_tables kp_stall_tables_of(const kp_schema *schema);

/* Whether the MPI call of that name only asks whether something has happened. */
bool kp_mpi_call_is_poll(const char *name);

#endif
