/* Drives the real meeting and roll call on simulated ranks, each a coroutine in simulated time.
 *
 *   simulate_roll_call RANKS HOSTS SEED FAULTS
 *
 * The file system answers each operation after 1 ms, changes a folder one step at a time, lists 500
 * names an operation, and, as NFS does, lets each host remember for a minute that a name was
 * missing. FAULTS is "none" or a list such as "absent=0,late=7". Of a rank: absent (it has no
 * tool), late (it finalizes a minute late), edge (it comes just as the others give up), slow-start
 * (it joins after the rest of its host has arrived). Of the job: flaky=PERCENT (of the roll call's
 * operations fail, before or after they have taken effect). It prints one line of JSON. */
#include <errno.h>
#include <math.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "libkpmpi/base/clock.h"
#include "libkpmpi/modules/mpi/reduce/roll_call.h"
#include "libkpmpi/save/disk.h"
#include "tests/support/check.h"

enum { STACK = 32 << 10, PATH = 96, NAMES_AN_OPERATION = 500, MAX_MISSING = 8 };

/* In seconds. */
static const double OPERATION = 1e-3;
static const double MISSING_IS_CACHED = 60;
static const double TIMEOUT = 2;
static const double END_OF_WORK = 100;
static const double SKEW = 10e-3;

typedef struct {
  kp_host_roll roll;
  kp_meeting meeting;
  bool is_joining;
  bool has_joined;
  unsigned start_operations;
  unsigned roll_operations;
  unsigned missing_count;
  struct {
    char path[PATH];
    double until;
  } missing[MAX_MISSING];
} host_state;

typedef struct {
  ucontext_t context;
  host_state *host;
  double time;
  double arrived;
  double left;
  bool is_in_roll_call;
  bool go;
} rank_state;

typedef struct folder {
  char path[PATH];
  char (*names)[PATH];
  size_t count;
  double busy_until;
  struct folder *next;
} folder;

static uint32_t size;
static uint64_t seed;
static const char *faults;
static rank_state *ranks;
static rank_state *running;
static ucontext_t scheduler;
static rank_state **queue; /* a heap by time */
static uint32_t queued;
static folder *folders;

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

void kp_nap(uint64_t nanoseconds) { pause_for((double)nanoseconds * 1e-9); }

static bool fail(int error) {
  errno = error;
  return false;
}

static bool is_flaky(void) {
  return running->is_in_roll_call && (long)(next_random(&seed) % 200) < fault("flaky");
}

static folder *find_folder(const char *path, size_t length) {
  folder *at = folders;
  while (at && (strlen(at->path) != length || strncmp(at->path, path, length) != 0)) {
    at = at->next;
  }
  return at;
}

static void add_folder(const char *path) {
  folder *made = calloc(1, sizeof *made);
  CHECK(made);
  snprintf(made->path, PATH, "%s", path);
  made->next = folders;
  folders = made;
}

static void operate(void) {
  running->host->start_operations += !running->is_in_roll_call;
  running->host->roll_operations += running->is_in_roll_call;
  pause_for(OPERATION);
}

/* A path, copied before other ranks of the host can run, and the folder that holds it. */
typedef struct {
  char path[PATH];
  folder *parent;
} place;

static place place_of(const char *path) {
  place found = {.parent = find_folder(path, (size_t)(strrchr(path, '/') - path))};
  snprintf(found.path, PATH, "%s", path);
  return found;
}

static char *entry_at(const place *at) {
  for (size_t i = 0; at->parent && i < at->parent->count; i++) {
    if (strcmp(at->parent->names[i], strrchr(at->path, '/') + 1) == 0) {
      return at->parent->names[i];
    }
  }
  return NULL;
}

static void wait_for_turn(folder *parent) {
  if (parent) {
    double turn = fmax(parent->busy_until, now());
    parent->busy_until = turn + OPERATION;
    pause_for(turn - now());
  }
  operate();
}

static bool is_cached_as_missing(const char *path) {
  const host_state *host = running->host;
  for (unsigned i = 0; i < MAX_MISSING; i++) {
    if (host->missing[i].until > now() && strcmp(host->missing[i].path, path) == 0) {
      return true;
    }
  }
  return false;
}

static bool note_missing(const char *path) {
  host_state *host = running->host;
  unsigned i = host->missing_count++ % MAX_MISSING;
  snprintf(host->missing[i].path, PATH, "%s", path);
  host->missing[i].until = now() + MISSING_IS_CACHED;
  return fail(ENOENT);
}

static bool make(const char *path, bool is_folder) {
  place at = place_of(path);
  wait_for_turn(at.parent);
  if (!at.parent || entry_at(&at)) {
    return fail(at.parent ? EEXIST : ENOENT);
  }
  if (is_flaky()) {
    return fail(EIO);
  }
  at.parent->names = realloc(at.parent->names, (at.parent->count + 1) * PATH);
  CHECK(at.parent->names);
  snprintf(at.parent->names[at.parent->count++], PATH, "%s", strrchr(at.path, '/') + 1);
  if (is_folder) {
    add_folder(at.path);
  }
  return !is_flaky() || fail(EIO);
}

bool kp_disk_make_folder(const char *path) { return make(path, true); }

bool kp_disk_make_file(const char *path) { return make(path, false); }

