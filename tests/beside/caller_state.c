/* Calls every hook and every function of kpmpi.h on its slowest path, each time from a thread in an
 * unusual state, and fails if any of that state has changed afterwards. With WITH_MPI it does the
 * same for timed MPI calls and the tool's work in MPI_Finalize.
 *
 *   caller_state traps|flags|sse|plain finalize|exit|program
 *
 * `traps` makes every floating-point exception trap, `flags` raises all of them and gives the
 * thread a signal stack of its own, and `plain` does neither. `sse` makes exceptions trap in the
 * SSE unit of x86-64 alone, and leaves the x87 unit as it starts. The second word says how the run
 * ends. */
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>
#ifdef __x86_64__
#include <fpu_control.h>
#endif
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include "tests/support/check.h"
#include "tests/support/tool.h"

enum { ERRNO_MARK = 12345, DESCRIPTORS = 256, CUDA_DEVICE = 2 << 24 };

typedef struct {
  int traps;
  int flags;
  int rounding;
  unsigned x87_control;
  unsigned x87_flags;
  unsigned sse_control_and_flags;
  int cancel_state;
  sigset_t mask;
  stack_t signal_stack;
  locale_t thread_locale;
  char process_locale[256];
  int descriptor_flags[DESCRIPTORS];
} state;

static const char *mode;
static kp_kokkos_hooks tool;
static void *library;
static locale_t own_locale;
static state before;
static bool has_pending_error;

/* The tool's threads read /proc and write the profile at any moment, whatever the hooks do. */
static bool is_of_a_passing_file(int descriptor) {
  char link[32];
  char target[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  return readlink(link, target, sizeof target - 1) < 0 || strncmp(target, "/proc/", 6) == 0 ||
         strstr(target, "/kpmpi-out");
}

static void read_state(state *now) {
  memset(now, 0, sizeof *now);
  now->traps = fegetexcept();
  now->flags = fetestexcept(FE_ALL_EXCEPT);
  now->rounding = fegetround();
#ifdef __x86_64__
  unsigned short word = 0;
  _FPU_GETCW(word);
  now->x87_control = word;
  __asm__ volatile("fnstsw %0" : "=m"(word));
  now->x87_flags = word & 0x3fU;
  now->sse_control_and_flags = __builtin_ia32_stmxcsr();
#endif
  pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &now->cancel_state);
  pthread_sigmask(SIG_SETMASK, NULL, &now->mask);
  sigaltstack(NULL, &now->signal_stack);
  now->thread_locale = uselocale((locale_t)0);
  snprintf(now->process_locale, sizeof now->process_locale, "%s", setlocale(LC_ALL, NULL));
  for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++) {
    int flags = fcntl(descriptor, F_GETFL);
    now->descriptor_flags[descriptor] = flags < 0 || is_of_a_passing_file(descriptor) ? -1 : flags;
  }
}

static void use_own_signal_stack(void) {
  static char stacks[2][1 << 17];
  static int used;
  if (strcmp(mode, "flags") == 0) {
    sigaltstack(&(stack_t){.ss_sp = stacks[used++], .ss_size = sizeof stacks[0]}, NULL);
  }
}

static void enter_unusual_state(void) {
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, SIGUSR2);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  uselocale(own_locale);
  dlerror();
  if (has_pending_error) {
    CHECK(!dlopen("/no/such/library.so", RTLD_NOW));
  }
  fesetround(FE_UPWARD);
  if (strcmp(mode, "traps") == 0) {
    feenableexcept(FE_ALL_EXCEPT);
  } else if (strcmp(mode, "flags") == 0) {
    feraiseexcept(FE_ALL_EXCEPT);
  }
#ifdef __x86_64__
  /* Single precision on the x87, and flushing to zero in SSE. */
  fpu_control_t word = 0;
  _FPU_GETCW(word);
  word &= (fpu_control_t)~_FPU_EXTENDED;
  _FPU_SETCW(word);
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
  if (strcmp(mode, "sse") == 0) {
    fesetenv(FE_DFL_ENV);
    __builtin_ia32_ldmxcsr(0);
  }
#endif
  read_state(&before);
  errno = ERRNO_MARK;
}

static void require(bool kept, const char *step, const char *what) {
  if (!kept) {
    fprintf(stderr, "%s changed %s\n", step, what);
    _exit(1);
  }
}

static void leave_unusual_state(const char *step) {
  require(errno == ERRNO_MARK, step, "errno");
  state after;
  read_state(&after);
  fesetenv(FE_DFL_ENV);
#define KEPT(part) require(memcmp(&before.part, &after.part, sizeof after.part) == 0, step, #part)
  KEPT(traps);
  KEPT(flags);
  KEPT(rounding);
  KEPT(x87_control);
  KEPT(x87_flags);
  KEPT(sse_control_and_flags);
  KEPT(cancel_state);
  KEPT(mask.__val[0]);
  KEPT(signal_stack.ss_sp);
  KEPT(signal_stack.ss_flags);
  KEPT(process_locale);
  KEPT(descriptor_flags);
  require(before.thread_locale == after.thread_locale, step, "the thread's locale");
  const char *error = dlerror();
  require(has_pending_error ? error && strstr(error, "/no/such/library.so") : !error, step,
          "dlerror");
}

