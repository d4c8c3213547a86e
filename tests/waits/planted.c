/* An MPI program whose waiting is known, because its work is sleep.
 *
 *   planted EXCHANGE WHERE LATE [STEPS [MICROSECONDS [yield]]]
 *
 * In each step every rank sleeps that long (10 ms by default), and the late rank twice as long.
 *   EXCHANGE  how the ranks then meet: see `exchanges`
 *   WHERE     the extra sleep is in the kernel "planted" (kernel), in further calls of it (calls),
 *             in a copy (copy) or a fence (fence), in the function `tidy_up` (host), or in that
 *             function beside another one that all ranks sleep in (host-beside); or all is
 *             computed in the kernel "planted" and not slept (busy); or every rank also sleeps in
 *             eight kernels that are longer than "planted" (behind); or all sleep is in 80 small
 *             kernels, and the extra sleep in the 20 of them that are called "planted N" (spread);
 *             or the late rank sleeps three times as long, and rank 1 twice as long in "less"
 * (two); or half of the extra sleep is in "long", and half in "planted", which runs in 100 regions
 * (regions), or between 40 messages after 1,100 other kernels (large-tree) LATE      a rank,
 * `rotating`, `none`, or `once` for one stall on rank 1, as long as all steps yield     makes a
 * rank give its core to the others every 0.1 ms while they meet
 *
 * Each rank prints "overslept SECONDS": how much longer its work took than was planted.
 */
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "tests/mpi/profiled.h"
#include "tests/support/check.h"

enum { LARGE = 8 << 20 };

static int rank;
static int ranks;
static int left;
static int right;
static long usual;
static long steps_left;
static MPI_Comm half;
static char out[LARGE];
static char in[LARGE];

static void sleep_for(long microseconds) {
  struct timespec time = {microseconds / 1000000, microseconds % 1000000 * 1000};
  CHECK(microseconds == 0 || nanosleep(&time, NULL) == 0);
}

__attribute__((noinline)) static void tidy_up(long microseconds) {
  CHECK(nanosleep(&(struct timespec){microseconds / 1000000, microseconds % 1000000 * 1000},
                  NULL) == 0);
}

__attribute__((noinline)) static void read_input(long microseconds) {
  CHECK(nanosleep(&(struct timespec){0, microseconds * 1000}, NULL) == 0);
}

static void kernel(const char *label, long microseconds) {
  uint64_t id = 0;
  HOOK(tool, begin_parallel_for, label, 0, &id);
  sleep_for(microseconds);
  HOOK(tool, end_parallel_for, id);
}

static long microseconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void busy_kernel(long microseconds) {
  uint64_t id = 0;
  HOOK(tool, begin_parallel_for, "planted", 0, &id);
  for (long end = microseconds_on(CLOCK_THREAD_CPUTIME_ID) + microseconds;
       microseconds_on(CLOCK_THREAD_CPUTIME_ID) < end;) {
  }
  HOOK(tool, end_parallel_for, id);
}

static void numbered_kernels(const char *name, int count, long microseconds_each) {
  for (int i = 0; i < count; i++) {
    char label[32];
    snprintf(label, sizeof label, "%s %d", name, i);
    kernel(label, microseconds_each);
  }
}

static void planted_in_regions(int count, long microseconds) {
  for (int i = 0; i < count; i++) {
    char label[32];
    snprintf(label, sizeof label, "region %d", i);
    push(label);
    kernel("planted", microseconds / count);
    pop();
  }
}