bool kp_disk_rename(const char *from, const char *to) {
  place source = place_of(from);
  place target = place_of(to);
  wait_for_turn(source.parent);
  if (is_flaky()) {
    return fail(EIO);
  }
  if (is_cached_as_missing(source.path) || !entry_at(&source)) {
    return note_missing(source.path);
  }
  snprintf(entry_at(&source), PATH, "%s", strrchr(target.path, '/') + 1);
  return !is_flaky() || fail(ENOENT); /* as when NFS sends the request twice */
}

bool kp_disk_has(const char *path) {
  place at = place_of(path);
  if (is_cached_as_missing(at.path)) {
    return fail(ENOENT);
  }
  operate();
  if (is_flaky()) {
    return fail(EIO);
  }
  return entry_at(&at) || note_missing(at.path);
}

bool kp_disk_list(const char *path, void (*visit)(const char *name, void *context), void *context) {
  place at = place_of(path);
  if (is_cached_as_missing(at.path)) {
    return fail(ENOENT);
  }
  operate();
  const folder *listed = find_folder(at.path, strlen(at.path));
  if (!listed) {
    return note_missing(at.path);
  }
  for (size_t i = 0; i < listed->count; i++) {
    if (i % NAMES_AN_OPERATION == 0) {
      operate();
    }
    char name[PATH];
    memcpy(name, listed->names[i], PATH);
    visit(name, context);
  }
  return !is_flaky() || fail(EIO);
}

static void join_host(host_state *host) {
  if (!host->is_joining) {
    host->is_joining = true;
    CHECK(kp_meeting_join(&host->meeting));
    host->has_joined = true;
  }
  while (!host->has_joined) {
    pause_for(1);
  }
  host->roll.joined++;
}

static double random_share(void) { return (double)(next_random(&seed) % 1000) / 1000; }

static void run_rank(void) {
  static const kp_waiting clock = {now, pause_for};
  uint32_t rank = (uint32_t)(running - ranks);
  pause_for(fault("slow-start") == rank ? END_OF_WORK + TIMEOUT / 4 : 0);
  join_host(running->host);
  double end = END_OF_WORK + SKEW * random_share();
  end += fault("late") == rank ? 60 : 0;
  end += fault("edge") == rank ? TIMEOUT + 0.1 * (random_share() - 0.8) : 0;
  pause_for(fmax(end - now(), 0));
  running->arrived = now();
  running->is_in_roll_call = true;
  running->go = kp_roll_call_take(&(kp_roll_call){.clock = &clock,
                                                  .host = &running->host->roll,
                                                  .meeting = &running->host->meeting,
                                                  .rank = rank,
                                                  .size = size,
                                                  .deadline = now() + TIMEOUT,
                                                  .deadline_if_alone = now() + TIMEOUT});
  running->left = now();
}

static void start_rank(rank_state *rank, char *stack) {
  getcontext(&rank->context);
  rank->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
  rank->context.uc_link = &scheduler;
  makecontext(&rank->context, run_rank, 0);
  enqueue(rank);
}

static void print_result(const host_state *hosts, uint32_t host_count) {
  unsigned go = 0;
  double last_arrival = 0;
  double last_exit = 0;
  double longest = 0;
  for (const rank_state *rank = ranks; rank < ranks + size; rank++) {
    go += rank->go;
    last_arrival = fmax(last_arrival, rank->arrived);
    last_exit = fmax(last_exit, rank->left);
    longest = fmax(longest, rank->left - rank->arrived);
  }
  double most_at_start = 0;
  double most_of_others = 0;
  for (uint32_t i = 0; i < host_count; i++) {
    most_at_start = fmax(most_at_start, hosts[i].start_operations);
    most_of_others = fmax(most_of_others, i ? hosts[i].roll_operations : 0);
  }
  printf("{\"go\": %u, \"operations_at_start\": %.0f, \"operations_of_first_host\": %u, "
         "\"operations_of_other_host\": %.0f, \"longest_wait_s\": %.4f, "
         "\"after_last_arrival_s\": %.4f}\n",
         go, most_at_start, hosts[0].roll_operations, most_of_others, longest,
         last_exit - last_arrival);
}

int main(int argc, char **argv) {
  static host_state *hosts;
  CHECK(argc == 5);
  size = (uint32_t)strtoul(argv[1], NULL, 10);
  uint32_t host_count = (uint32_t)strtoul(argv[2], NULL, 10);
  seed = strtoull(argv[3], NULL, 10);
  faults = argv[4];
  hosts = calloc(host_count, sizeof *hosts);
  ranks = calloc(size, sizeof *ranks);
  queue = calloc(size, sizeof(rank_state *));
  char *stacks = mmap(NULL, (size_t)size * STACK, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(hosts && ranks && queue && stacks != MAP_FAILED);
  madvise(stacks, (size_t)size * STACK, MADV_NOHUGEPAGE);
  add_folder("out");
  for (uint32_t i = 0; i < host_count; i++) {
    hosts[i].meeting = (kp_meeting){
        .run_folder = "out/run", .launch_key = 1, .host_key = next_random(&seed), .ranks = size};
  }
  for (uint32_t rank = 0; rank < size; rank++) {
    ranks[rank].host = &hosts[(uint64_t)rank * host_count / size];
    if (fault("absent") != rank) {
      start_rank(&ranks[rank], stacks + (size_t)rank * STACK);
    }
  }
  while (queued) {
    running = dequeue();
    swapcontext(&scheduler, &running->context);
  }
  print_result(hosts, host_count);
  return 0;
}
