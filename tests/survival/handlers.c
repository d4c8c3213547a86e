/* Programs that set their own signal actions after Kokkos has started, and print what they see.
 * Usage: handlers SCENE [PLUGIN]. Each scene must print the same and end the same way with and
 * without a tool in KOKKOS_TOOLS_LIBS. With -DPLUGIN this is a library whose constructor sets one.
 */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/tool.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define SAY(...) dprintf(STDOUT_FILENO, __VA_ARGS__)

static struct sigaction before;

static void set(int number, void (*handler)(int, siginfo_t *, void *), unsigned flags) {
  struct sigaction action = {.sa_sigaction = handler, .sa_flags = (int)(SA_SIGINFO | flags)};
  sigaction(number, &action, &before);
}

/* Calls the handler before it, or takes the default action if that is what it found. */
static void chain(int number, siginfo_t *info, void *context) {
  SAY("chain\n");
  if (before.sa_handler == SIG_DFL) {
    signal(number, SIG_DFL);
    raise(number);
  } else {
    before.sa_sigaction(number, info, context);
  }
}

#ifdef PLUGIN
__attribute__((constructor)) static void set_on_loading(void) { set(SIGTERM, chain, 0); }
#else

static const char *plugin;
static char *volatile guarded;
static kp_kokkos_hooks tool;
static __typeof__(sigaction) *early_sigaction;

static void report(int number, siginfo_t *info, void *context) {
  (void)context;
  sigset_t mask;
  stack_t stack;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  sigaltstack(NULL, &stack);
  SAY("signal %d, code %d, blocked %d %d, stack flags %d\n", number, info->si_code,
      sigismember(&mask, number), sigismember(&mask, SIGWINCH), stack.ss_flags);
}

/* NOLINTNEXTLINE(bugprone-signal-handler): the scenes raise their signals themselves */
static void plain(int number) { SAY("plain %d\n", number); }

static void leave(int number, siginfo_t *info, void *context) {
  report(number, info, context);
  _exit(7);
}

static void restore_and_raise(int number, siginfo_t *info, void *context) {
  report(number, info, context);
  sigaction(number, &before, NULL);
  raise(number);
}

/* Makes the guarded page readable. It needs more stack than an alternate one has. */
static void repair(int number, siginfo_t *info, void *context) {
  (void)context;
  volatile char large[1 << 20];
  for (size_t at = sizeof large; at > 0; at -= 1024) {
    large[at - 1] = 0;
  }
  if (info->si_addr == guarded) {
    mprotect(guarded, 4096, PROT_READ);
  } else {
    signal(number, SIG_DFL);
  }
}

