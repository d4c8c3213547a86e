#include "libkpmpi/rebind/dlsym_watch.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <unistd.h>

#include "libkpmpi/base/caller_state.h"
#include "libkpmpi/base/loads.h"
#include "libkpmpi/rebind/imports.h"
#include "libkpmpi/rebind/stand_in.h"

static void *_Atomic real_dlsym;
static _Atomic pid_t process;
static void (*_Atomic listeners[KP_MAX_LOAD_LISTENERS])(void);
static atomic_int listener_count;
static void *(*_Atomic find_substitute)(void *handle, const char *name);

__attribute__((visibility("hidden"))) void kp_watched_dlsym(void);

/* In a forked child, a thread that is gone may hold the loader's list. */
void kp_notice_loads(void) {
  static const kp_wrapper watch[] = {{"dlsym", kp_watched_dlsym, &real_dlsym}, {0}};
  static _Atomic unsigned long long loads;
  static atomic_flag busy = ATOMIC_FLAG_INIT;
  if (getpid() != process || kp_load_count() == loads || atomic_flag_test_and_set(&busy)) {
    return;
  }
  kp_caller_state caller = kp_caller_state_save();
  loads = kp_stand_in_since(watch, loads);
  for (int i = 0; i < listener_count; i++) {
    listeners[i]();
  }
  atomic_flag_clear(&busy);
  kp_caller_state_restore(&caller);
}

void kp_watch_dlsym(void (*on_load)(void)) {
  listeners[listener_count] = on_load;
  listener_count++;
  process = getpid();
  kp_notice_loads();
}

void kp_answer_dlsym(void *(*substitute)(void *handle, const char *name)) {
  find_substitute = substitute;
}

#if KP_CAN_REBIND

static void *substitute_for(void *handle, const char *name) {
  return find_substitute && getpid() == process ? find_substitute(handle, name) : NULL;
}

/* The real call comes too, since it discards a pending dlerror. */
static void *dlsym_with_substitute(void *handle, const char *name) {
  void *substitute = substitute_for(handle, name);
  void *address = ((__typeof__(dlsym) *)real_dlsym)(handle, name);
  return substitute ? substitute : address;
}

/* Returns the function that is to answer. Interposers of malloc and the like ask for RTLD_NEXT at
 * moments when little may be called. */
__attribute__((used, visibility("hidden"))) void *kp_before_dlsym(void *handle, const char *name) {
  if (handle == RTLD_NEXT) {
    return real_dlsym;
  }
  kp_notice_loads();
  return substitute_for(handle, name) ? (void *)dlsym_with_substitute : real_dlsym;
}

/* dlsym chooses its scope by its return address, so it has to be jumped to, which C cannot promise.
 * Both start with the landing pad for indirect branches. */
__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl kp_watched_dlsym\n"
        ".hidden kp_watched_dlsym\n"
        ".type kp_watched_dlsym, %function\n"
        "kp_watched_dlsym:\n"
        ".cfi_startproc\n"
#if defined(__x86_64__)
        "endbr64\n"
        "sub $24, %rsp\n"
        ".cfi_adjust_cfa_offset 24\n"
        "mov %rdi, (%rsp)\n"
        "mov %rsi, 8(%rsp)\n"
        "call kp_before_dlsym\n"
        "mov (%rsp), %rdi\n"
        "mov 8(%rsp), %rsi\n"
        "add $24, %rsp\n"
        ".cfi_adjust_cfa_offset -24\n"
        "jmp *%rax\n"
#else
        "hint 34\n"
        "stp x29, x30, [sp, -32]!\n"
        ".cfi_adjust_cfa_offset 32\n"
        ".cfi_rel_offset x30, 8\n"
        "stp x0, x1, [sp, 16]\n"
        "bl kp_before_dlsym\n"
        "mov x16, x0\n"
        "ldp x0, x1, [sp, 16]\n"
        "ldp x29, x30, [sp], 32\n"
        ".cfi_restore x30\n"
        ".cfi_adjust_cfa_offset -32\n"
        "br x16\n"
#endif
        ".cfi_endproc\n"
        ".size kp_watched_dlsym, . - kp_watched_dlsym\n"
        ".popsection\n");

#else

void kp_watched_dlsym(void) {}

#endif