#define STEP(call)                                                                                 \
  do {                                                                                             \
    enter_unusual_state();                                                                         \
    call;                                                                                          \
    leave_unusual_state(#call);                                                                    \
  } while (0)

static void fence(uint32_t device) { (void)device; }

static void call_work_hooks(void) {
  uint64_t id = 0;
  uint32_t section = 0;
  kp_kokkos_space host = space_named("Host");
  kp_kokkos_space device = space_named("Cuda");
  STEP(tool.push_profile_region("region"));
#define KERNEL(name, label, where)                                                                 \
  STEP(tool.begin_##name(label, where, &id));                                                      \
  STEP(tool.end_##name(id))
  KERNEL(parallel_for, "N6Solver5ApplyE", 0);
  KERNEL(parallel_reduce, "reduce", 0);
  KERNEL(parallel_scan, "scan", 0);
  KERNEL(single, "single", 0);
  KERNEL(fence, "fence", 0);
  KERNEL(parallel_for, "asynchronous", CUDA_DEVICE);
  STEP(tool.begin_deep_copy(device, "to", &id, host, "from", &id, 12345));
  STEP(tool.end_deep_copy());
  STEP(tool.profile_event("mark"));
  STEP(tool.allocate_data(host, "view", &id, 123456789));
  STEP(tool.deallocate_data(host, "view", &id, 123456789));
  STEP(tool.deallocate_data(host, "never allocated", &section, 4));
  STEP(tool.create_profile_section("section", &section));
  STEP(tool.start_profile_section(section));
  STEP(tool.stop_profile_section(section));
  STEP(tool.destroy_profile_section(section));
  STEP(tool.dual_view_modify("dual", &id, true));
  STEP(tool.dual_view_sync("dual", &id, false));
  STEP(tool.declare_input_type("input", 1, NULL));
  STEP(tool.declare_output_type("output", 2, NULL));
  STEP(tool.begin_context(3));
  STEP(tool.declare_optimization_goal(3, (kp_kokkos_goal){0}));
  STEP(tool.request_values(3, 0, NULL, 0, NULL));
  STEP(tool.end_context(3, (kp_kokkos_value){0}));
  STEP(tool.pop_profile_region());
  STEP(tool.pop_profile_region());
}

static void *call_from_new_thread(void *unused) {
  stack_t first;
  sigaltstack(NULL, &first);
  use_own_signal_stack();
  call_work_hooks();
  sigaltstack(&first, NULL); /* AddressSanitizer frees the one that it finds */
  return unused;
}

static void call_api(void) {
  void (*push)(const char *) = dlsym(library, "kpmpi_push_region");
  void (*push_n)(const char *, size_t) = dlsym(library, "kpmpi_push_region_n");
  void (*pop)(void) = dlsym(library, "kpmpi_pop_region");
  void (*metadata)(const char *, const char *) = dlsym(library, "kpmpi_metadata");
  void (*stop)(void) = dlsym(library, "kpmpi_stop");
  void (*resume)(void) = dlsym(library, "kpmpi_resume");
  int (*snapshot)(void) = dlsym(library, "kpmpi_snapshot");
  char long_label[1000];
  memset(long_label, 'x', sizeof long_label);
  STEP(push("api"));
  STEP(push_n(long_label, sizeof long_label));
  STEP(metadata("token", "secret"));
  STEP(stop());
  STEP(resume());
  STEP(CHECK(snapshot() == 0));
  STEP(pop());
  STEP(pop());
}

#ifdef WITH_MPI
/* MPI_Finalize deletes attributes in the reverse of their order, and the tool's lies between these
 * two. The rest of MPI_Finalize has its own effects on the state. */
static int around_tool(MPI_Comm comm, int key, void *is_before, void *unused) {
  (void)comm, (void)key, (void)unused;
  leave_unusual_state("MPI_Finalize");
  if (is_before) {
    enter_unusual_state();
  }
  return MPI_SUCCESS;
}

static void set_attribute(void *is_before) {
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, around_tool, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, is_before);
}

static void call_mpi(void) {
  int value = 1;
  STEP(MPI_Barrier(MPI_COMM_SELF));
  STEP(MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_SELF));
  STEP(MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF));
  set_attribute(&before);
}
#endif

int main(int argc, char **argv) {
  CHECK(argc == 3);
  mode = argv[1];
  const char *ending = argv[2];
  /* An older C library gives no way to keep a pending error. */
  has_pending_error = strcmp(mode, "plain") != 0 && strverscmp(gnu_get_libc_version(), "2.34") >= 0;
  setlocale(LC_ALL, "C.UTF-8");
  own_locale = duplocale(LC_GLOBAL_LOCALE);
#ifdef WITH_MPI
  MPI_Init(NULL, NULL);
  set_attribute(NULL);
#endif
  use_own_signal_stack();
  library = load_tool(getenv("KOKKOS_TOOLS_LIBS"), &tool);
  void (*finalize)(void) = dlsym(library, "kpmpi_finalize");
  if (strcmp(ending, "program") != 0) {
    STEP(start_tool(&tool, fence));
    STEP(tool.parse_args(3, (char *[]){"app", "--threshold=0.3", "--unknown"}));
    STEP(tool.declare_metadata("key", "value"));
    finalize = tool.finalize_library;
  }
  call_api();
  call_work_hooks();
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, call_from_new_thread, NULL) == 0);
  pthread_join(thread, NULL);
#ifdef WITH_MPI
  call_mpi();
#endif
  if (strcmp(ending, "exit") != 0) {
    uint64_t id = 0;
    STEP(finalize());
    KERNEL(parallel_for, "too late", 0);
  }
#ifdef WITH_MPI
  enter_unusual_state();
  MPI_Finalize();
#endif
  /* What the tool does at exit must not trap. */
  enter_unusual_state();
  return 0;
}
