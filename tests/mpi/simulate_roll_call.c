/* Drives the real roll call on simulated ranks, each a coroutine in simulated time, against a
 * launcher that serves one request at a time.
 *
 *   simulate_roll_call RANKS SEED PROGRAM...
 *
 * Each PROGRAM is a list of faults such as "absent=0,late=7", or "none". They run one after the
 * other under one launcher, and each prints a line of JSON. The faults of a rank: absent (no tool),
 * late (by ten timeouts), silent (as late, and unannounced), stuck (as late, inside MPI_Finalize),
 * saving (as late, writing its file in the tool's callback).
 * Of the job: flaky=PERCENT (of requests report failure), crash=1 (nobody cleans up), slow=N (the
 * launcher takes N times as long). */
#include <inttypes.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "formats/model/string_table.h"
#include "libkpmpi/modules/mpi/reduce/roll_call.h"
#include "tests/support/check.h"

enum { STACK = 64 << 10, TIMEOUT = 30, LATE = 10 * TIMEOUT };
static const double SERVICE = 20e-6;
static const double LATENCY = 200e-6;
static const double START_UP = 100;

typedef struct {
  ucontext_t context;
  double time;
  double arrived;
  double left;
  unsigned publishes;
  unsigned requests;
  bool waits_for_all;
  bool present;
  kp_roll_result result;
} rank_state;

static uint32_t size;
static uint64_t seed;
static const char *faults;
static rank_state *ranks;
static rank_state *running;
static ucontext_t scheduler;

static rank_state **queue; /* a heap by time */
static uint32_t queued;

static kp_string_table names;
static char (*values)[KP_VALUE_SIZE];
static size_t value_count;
static bool refuses_duplicates;
static double launcher_free;
static uint64_t flaky;
static double service_time;

static long fault(const char *name) {
  const char *at = strstr(faults, name);
  return at ? strtol(at + strlen(name) + 1, NULL, 10) : -1;
}

static void enqueue(rank_state *rank) {
  uint32_t at = queued++;
  for (; at && queue[(at - 1) / 2]->time > rank->time; at = (at - 1) / 2) {
    queue[at] = queue[(at - 1) / 2];
  }
  queue[at] = rank;
}

static rank_state *dequeue(void) {
  rank_state *first = queue[0];
  rank_state *last = queue[--queued];
  CHECK(last);
  uint32_t at = 0;
  for (uint32_t child = 1; child < queued; at = child, child = 2 * at + 1) {
    CHECK(queue[child] && (child + 1 == queued || queue[child + 1]));
    child += child + 1 < queued && queue[child + 1]->time < queue[child]->time;
    if (queue[child]->time >= last->time) {
      break;
    }
    queue[at] = queue[child];
  }
  queue[at] = last;
  return first;
}

static double now(void) { return running->time; }

static void pause_for(double seconds) {
  running->time += seconds;
  enqueue(running);
  swapcontext(&running->context, &scheduler);
}

/* Waits for the launcher's turn, and yields the name's value, "" while it has none. */
static char *request(const char *name) {
  launcher_free = (launcher_free > now() ? launcher_free : now()) + service_time;
  running->requests++;
  pause_for(launcher_free + LATENCY - now());
  uint32_t id = kp_strings_intern(&names, kp_string_key(name, strlen(name)));
  CHECK(id < value_count);
  return values[id];
}

static bool fails(void) { return next_random(&seed) % 100 < flaky; }

static bool publish(const char *name, const char *value) {
  char *held = request(name);
  running->publishes++;
  if ((held[0] && refuses_duplicates) || fails()) {
    return false;
  }
  snprintf(held, KP_VALUE_SIZE, "%s", value);
  return !fails();
}

static void unpublish(const char *name, const char *value) {
  (void)value;
  request(name)[0] = '\0';
}

static bool look_up(const char *name, char value[KP_VALUE_SIZE]) {
  const char *held = request(name);
  return held[0] && !fails() && memcpy(value, held, KP_VALUE_SIZE);
}