static void planted_between_messages(int count, long microseconds) {
  for (int i = 0; i < count; i++) {
    kernel("planted", microseconds / count);
    MPI_Sendrecv(out, 1, MPI_BYTE, 0, 0, in, 1, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  }
}

static void work(const char *where, long extra) {
  uint64_t id = 0;
  if (strcmp(where, "host-beside") == 0) {
    read_input(usual);
  } else if (strcmp(where, "behind") == 0) {
    numbered_kernels("steady", 8, 5 * usual / 4);
    kernel("planted", usual / 10 + extra);
  } else if (strcmp(where, "two") == 0) {
    kernel("planted", usual + 2 * extra);
    kernel("less", rank == 1 ? usual : 0);
  } else if (strcmp(where, "spread") == 0) {
    numbered_kernels("steady", 60, usual / 20);
    numbered_kernels("planted", 20, (usual + extra) / 20);
  } else if (strcmp(where, "regions") == 0) {
    planted_in_regions(100, usual + extra / 2);
    kernel("long", usual + extra / 2);
  } else if (strcmp(where, "large-tree") == 0) {
    numbered_kernels("steady", 1100, 1);
    planted_between_messages(40, usual / 4 + extra / 2);
    kernel("long", usual + extra / 2);
  } else {
    kernel("steady", usual / 2);
    kernel("planted", usual - usual / 2 + (strcmp(where, "kernel") == 0 ? extra : 0));
  }
  if (extra == 0) {
    return;
  }
  if (strcmp(where, "calls") == 0) {
    kernel("planted", extra / 2);
    kernel("planted", extra / 2);
  } else if (strcmp(where, "copy") == 0) {
    kp_kokkos_space host = space_named("Host");
    HOOK(tool, begin_deep_copy, host, "to", in, host, "from", out, 8);
    sleep_for(extra);
    HOOK(tool, end_deep_copy, );
  } else if (strcmp(where, "fence") == 0) {
    HOOK(tool, begin_fence, "drain", 0, &id);
    sleep_for(extra);
    HOOK(tool, end_fence, id);
  } else if (strncmp(where, "host", 4) == 0) {
    tidy_up(extra);
  }
}

static void allreduce(void) { MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); }

static void halves(void) { MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, half); }

static void iallreduce(void) {
  MPI_Request request;
  MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void *allreduce_on_thread(void *unused) {
  allreduce();
  return unused;
}

static void other_thread(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, allreduce_on_thread, NULL) == 0);
  CHECK(pthread_join(thread, NULL) == 0);
}

static void reduce(void) { MPI_Reduce(out, in, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD); }

static void reduce_and_broadcast(void) {
  reduce();
  MPI_Bcast(in, 1, MPI_INT, 0, MPI_COMM_WORLD);
}

/* Nobody waits in the second. */
static void two_lines(void) {
  MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(out, in, LARGE / 4 / sizeof(int), MPI_INT, MPI_MAX, MPI_COMM_WORLD);
}