static char *protected_page(void) {
  return mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void fault(void) { *(volatile char *)protected_page() = 1; }

static void fault_and_go_on(void) {
  set(SIGSEGV, repair, 0);
  for (int i = 0; i < 3; i++) {
    guarded = protected_page();
    SAY("read %d\n", *(volatile char *)guarded);
  }
}

static int descend(const volatile char *outer, size_t depth) {
  volatile char frame[1024];
  frame[0] = outer[0];
  return depth ? descend(frame, depth - 1) + frame[0] : 0;
}

static void *overflow(void *unused) {
  descend("", SIZE_MAX);
  return unused;
}

static void enter(const char *region) {
  if (tool.push_profile_region) {
    tool.push_profile_region(region);
  }
}

static const char *name_of(sighandler_t handler) {
  if (handler == SIG_DFL || handler == SIG_IGN) {
    return handler == SIG_DFL ? "default" : "ignore";
  }
  if (handler == SIG_HOLD || handler == SIG_ERR) {
    return handler == SIG_HOLD ? "hold" : "error";
  }
  return handler == plain ? "plain" : "other";
}

static void show(int number) {
  struct sigaction action = {0};
  int result = sigaction(number, NULL, &action);
  SAY("%d: %d %s, flags %x, mask %d\n", number, result, name_of(action.sa_handler), action.sa_flags,
      sigismember(&action.sa_mask, SIGWINCH));
}

static void look_at_actions(void) {
  for (int number = 0; number <= NSIG; number++) {
    show(number);
  }
  SAY("%s\n", name_of(signal(SIGHUP, plain)));
  siginterrupt(SIGHUP, 1);
  show(SIGHUP);
  SAY("%s\n", name_of(signal(SIGHUP, SIG_IGN)));
  raise(SIGHUP);
  SAY("%s\n", name_of(sigset(SIGHUP, plain)));
  SAY("%s\n", name_of(sigset(SIGHUP, SIG_HOLD)));
  SAY("%s\n", name_of(sigset(SIGHUP, SIG_DFL)));
  SAY("%s\n", name_of(signal(SIGKILL, plain)));
  SAY("%s\n", name_of(((__typeof__(signal) *)dlsym(RTLD_DEFAULT, "signal"))(SIGUSR2, plain)));
  raise(SIGUSR2);
  struct sigaction masked = {.sa_sigaction = report, .sa_flags = SA_SIGINFO | SA_NODEFER};
  sigaddset(&masked.sa_mask, SIGWINCH);
  sigaction(SIGUSR1, &masked, NULL);
  raise(SIGUSR1);
  show(SIGUSR1);
  SAY("%s\n", name_of(sysv_signal(SIGHUP, plain)));
  raise(SIGHUP);
  show(SIGHUP);
  raise(SIGHUP);
}

static void chain_to_default(void) {
  set(SIGTERM, chain, 0);
  raise(SIGTERM);
}

static void chain_in_constructor(void) {
  SAY("opened %d\n", dlopen(plugin, RTLD_LAZY) != NULL);
  raise(SIGTERM);
}

/* Goes on unless the handler before it ends the process. */
static void set_past_the_tool(void) {
  early_sigaction(SIGTERM, &(struct sigaction){.sa_sigaction = chain, .sa_flags = SA_SIGINFO},
                  &before);
  raise(SIGTERM);
  show(SIGTERM);
  sigaction(SIGTERM, &before, NULL);
  enter("later");
  raise(SIGTERM);
}

static void exit_in_handler(void) {
  set(SIGUSR1, leave, 0);
  raise(SIGUSR1);
}

static void raise_again(void) {
  set(SIGINT, restore_and_raise, 0);
  raise(SIGINT);
}

static void fault_with_reset(void) {
  set(SIGSEGV, report, SA_RESETHAND);
  fault();
}

static void fault_after_repairs(void) {
  fault_and_go_on();
  enter("later");
  fault();
}

static void overflow_after_repairs(void) {
  fault_and_go_on();
  enter("later");
  overflow(NULL);
}

static void abort_after_handled_one(void) {
  signal(SIGABRT, plain);
  raise(SIGABRT);
  enter("later");
  abort();
}

static void wait_in_sigsuspend(void) {
  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);
  signal(SIGUSR1, plain);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  raise(SIGUSR1);
  sigsuspend(&none);
  SAY("woken\n");
  raise(SIGTERM);
  sigsuspend(&none);
}

static void reset_in_vfork_child(void) {
  signal(SIGUSR1, plain);
  pid_t child = vfork(); /* NOLINT: this is how Python starts a program */
  if (child == 0) {
    signal(SIGUSR1, SIG_DFL); /* NOLINT */
    _exit(0);
  }
  waitpid(child, NULL, 0);
  raise(SIGUSR1);
  enter("later");
  quick_exit(5);
}

static void overflow_on_new_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, overflow, NULL);
  pthread_join(thread, NULL);
}

static void work_in_openmp(bool too_deep) {
#pragma omp parallel for num_threads(2) schedule(static)
  for (int i = 0; i < 2; i++) {
    if (i == 1 && too_deep) {
      overflow(NULL);
    }
  }
}

static void overflow_on_openmp_worker(void) {
  work_in_openmp(false);
  work_in_openmp(true);
}

int main(int argc, char **argv) {
#define SCENE(function)                                                                            \
  { #function, function }
  static const struct {
    const char *name;
    void (*act)(void);
  } scenes[] = {SCENE(look_at_actions),        SCENE(chain_to_default),
                SCENE(chain_in_constructor),   SCENE(set_past_the_tool),
                SCENE(exit_in_handler),        SCENE(raise_again),
                SCENE(fault_with_reset),       SCENE(fault_after_repairs),
                SCENE(overflow_after_repairs), SCENE(abort_after_handled_one),
                SCENE(wait_in_sigsuspend),     SCENE(reset_in_vfork_child),
                SCENE(overflow_on_new_thread), SCENE(overflow_on_openmp_worker)};
  plugin = argv[argc - 1];
  early_sigaction = dlsym(RTLD_DEFAULT, "sigaction");
  /* Kokkos starts OpenMP's threads before the tool. */
  if (strstr(argv[1], "openmp")) {
    work_in_openmp(false);
  }
  if (getenv("KOKKOS_TOOLS_LIBS") && load_tool(getenv("KOKKOS_TOOLS_LIBS"), &tool)) {
    start_tool(&tool, NULL);
  }
  enter("solve");
  for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
    if (strcmp(scenes[i].name, argv[1]) == 0) {
      scenes[i].act();
    }
  }
  SAY("went on\n");
  return 0;
}
#endif
