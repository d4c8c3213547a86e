/* Drives the real tree schedule, codec and merge on simulated ranks, and prints a line of JSON.
 *
 *   simulate_tree RANKS NODES equal|distinct|waiting[+series] [STARVED_RANK]
 *
 * Rank r spends r + n + 1 ns in kernel n. With `waiting` the trees are equal, and the ranks also
 * wait as in simulated_waits.h. With `+series` each has a full series. With a starved rank, the job
 * runs once for each of that rank's allocations, which fails from there on. Ranks run from the
 * highest down, so that what a rank receives has been sent. The program is linked with --wrap for
 * the allocator. */
#include <malloc.h>
#include <time.h>

#include "analysis/waits/efficiency.h"
#include "analysis/waits/late_work.h"
#include "analysis/waits/resolve.h"
#include "formats/model/derive.h"
#include "formats/model/wait_tables.h"
#include "libkpmpi/modules/mpi/reduce/tree.h"
#include "tests/mpi/simulated_series.h"
#include "tests/mpi/simulated_waits.h"
#include "tests/support/check.h"

void *__real_malloc(size_t size);
void *__real_realloc(void *block, size_t size);
void __real_free(void *block);

typedef struct message {
  struct message *next;
  size_t size;
  char data[];
} message;

typedef struct {
  message *first;
  message **end;
  size_t bytes;
  unsigned round; /* in which it sends */
  double seconds; /* of work on the longest path that ends with its sending */
  bool heard;
} outbox;

static outbox *outboxes;
static uint32_t current;
static size_t largest_message;
static unsigned senders, most_senders;
static double resumed;
static bool with_waiting;
static bool with_series;
static kp_line waiting_found;

static size_t live_bytes, peak_bytes;
static long allowed = -1; /* allocations until they fail */
static bool starved;

static void *counted(void *block, size_t replaced) {
  if (block) {
    live_bytes += malloc_usable_size(block) - replaced;
    peak_bytes = live_bytes > peak_bytes ? live_bytes : peak_bytes;
  }
  return block;
}

void *__wrap_realloc(void *block, size_t size) {
  starved |= allowed == 0;
  if (allowed == 0) {
    return NULL;
  }
  allowed -= allowed > 0;
  size_t replaced = block ? malloc_usable_size(block) : 0;
  return counted(__real_realloc(block, size), replaced);
}

void *__wrap_malloc(size_t size) { return __wrap_realloc(NULL, size); }

void *__wrap_calloc(size_t count, size_t size) {
  void *block = __wrap_malloc(count * size);
  return block ? memset(block, 0, count * size) : NULL;
}

void __wrap_free(void *block) {
  live_bytes -= block ? malloc_usable_size(block) : 0;
  __real_free(block);
}

static void charge_time(void) {
  double now = (double)clock() / CLOCKS_PER_SEC;
  outboxes[current].seconds += now - resumed;
  resumed = now;
}

static bool send_to(uint32_t peer, const void *data, size_t size) {
  outbox *box = &outboxes[current];
  message *sent = __real_malloc(sizeof *sent + size);
  CHECK(sent && peer < current);
  *sent = (message){NULL, size};
  memcpy(sent->data, data, size);
  *box->end = sent;
  box->end = &sent->next;
  box->bytes += size;
  largest_message = box->bytes > largest_message ? box->bytes : largest_message;
  return true;
}

static void receive_from(uint32_t peer, void *data, size_t size) {
  outbox *from = &outboxes[peer];
  outbox *own = &outboxes[current];
  message *sent = from->first;
  CHECK(sent && sent->size == size);
  if (!from->heard) {
    charge_time();
    own->round = (own->round > from->round ? own->round : from->round) + 1;
    own->seconds = own->seconds > from->seconds ? own->seconds : from->seconds;
    most_senders = ++senders > most_senders ? senders : most_senders;
    from->heard = true;
  }
  memcpy(data, sent->data, size);
  from->first = sent->next;
  __real_free(sent);
}

static bool receive(const kp_transfer *transfers, uint32_t count) {
  CHECK(count <= KP_MAX_TRANSFERS);
  for (uint32_t i = 0; i < count; i++) {
    receive_from(transfers[i].peer, transfers[i].data, transfers[i].size);
  }
  return true;
}

static kp_profile *make_profile(uint32_t rank, uint32_t size, uint32_t nodes, bool distinct) {
  kp_head head = {.run_id = "run", .run_ranks = size, .ranks = 1, .first_rank = rank};
  kp_profile *profile = kp_profile_new(&head);
  CHECK(profile);
  char text[64];
  snprintf(text, sizeof text, "node%05u", rank / 64);
  kp_row_add(profile, KP_TABLE_RANKS, (kp_key){KP_ROOT, kp_intern_text(profile, text), rank});
  for (uint32_t node = 0; node < nodes; node++) {
    snprintf(text, sizeof text, "solver::kernel_%05u_of_part_%06u", node, distinct ? rank : 0);
    kp_key key = {KP_ROOT, kp_intern_text(profile, text), KP_KIND_FOR};
    uint32_t row = kp_row_add(profile, KP_TABLE_NODES, key);
    kp_put(profile, KP_NODE_CALLS, row, 1);
    kp_put(profile, KP_NODE_TIME, row, rank + node + 1);
    kp_put(profile, KP_NODE_TIME, KP_ROOT, rank + node + 1);
  }
  if (with_waiting) {
    add_simulated_waits(profile);
  }
  if (with_series) {
    add_simulated_series(profile);
  }
  CHECK(kp_profile_derive(profile));
  return profile;
}

