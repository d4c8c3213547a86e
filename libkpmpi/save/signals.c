#include "libkpmpi/save/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "libkpmpi/base/pages.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/core/phase.h"
#include "libkpmpi/save/checkpoint.h"
#include "libkpmpi/save/dying.h"
#include "libkpmpi/save/snapshot.h"

/* Roomy, since the application's own SA_ONSTACK handlers will run on it too. */
enum { STACK_SIZE = 256 << 10, SAVE_WAIT_MS = 5000, LINGER_MS = 250 };

typedef struct {
  int number;
  kp_state state;
  bool whole_job; /* the launcher or the batch system sends it to every rank */
  atomic_bool installed;
  atomic_bool claimed;
  atomic_bool saved;
  struct sigaction before;
} watched_signal;

static watched_signal watched[] = {
    {.number = SIGSEGV, .state = KP_STATE_SIGSEGV},
    {.number = SIGBUS, .state = KP_STATE_SIGBUS},
    {.number = SIGFPE, .state = KP_STATE_SIGFPE},
    {.number = SIGILL, .state = KP_STATE_SIGILL},
    {.number = SIGABRT, .state = KP_STATE_SIGABRT},
    {.number = SIGTERM, .state = KP_STATE_SIGTERM, .whole_job = true},
    {.number = SIGINT, .state = KP_STATE_SIGINT, .whole_job = true},
    {.number = SIGXCPU, .state = KP_STATE_SIGXCPU, .whole_job = true},
};

enum { WATCHED_COUNT = sizeof watched / sizeof *watched };

static void handle(int number, siginfo_t *info, void *context);

static bool is_current_action(int number) {
  struct sigaction now;
  return sigaction(number, NULL, &now) == 0 && now.sa_sigaction == handle;
}

static void save_once(watched_signal *entry) {
  if (atomic_exchange(&entry->claimed, true)) {
    /* Another thread is saving, and this one must not end the process under it. */
    for (int waited = 0; !atomic_load(&entry->saved) && waited < SAVE_WAIT_MS; waited++) {
      kp_nap(KP_MILLISECOND);
    }
    return;
  }
  const kp_node *position = kp_snapshot_position();
  bool speak = !entry->whole_job || kp_self()->rank == 0;
  /* An application that handles the signal has its own work to do in the little time left. */
  bool hurry = entry->whole_job && entry->before.sa_handler != SIG_DFL;
  if (!hurry || !kp_checkpoint_save_for_signal(entry->state, position, speak)) {
    kp_save_dying(entry->state, position, speak);
  }
  /* Launchers kill the other ranks as soon as one has gone, so give them time to save too. */
  if (entry->whole_job && !hurry && kp_self()->size > 1 && !kp_has_finished()) {
    kp_nap(LINGER_MS * KP_MILLISECOND);
  }
  atomic_store(&entry->saved, true);
}

/* Returning runs the faulting instruction again, which raises the signal again. */
static bool comes_again(const watched_signal *entry, const siginfo_t *info) {
  return !entry->whole_job && entry->number != SIGABRT && info && info->si_code > 0 &&
         !(entry->number == SIGBUS && info->si_code == BUS_MCEERR_AO);
}

static void send_again(int number, siginfo_t *info) {
  if (!info || syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), number, info) != 0) {
    raise(number);
  }
}

/* A handler that was installed later calls this one as the handler before it. It stays in charge,
 * and the one before this gets the call that it would have had. */
static void pass_down(const watched_signal *entry, siginfo_t *info, void *context) {
  if (entry->before.sa_handler == SIG_DFL) {
    if (!entry->whole_job) {
      sigaction(entry->number, &entry->before, NULL);
      raise(entry->number);
    }
  } else if (entry->before.sa_flags & SA_SIGINFO) {
    entry->before.sa_sigaction(entry->number, info, context);
  } else {
    entry->before.sa_handler(entry->number);
  }
}

static void handle(int number, siginfo_t *info, void *context) {
  int saved = errno;
  watched_signal *entry = watched;
  while (entry->number != number && entry + 1 < watched + WATCHED_COUNT) {
    entry++;
  }
  struct sigaction now;
  sigaction(number, NULL, &now);
  /* The action from before is current if another thread has just put it back. */
  bool in_charge = now.sa_sigaction == handle || now.sa_sigaction == entry->before.sa_sigaction;
  /* A program that saved this action with signal() has put it back without its siginfo. */
  if (now.sa_sigaction == handle && !(now.sa_flags & SA_SIGINFO)) {
    info = NULL;
  }
  if (atomic_load(&entry->installed) && !kp_in_forked_child()) {
    save_once(entry);
  }
  if (!in_charge) {
    pass_down(entry, info, context);
  } else {
    sigaction(number, &entry->before, NULL);
    if (!comes_again(entry, info)) {
      send_again(number, info);
    }
  }
  errno = saved;
}

static void install(watched_signal *entry) {
  if (atomic_load(&entry->installed) || sigaction(entry->number, NULL, &entry->before) != 0 ||
      entry->before.sa_handler == SIG_IGN) {
    return;
  }
  int restart =
      entry->before.sa_handler == SIG_DFL ? SA_RESTART : entry->before.sa_flags & SA_RESTART;
  struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_ONSTACK | restart};
  sigfillset(&action.sa_mask);
  atomic_store(&entry->installed, true);
  sigaction(entry->number, &action, NULL);
}

void kp_signals_configure(void) {
  if (!kp_options.signals) {
    kp_signals_remove();
  }
  for (int i = 0; kp_options.signals && i < WATCHED_COUNT; i++) {
    install(&watched[i]);
  }
}

void kp_signals_remove(void) {
  for (int i = 0; i < WATCHED_COUNT; i++) {
    if (atomic_exchange(&watched[i].installed, false) && is_current_action(watched[i].number)) {
      sigaction(watched[i].number, &watched[i].before, NULL);
    }
  }
}

void kp_signals_enter_thread(void **stack) {
  stack_t current;
  if (kp_options.signals && sigaltstack(NULL, &current) == 0 && (current.ss_flags & SS_DISABLE)) {
    *stack = *stack ? *stack : kp_pages_reserve(STACK_SIZE);
    if (*stack) {
      sigaltstack(&(stack_t){.ss_sp = *stack, .ss_size = STACK_SIZE}, NULL);
    }
  }
}

void kp_signals_leave_thread(void **stack) {
  stack_t current;
  if (*stack && sigaltstack(NULL, &current) == 0 && current.ss_sp == *stack) {
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  }
}