static void pass_right(int bytes) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Irecv(in, bytes, MPI_BYTE, left, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(out, bytes, MPI_BYTE, right, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitall(2, requests, statuses);
}

static void ring(void) { pass_right(8); }

static void large_ring(void) { pass_right(LARGE); }

static void halo(void) {
  MPI_Request requests[4];
  MPI_Status statuses[4];
  MPI_Irecv(in, 8, MPI_BYTE, left, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(in + 8, 8, MPI_BYTE, right, 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(out, 8, MPI_BYTE, right, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(out, 8, MPI_BYTE, left, 1, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, statuses);
}

static void sendrecv(void) {
  MPI_Sendrecv(out, 8, MPI_BYTE, right, 0, in, 8, MPI_BYTE, left, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
}

static void probe(void) {
  MPI_Send(out, 8, MPI_BYTE, right, 0, MPI_COMM_WORLD);
  MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Recv(in, 8, MPI_BYTE, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void polling(void) {
  MPI_Request request;
  MPI_Irecv(in, 8, MPI_BYTE, left, 0, MPI_COMM_WORLD, &request);
  MPI_Send(out, 8, MPI_BYTE, right, 0, MPI_COMM_WORLD);
  for (int done = 0; !done;) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
}

static void receive_from_left(void) {
  MPI_Recv(in, 8, MPI_BYTE, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* One rank after another sleeps in the kernel "sweep". The first call comes before the tool. */
static void sweep(void) {
  if (rank > 0) {
    receive_from_left();
  }
  if (tool.begin_parallel_for) {
    kernel("sweep", usual);
  }
  MPI_Send(out, 8, MPI_BYTE, right, 0, MPI_COMM_WORLD);
  if (rank == 0) {
    receive_from_left();
  }
}

static void sweep_kernel(void) {
  if (tool.begin_parallel_for) {
    kernel("sweep", 5 * usual);
  }
}

/* Rank 0 sends one message at once and another after the kernel "sweep". Rank 1 asks for the later
 * one first. */
static void tags_out_of_order(void) {
  if (rank == 0) {
    MPI_Send(out, 8, MPI_BYTE, 1, 1, MPI_COMM_WORLD);
    sweep_kernel();
    MPI_Send(out, 8, MPI_BYTE, 1, 2, MPI_COMM_WORLD);
  }
  for (int tag = 2; rank == 1 && tag > 0; tag--) {
    MPI_Recv(in, 8, MPI_BYTE, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

static void send_large(int to, int tag) {
  MPI_Send(out, LARGE / 2, MPI_BYTE, to, tag, MPI_COMM_WORLD);
}

static MPI_Request post_large(int from, int tag) {
  MPI_Request request;
  MPI_Irecv(in + tag * LARGE / 2, LARGE / 2, MPI_BYTE, from, tag, MPI_COMM_WORLD, &request);
  return request;
}

/* As tags_out_of_order, with messages that a slow network would need as long for. */
static void large_tags_out_of_order(void) {
  if (rank == 0) {
    send_large(1, 0);
    sweep_kernel();
    send_large(1, 1);
  } else {
    MPI_Request requests[2] = {post_large(0, 0), post_large(0, 1)};
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  }
  allreduce();
}

/* Rank 1 posts its receive before the kernel "sweep", but MPI moves the message only after that. */
static void early_receive(void) {
  if (rank == 0) {
    allreduce();
    send_large(1, 0);
  } else {
    MPI_Request request = post_large(0, 0);
    allreduce();
    sweep_kernel();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

/* The same with a shorter message, and the kernel "planted", which computes. */
static void early_receive_and_compute(void) {
  MPI_Request request = rank == 1 ? post_large(0, 0) : MPI_REQUEST_NULL;
  allreduce();
  if (rank == 0) {
    MPI_Send(out, 1 << 16, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  } else if (tool.begin_parallel_for) {
    busy_kernel(5 * usual);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* As early_receive for a send, where MPI needs the sender to move the message. */
static void early_send(void) {
  MPI_Request request;
  if (rank == 0) {
    MPI_Isend(out, LARGE / 2, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
    sweep_kernel();
  } else {
    request = post_large(0, 0);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  allreduce();
}

/* As early_send, but the sender then waits as long in a collective, with its message still open. */
static void early_send_and_allreduce(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) {
    MPI_Isend(out, LARGE / 2, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
  } else {
    MPI_Recv(in, LARGE / 2, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  sweep_kernel();
  allreduce();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The same for early_receive. */
static void early_receive_and_allreduce(void) {
  MPI_Request request = rank == 1 ? post_large(0, 0) : MPI_REQUEST_NULL;
  allreduce();
  if (rank == 0) {
    send_large(1, 0);
  }
  sweep_kernel();
  allreduce();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Two ranks take turns at the kernel "sweep", and hand a large message over. */
static void large_ping_pong(void) {
  for (int turn = 0; turn < 2; turn++) {
    if (rank == turn) {
      sweep_kernel();
      send_large(right, 0);
    } else {
      MPI_Recv(in, LARGE / 2, MPI_BYTE, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
}

/* A ring in which each end of a message has a call of its own. */
static void large_ring_of_waits(void) {
  MPI_Request send;
  MPI_Request receive = post_large(left, 0);
  MPI_Isend(out, LARGE / 2, MPI_BYTE, right, 0, MPI_COMM_WORLD, &send);
  MPI_Wait(&receive, MPI_STATUS_IGNORE);
  MPI_Wait(&send, MPI_STATUS_IGNORE);
}

/* The messages stay open during the next step's work. The first call comes before the tool. */
static void overlap(bool is_reduced_meanwhile) {
  static MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Status statuses[2];
  if (is_reduced_meanwhile) {
    allreduce();
  }
  MPI_Waitall(2, requests, statuses);
  if (!is_reduced_meanwhile) {
    allreduce();
  }
  if (tool.begin_parallel_for && steps_left > 1) {
    requests[0] = post_large(left, 1);
    MPI_Isend(out, LARGE / 2, MPI_BYTE, right, 1, MPI_COMM_WORLD, &requests[1]);
  }
}

static void overlap_then_allreduce(void) { overlap(false); }

static void overlap_across_allreduce(void) { overlap(true); }

static void sweep_and_allreduce(void) {
  sweep();
  allreduce();
}

static void rings_and_allreduce(void) {
  for (int i = 0; i < 3; i++) {
    ring();
  }
  allreduce();
}

static void large_alltoall(void) {
  MPI_Alltoall(out, LARGE / ranks, MPI_BYTE, in, LARGE / ranks, MPI_BYTE, MPI_COMM_WORLD);
}

static const struct {
  const char *name;
  void (*run)(void);
} exchanges[] = {{"allreduce", allreduce},
                 {"halves", halves},
                 {"iallreduce", iallreduce},
                 {"reduce-bcast", reduce_and_broadcast},
                 {"reduce", reduce},
                 {"other-thread", other_thread},
                 {"sweep", sweep},
                 {"sweep-allreduce", sweep_and_allreduce},
                 {"tags", tags_out_of_order},
                 {"two-lines", two_lines},
                 {"ring", ring},
                 {"rings-allreduce", rings_and_allreduce},
                 {"halo", halo},
                 {"sendrecv", sendrecv},
                 {"probe", probe},
                 {"polling", polling},
                 {"large-ring", large_ring},
                 {"large-waits", large_ring_of_waits},
                 {"large-tags", large_tags_out_of_order},
                 {"large-ping-pong", large_ping_pong},
                 {"early-receive", early_receive},
                 {"early-send", early_send},
                 {"overlap", overlap_then_allreduce},
                 {"overlap-across", overlap_across_allreduce},
                 {"early-send-allreduce", early_send_and_allreduce},
                 {"early-receive-allreduce", early_receive_and_allreduce},
                 {"early-receive-busy", early_receive_and_compute},
                 {"large-alltoall", large_alltoall},
                 {NULL, NULL}};

/* With fewer cores than ranks, those that spin in MPI would lengthen the others' sleeps. This needs
 * root, and without it the planted times are less exact. */
static void take_core_first(bool is_first) {
  /* With no sleep to protect, these calls would only make the rank lose its core outside MPI. */
  if (usual == 0) {
    return;
  }
  sched_setscheduler(0, (is_first ? SCHED_FIFO : SCHED_OTHER) | SCHED_RESET_ON_FORK,
                     &(struct sched_param){is_first});
}

static void yield_core(int signal_number) {
  (void)signal_number;
  sched_yield();
}

/* Where ranks share cores, Open MPI's waiting ranks give way to the others, and MPICH's do not.
 * Those keep each other from a core for milliseconds, which adds a second delay to the planted one.
 * This returns a timer whose signal makes the calling thread give way. */
static timer_t make_yielding_timer(void) {
  timer_t timer;
  struct sigaction action = {.sa_handler = yield_core, .sa_flags = SA_RESTART};
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
  event._sigev_un._tid = gettid();
  CHECK(sigaction(SIGALRM, &action, NULL) == 0);
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  return timer;
}

static void run_yielding(void (*exchange)(void), timer_t timer, long period_us) {
  struct timespec period = {0, period_us * 1000};
  CHECK(timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL) == 0);
  exchange();
  CHECK(timer_settime(timer, 0, &(struct itimerspec){0}, NULL) == 0);
}

static long extra_work(const char *late, long step, long steps) {
  if (strcmp(late, "rotating") == 0) {
    return step % ranks == rank ? usual : 0;
  }
  if (strcmp(late, "once") == 0) {
    return step == steps / 2 && rank == 1 ? steps * usual : 0;
  }
  return strcmp(late, "none") != 0 && strtol(late, NULL, 10) == rank ? usual : 0;
}

int main(int argc, char **argv) {
  CHECK(argc > 3);
  long steps = argc > 4 ? strtol(argv[4], NULL, 10) : 40;
  usual = argc > 5 ? strtol(argv[5], NULL, 10) : 10000;
  size_t exchange = 0;
  while (exchanges[exchange].name && strcmp(exchanges[exchange].name, argv[1]) != 0) {
    exchange++;
  }
  CHECK(exchanges[exchange].name);
  int level = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  left = (rank + ranks - 1) % ranks;
  right = (rank + 1) % ranks;
  /* This one is made before the tool is loaded. */
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  exchanges[exchange].run();
  MPI_Barrier(MPI_COMM_WORLD);
  begin_profile();
  push("step");
  long overslept = 0;
  timer_t timer = make_yielding_timer();
  long yield_period = argc > 6 && strcmp(argv[6], "yield") == 0 ? 100 : 0;
  for (long step = 0; step < steps; step++) {
    steps_left = steps - step;
    long extra = extra_work(argv[3], step, steps);
    long due = microseconds_on(CLOCK_MONOTONIC) + usual + extra;
    if (strcmp(argv[2], "busy") == 0) {
      busy_kernel(usual + extra);
    } else {
      take_core_first(true);
      work(argv[2], extra);
      take_core_first(false);
    }
    overslept += microseconds_on(CLOCK_MONOTONIC) - due;
    run_yielding(exchanges[exchange].run, timer, yield_period);
  }
  pop();
  end_profile();
  dprintf(STDOUT_FILENO, "overslept %f\n", (double)overslept / 1e6);
  MPI_Comm_free(&half);
  MPI_Finalize();
  return 0;
}
