#include "libkpmpi/modules/mpi/calls/dlsym_watch.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#include "libkpmpi/modules/mpi/calls/rebind.h"

#if defined(__x86_64__) || defined(__aarch64__)

static void *_Atomic real_dlsym;
static _Atomic pid_t process;

/* Interposers of malloc and the like ask for RTLD_NEXT at moments when little may be called. In a
 * forked child, a thread that is gone may hold the loader's list. */
__attribute__((used, visibility("hidden"))) void *kp_before_dlsym(const void *handle) {
  if (handle != RTLD_NEXT && getpid() == process) {
    int saved = errno;
    kp_rebind_scan();
    errno = saved;
  }
  return real_dlsym;
}

/* dlsym chooses its scope by its return address, so it has to be jumped to, which C cannot promise.
 * Both start with the landing pad for indirect branches. */
__attribute__((visibility("hidden"))) void kp_watched_dlsym(void);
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

const kp_wrapper *kp_dlsym_watch(void) {
  static const kp_wrapper watch = {"dlsym", kp_watched_dlsym, &real_dlsym};
  process = process ? process : getpid();
  return &watch;
}

#else

const kp_wrapper *kp_dlsym_watch(void) { return NULL; }

#endif