static void check_sums(const kp_profile *merged, uint64_t size, uint64_t nodes) {
  kp_u128 time = 0;
  for (uint32_t row = 1; row < kp_row_count(merged, KP_TABLE_NODES); row++) {
    time += kp_get_stat(merged, KP_NODE_TIME, row).sum;
  }
  CHECK(time == nodes * size * (size - 1) / 2 + size * nodes * (nodes + 1) / 2);
  CHECK(merged->head.ranks == size && kp_row_count(merged, KP_TABLE_RANKS) == size);
  CHECK(kp_get_stat(merged, KP_NODE_TIME, KP_ROOT).max_rank == size - 1);
}

/* As members of the line of JSON. */
static void note_waiting(kp_profile *merged) {
  kp_late_works causes;
  CHECK(kp_resolve_waits(merged));
  CHECK(kp_find_late_work(merged, &(kp_sampled_time){0}, NULL, 0, &causes) && causes.count > 0);
  kp_efficiency efficiency = kp_efficiency_of(merged);
  kp_wait_tables tables = kp_wait_tables_of(&merged->schema);
  double messages = 0;
  for (uint32_t row = 0; row < kp_row_count(merged, tables.peers); row++) {
    messages += (double)kp_get(merged, tables.peer_messages, row);
  }
  kp_line_add(&waiting_found,
              "\"wait_s\": %f, \"cause\": \"%s\", \"late_rank\": %u, \"cause_s\": %f, "
              "\"serialisation\": %f, \"transfer\": %f, \"peers\": %u, \"messages\": %.0f, ",
              causes.wait_ns / 1e9, kp_node_label(merged, causes.items->node), causes.items->rank,
              causes.items->wait_ns / 1e9, efficiency.serialisation, efficiency.transfer,
              kp_row_count(merged, tables.peers), messages);
  free(causes.items);
}

/* Returns the merged profile's nodes, or 0 if there is none. */
static uint32_t run_job(uint32_t size, uint32_t nodes, bool distinct, long hungry, long ration) {
  static const kp_link link = {send_to, receive};
  kp_subtree own = {0};
  for (current = size - 1; current < size; current--) {
    outboxes[current] = (outbox){.end = &outboxes[current].first};
    peak_bytes = live_bytes;
    senders = 0;
    own = (kp_subtree){.profile = make_profile(current, size, nodes, distinct)};
    allowed = current == hungry ? ration : -1;
    resumed = (double)clock() / CLOCKS_PER_SEC;
    kp_tree_gather(&(kp_rank_tree){&link, current, size}, &own);
    charge_time();
    allowed = -1;
  }
  for (uint32_t rank = 0; rank < size; rank++) {
    CHECK(!outboxes[rank].first);
  }
  CHECK(own.profile || starved);
  uint32_t rows = own.profile ? kp_row_count(own.profile, KP_TABLE_NODES) - 1 : 0;
  if (own.profile && with_waiting) {
    note_waiting(own.profile);
  } else if (own.profile) {
    check_sums(own.profile, size, nodes);
  }
  kp_profile_free(own.profile);
  CHECK(live_bytes == 0);
  return rows;
}

int main(int argc, char **argv) {
  CHECK(argc > 3);
  uint32_t size = (uint32_t)strtoul(argv[1], NULL, 10);
  uint32_t nodes = (uint32_t)strtoul(argv[2], NULL, 10);
  bool distinct = strstr(argv[3], "distinct");
  with_waiting = strstr(argv[3], "waiting");
  with_series = strstr(argv[3], "+series");
  long hungry = argc > 4 ? strtol(argv[4], NULL, 10) : -1;
  outboxes = __real_malloc(size * sizeof *outboxes);
  CHECK(outboxes);
  unsigned failures = 0;
  uint32_t rows = 0;
  long ration = 0;
  do {
    starved = false;
    rows = run_job(size, nodes, distinct, hungry, ration++);
    failures += rows == 0;
  } while (starved);
  printf("{%s\"rounds\": %u, \"most_senders\": %u, \"largest_message_bytes\": %zu, "
         "\"root_peak_bytes\": %zu, \"merged_nodes\": %u, \"critical_path_s\": %.3f, "
         "\"failures\": %u}\n",
         waiting_found.text, outboxes[0].round, most_senders, largest_message, peak_bytes, rows,
         outboxes[0].seconds, failures);
  return 0;
}
