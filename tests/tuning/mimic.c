/* Calls the tuning hooks as a Kokkos with KOKKOS_TUNE_INTERNALS does. Work takes no real time: it
 * moves the process's monotonic clock on. Each step prints its last values.
 *
 *   choice NAME CALLS BEST   a set of 32 integers, 0 by default; BEST takes 1 s and the others more
 *   own CALLS                the same, named after the rank, which is also the best value
 *   sized CALLS              the same for sizes near 1000 and 5000 in turn, with 3 and 9 the best
 *   uneven CALLS             a choice, every other call of which has ten times the work
 *   mixed CALLS              a text, a real and an integer at once; "z y", 0.75 and 40 are best
 *   goal CALLS               a choice with a goal of its own
 *   team CALLS SECONDS       a kernel whose default takes SECONDS; a team of 64 takes 1 s
 *   nested CALLS             a choice, with 5 the best, around that kernel and another
 *   tile CALLS               a kernel with tiles; prints how many calls had a tuned one
 *   version TEXT | cuda (later kernels are asynchronous) | die
 *   stall                    the process stops itself in its next fsync */
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include "tests/support/check.h"
#include "tests/support/tool.h"

enum { VALUES = 32, KERNEL_NAME_ID = 1, CUDA = 2 << 24 };

static kp_kokkos_hooks tool;
static size_t contexts;
static size_t variables;
static uint32_t device;
static double pending_seconds;
static _Atomic uint64_t skipped_ns;
static int rank;
static bool stalls;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *now) {
  int result = (int)syscall(SYS_clock_gettime, clock, now);
  if (clock == CLOCK_MONOTONIC) {
    uint64_t ns = (uint64_t)now->tv_nsec + skipped_ns;
    now->tv_sec += (time_t)(ns / 1000000000);
    now->tv_nsec = (long)(ns % 1000000000);
  }
  return result;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int fsync(int file) {
  if (stalls) {
    stalls = false;
    raise(SIGSTOP);
  }
  return (int)syscall(SYS_fsync, file);
}

static void work(double seconds) { skipped_ns += (uint64_t)(seconds * 1e9); }

static void fence(uint32_t unused) {
  (void)unused;
  work(pending_seconds);
  pending_seconds = 0;
}

static size_t declare_output(const char *name, kp_kokkos_variable info) {
  HOOK(tool, declare_output_type, name, ++variables, &info);
  return variables;
}

static size_t declare_input(const char *name, kp_kokkos_variable info) {
  HOOK(tool, declare_input_type, name, ++variables, &info);
  return variables;
}

static size_t begin_context(void) {
  HOOK(tool, begin_context, ++contexts);
  return contexts;
}

static void end_context(size_t context) {
  HOOK(tool, end_context, context, (kp_kokkos_value){0});
  CHECK(contexts-- > 0);
}

/* As with Kokkos's CategoricalTuner, the candidates are gone after the declaration. */
static size_t declare_choice(const char *name) {
  int64_t *values = malloc(VALUES * sizeof *values);
  for (int i = 0; i < VALUES; i++) {
    values[i] = i;
  }
  size_t id = declare_output(
      name, (kp_kokkos_variable){.type = KP_KOKKOS_INTEGER, .set = {VALUES, values}});
  free(values);
  return id;
}

static int64_t ask(size_t context, size_t id, const kp_kokkos_value *input) {
  kp_kokkos_value value = {.type_id = id};
  HOOK(tool, request_values, context, input ? 1 : 0, input, 1, &value);
  CHECK(value.value.integer >= 0 && value.value.integer < VALUES);
  return value.value.integer;
}

static double cost_of(int64_t value, int best) {
  return value == best ? 1 : 1.5 + (double)(value * 13 % VALUES) / VALUES;
}

static int64_t choose_once(size_t id, const kp_kokkos_value *input, int best, bool has_goal) {
  size_t context = begin_context();
  int64_t value = ask(context, id, input);
  if (has_goal) {
    HOOK(tool, declare_optimization_goal, context, (kp_kokkos_goal){0});
  }
  work(cost_of(value, best));
  end_context(context);
  return value;
}

static void choice(const char *name, int calls, int best, bool has_goal) {
  size_t id = declare_choice(name);
  int64_t value = 0;
  for (int call = 0; call < calls; call++) {
    value = choose_once(id, NULL, best, has_goal);
  }
  printf("%" PRId64 "\n", value);
}

static void sized(int calls) {
  kp_kokkos_value size = {
      .type_id = declare_input("size", (kp_kokkos_variable){.type = KP_KOKKOS_INTEGER,
                                                            .category = KP_KOKKOS_RATIO,
                                                            .quantity = KP_KOKKOS_UNBOUNDED})};
  size_t id = declare_choice("method");
  int64_t values[2] = {0};
  for (int call = 0; call < calls; call++) {
    size.value.integer = (call % 2 ? 5000 : 1000) + call % 20;
    values[call % 2] = choose_once(id, &size, call % 2 ? 9 : 3, false);
  }
  printf("%" PRId64 " %" PRId64 "\n", values[0], values[1]);
}

static void uneven(int calls) {
  size_t id = declare_choice("method");
  int64_t value = 0;
  for (int call = 0; call < calls; call++) {
    size_t context = begin_context();
    value = ask(context, id, NULL);
    work(call % 2 ? 10 * cost_of(value, 0) : cost_of(value, 21));
    end_context(context);
  }
  printf("%" PRId64 "\n", value);
}

static void mixed(int calls) {
  static const char texts[][KP_KOKKOS_TEXT_SIZE] = {"a", "z", "z y", "z,y"};
  kp_kokkos_variable reals = {.type = KP_KOKKOS_REAL,
                              .quantity = KP_KOKKOS_RANGE,
                              .range = {{.real = 0}, {.real = 1}, {.real = 0.125}, true, true}};
  kp_kokkos_variable integers = {.type = KP_KOKKOS_INTEGER,
                                 .quantity = KP_KOKKOS_RANGE,
                                 .range = {{-10}, {50}, {10}, false, true}};
  kp_kokkos_value defaults[3] = {
      {declare_output("order", (kp_kokkos_variable){.type = KP_KOKKOS_TEXT, .set = {4, texts}}),
       {.text = "a"},
       NULL}};
  defaults[1] = (kp_kokkos_value){declare_output("share", reals), {.real = 0.5}, NULL};
  defaults[2] = (kp_kokkos_value){declare_output("block size", integers), {0}, NULL};
  kp_kokkos_value values[3] = {0};
  for (int call = 0; call < calls; call++) {
    size_t context = begin_context();
    memcpy(values, defaults, sizeof values);
    HOOK(tool, request_values, context, 0, NULL, 3, values);
    double share = values[1].value.real;
    int64_t block = values[2].value.integer;
    CHECK(share > 0 && share < 1 && block >= -10 && block < 50 && block % 10 == 0);
    work(1 + (strcmp(values[0].value.text, "z y") != 0) + 4 * fabs(share - 0.75) +
         (double)(40 - block) / 20);
    end_context(context);
  }
  printf("%s %g %" PRId64 "\n", values[0].value.text, values[1].value.real,
         values[2].value.integer);
}

typedef struct {
  const char *label;
  const char *names[2]; /* NULL for a kernel with nothing to tune */
  size_t ids[2];
  size_t context;
} kernel;

/* Returns the second position, or -1 if Kokkos keeps its default. */
static double begin_kernel(kernel *it, uint64_t *id) {
  HOOK(tool, begin_parallel_for, it->label, device, id);
  begin_context();
  for (int i = 0; i < 2 && it->names[i] && !it->ids[i]; i++) {
    it->ids[i] = declare_output(
        it->names[i],
        (kp_kokkos_variable){.category = KP_KOKKOS_INTERVAL,
                             .quantity = KP_KOKKOS_RANGE,
                             .range = {{.real = 0}, {.real = 0.999}, {.real = 0.999 / 20}, 1, 1}});
  }
  if (!it->names[0] || !tool.request_values) {
    return -1;
  }
  kp_kokkos_value name = {.type_id = KERNEL_NAME_ID};
  snprintf(name.value.text, sizeof name.value.text, "%s", it->label);
  kp_kokkos_value values[2] = {{.type_id = it->ids[0]}, {.type_id = it->ids[1]}};
  it->context = begin_context();
  HOOK(tool, request_values, it->context, 1, &name, 2, values);
  return values[1].value.real;
}

static void end_kernel(const kernel *it, uint64_t id, double seconds) {
  size_t outer = contexts;
  pending_seconds += seconds;
  if (!device) {
    fence(0);
  }
  HOOK(tool, end_parallel_for, id);
  end_context(outer);
  if (it->names[0] && tool.request_values) {
    end_context(it->context);
  }
}

/* Returns the team size, or 0 for the default. */
static int launch_team(double default_seconds) {
  static kernel it = {.label = "my product",
                      .names = {"my product_vector_length", "my product_team_size"}};
  uint64_t id = 0;
  double position = begin_kernel(&it, &id);
  int size = position < 0 ? 0 : 1024 >> (int)(11 * position);
  end_kernel(&it, id, size ? 1 + fabs(log2(size / 64.0)) : default_seconds);
  return size;
}

static void team(int calls, double default_seconds) {
  int size = 0;
  for (int call = 0; call < calls; call++) {
    size = launch_team(default_seconds);
  }
  printf("%d\n", size);
}

static void nested(int calls) {
  kernel plain = {.label = "plain"};
  size_t variable = declare_choice("outer");
  int64_t value = 0;
  int size = 0;
  for (int call = 0; call < calls; call++) {
    size_t context = begin_context();
    uint64_t id = 0;
    begin_kernel(&plain, &id);
    end_kernel(&plain, id, 1);
    value = ask(context, variable, NULL);
    work(cost_of(value, 5));
    size = launch_team(2);
    end_context(context);
  }
  printf("%" PRId64 " %d\n", value, size);
}

static void tile(int calls) {
  kernel it = {.label = "stencil", .names = {"stencil_tile_size_0", "stencil_tile_size_1"}};
  int tuned = 0;
  for (int call = 0; call < calls; call++) {
    uint64_t id = 0;
    double position = begin_kernel(&it, &id);
    tuned += position >= 0;
    end_kernel(&it, id, position < 0 ? 3 : 2 - position);
  }
  printf("%d\n", tuned);
}

static void run_step(char *step) {
  const char *words[4];
  for (int i = 0; i < 4; i++) {
    words[i] = step ? strsep(&step, " ") : "";
  }
  int calls = (int)strtol(words[1], NULL, 10);
  char own_name[32];
  snprintf(own_name, sizeof own_name, "own%d", rank);
  if (strcmp(words[0], "choice") == 0) {
    choice(words[1], (int)strtol(words[2], NULL, 10), (int)strtol(words[3], NULL, 10), false);
  } else if (strcmp(words[0], "own") == 0) {
    choice(own_name, calls, rank, false);
  } else if (strcmp(words[0], "goal") == 0) {
    choice("accuracy", calls, 7, true);
  } else if (strcmp(words[0], "sized") == 0) {
    sized(calls);
  } else if (strcmp(words[0], "uneven") == 0) {
    uneven(calls);
  } else if (strcmp(words[0], "mixed") == 0) {
    mixed(calls);
  } else if (strcmp(words[0], "team") == 0) {
    team(calls, strtod(words[2], NULL));
  } else if (strcmp(words[0], "nested") == 0) {
    nested(calls);
  } else if (strcmp(words[0], "tile") == 0) {
    tile(calls);
  } else if (strcmp(words[0], "version") == 0) {
    HOOK(tool, declare_metadata, "Kokkos Version", words[1]);
  } else if (strcmp(words[0], "cuda") == 0) {
    device = CUDA;
  } else if (strcmp(words[0], "stall") == 0) {
    stalls = true;
  } else {
    CHECK(strcmp(words[0], "die") == 0);
    raise(SIGKILL);
  }
  fflush(stdout);
  CHECK(contexts == 0);
}

int main(int argc, char **argv) {
#ifdef WITH_MPI
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
  load_tool(getenv("KOKKOS_TOOLS_LIBS"), &tool);
  start_tool(&tool, fence);
  declare_input("kokkos.kernel_name",
                (kp_kokkos_variable){.type = KP_KOKKOS_TEXT, .quantity = KP_KOKKOS_UNBOUNDED});
  for (int i = 1; i < argc; i++) {
    run_step(argv[i]);
  }
  HOOK(tool, finalize_library, );
#ifdef WITH_MPI
  MPI_Finalize();
#endif
  return 0;
}