static void run_rank(void) {
  static const kp_names service = {publish, unpublish, look_up, now, pause_for};
  uint32_t rank = (uint32_t)(running - ranks);
  kp_roll_call call = {
      .names = &service, .rank = rank, .size = size, .job = 1, .random = next_random(&seed)};
  call.timeout = TIMEOUT;
  double end = now() + START_UP + (double)(next_random(&seed) % 1000) * 1e-5;
  if (fault("silent") != rank) {
    kp_roll_announce(&call);
  }
  pause_for(end - now() + (fault("late") == rank || fault("silent") == rank ? LATE : 0));
  kp_roll_withdraw(&call);
  pause_for(fault("stuck") == rank ? LATE : 0);
  running->arrived = now();
  kp_roll_arrive(&call);
  pause_for(fault("saving") == rank ? LATE : 0);
  running->result = kp_roll_take(&call);
  running->left = now();
  if (running->result.outcome == KP_ROLL_GO) {
    running->waits_for_all = true;
    swapcontext(&running->context, &scheduler);
  }
  if (fault("crash") < 0) {
    kp_roll_close(&call, running->result);
  }
}

/* Returns the time at which the last rank stopped. */
static double run_queue(double time) {
  while (queued) {
    running = dequeue();
    time = running->time;
    swapcontext(&scheduler, &running->context);
  }
  return time;
}

static void start_rank(rank_state *rank, char *stack) {
  getcontext(&rank->context);
  rank->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
  rank->context.uc_link = &scheduler;
  makecontext(&rank->context, run_rank, 0);
  enqueue(rank);
}

static double run_program(char *stacks, double time) {
  for (uint32_t rank = 0; rank < size; rank++) {
    ranks[rank] = (rank_state){.time = time, .present = fault("absent") != rank};
    if (ranks[rank].present) {
      start_rank(&ranks[rank], stacks + (size_t)rank * STACK);
    }
  }
  time = run_queue(time);
  for (uint32_t rank = 0; rank < size; rank++) {
    if (ranks[rank].waits_for_all) {
      ranks[rank].time = time;
      enqueue(&ranks[rank]);
    }
  }
  return run_queue(time);
}

static void print_program(void) {
  unsigned go = 0, speakers = 0, most_requests = 0, most_publishes = 0, names_left = 0;
  double requests = 0, last_arrival = 0, last_exit = 0, longest = 0;
  long missing = -1;
  for (const rank_state *rank = ranks; rank < ranks + size; rank++) {
    go += rank->present && rank->result.outcome == KP_ROLL_GO;
    speakers += rank->result.speaker;
    if (rank->result.speaker && rank->result.outcome == KP_ROLL_MISSING) {
      missing = rank->result.missing;
    }
    requests += rank->requests;
    most_requests = rank->requests > most_requests ? rank->requests : most_requests;
    most_publishes = rank->publishes > most_publishes ? rank->publishes : most_publishes;
    last_arrival = rank->arrived > last_arrival ? rank->arrived : last_arrival;
    last_exit = rank->left > last_exit ? rank->left : last_exit;
    longest = rank->left - rank->arrived > longest ? rank->left - rank->arrived : longest;
  }
  for (uint32_t id = 0; id < names.count; id++) {
    names_left += values[id][0] != '\0';
  }
  printf("{\"go\": %u, \"speakers\": %u, \"missing\": %ld, \"most_requests\": %u, "
         "\"mean_requests\": %.1f, \"most_publishes\": %u, \"names_left\": %u, "
         "\"longest_wait_s\": %.4f, \"after_last_arrival_s\": %.4f}\n",
         go, speakers, missing, most_requests, requests / size, most_publishes, names_left, longest,
         last_exit - last_arrival);
}

int main(int argc, char **argv) {
  CHECK(argc > 3);
  size = (uint32_t)strtoul(argv[1], NULL, 10);
  seed = strtoull(argv[2], NULL, 10);
  refuses_duplicates = seed % 2; /* as Hydra does; Open MPI keeps the later value */
  value_count = ((size_t)size + 4) * (size_t)argc;
  values = calloc(value_count, sizeof *values);
  ranks = calloc(size, sizeof *ranks);
  queue = calloc(size, sizeof(rank_state *));
  char *stacks = mmap(NULL, (size_t)size * STACK, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(values && ranks && queue && stacks != MAP_FAILED);
  madvise(stacks, (size_t)size * STACK, MADV_NOHUGEPAGE);
  double time = 0;
  for (int program = 3; program < argc; program++) {
    faults = argv[program];
    flaky = fault("flaky") < 0 ? 0 : (uint64_t)fault("flaky");
    service_time = SERVICE * (fault("slow") < 0 ? 1 : (double)fault("slow"));
    time = run_program(stacks, time);
    print_program();
  }
  return 0;
}
