/* Scenes that a script for `play` cannot act, since the player itself allocates and makes system
 * calls. Usage: hostile SCENE. The faults come from faults.c, if that is preloaded. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/support/tool.h"

static kp_kokkos_hooks tool;

static void arm(void) {
  void (*faults_arm)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, "faults_arm");
  if (faults_arm) {
    faults_arm();
  }
}

static void step(uintptr_t address) {
  uint64_t id = 0;
  tool.push_profile_region("solve");
  tool.allocate_data(space_named("Host"), "V", (void *)address, 1000);
  tool.begin_parallel_for("N6Solver5ApplyE", 0, &id);
  tool.end_parallel_for(id);
  tool.begin_deep_copy(space_named("Host"), "a", NULL, space_named("Host"), "b", NULL, 8);
  tool.end_deep_copy();
  tool.profile_event("mark");
  tool.deallocate_data(space_named("Host"), "V", (void *)address, 1000);
  tool.pop_profile_region();
}

/* A whole run, for a fault to hit anywhere in. */
static void whole_run(void) {
  uint32_t section = 0;
  arm();
  start_tool(&tool, NULL);
  tool.declare_metadata("key", "value");
  tool.create_profile_section("S", &section);
  tool.start_profile_section(section);
  step(64);
  step(64);
  tool.stop_profile_section(section);
  tool.pop_profile_region();
  tool.finalize_library();
}

__attribute__((noinline)) static void forbid_allocations_and_system_calls(bool from_now_on) {
  if (!from_now_on) {
    return;
  }
  struct sock_filter only_exit[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
  arm();
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, only_exit}) != 0) {
    _exit(77);
  }
}

/* Once its paths and its calling line are known, which takes two calls, a step may neither allocate
 * nor make a system call. The loop is written so that the compiler keeps one call of `step`. */
static void known_paths(void) {
  start_tool(&tool, NULL);
  for (volatile int i = 0; i < 10000; i++) {
    forbid_allocations_and_system_calls(i == 2);
    step(64);
  }
  syscall(SYS_exit_group, 0);
}

static void *steps_for_ever(void *address) {
  while (address) {
    step((uintptr_t)address);
  }
  return NULL;
}

/* The signal lands at some point inside a hook, of this thread or another. */
static void signal_among_hooks(void) {
  pthread_t other;
  timer_t timer;
  start_tool(&tool, NULL);
  step(64);
  pthread_create(&other, NULL, steps_for_ever, (void *)128);
  timer_create(CLOCK_MONOTONIC,
               &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGTERM}, &timer);
  timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 5000000}, NULL);
  steps_for_ever((void *)64);
}

static void crash_in_region(bool in_malloc) {
  start_tool(&tool, NULL);
  step(64);
  tool.push_profile_region("here");
  arm();
  if (in_malloc) {
    void *volatile memory = malloc(10);
    free(memory);
  } else {
    tool.push_profile_region(mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  }
}

static void kill_during_snapshot(void *library) {
  int (*snapshot)(void) = (int (*)(void))dlsym(library, "kpmpi_snapshot");
  start_tool(&tool, NULL);
  step(64);
  snapshot();
  step(64);
  arm();
  snapshot();
}

static void finalize_at_exit(void) { tool.finalize_library(); }

int main(int argc, char **argv) {
  const char *scene = argc > 1 ? argv[1] : "";
  if (strcmp(scene, "finalize-at-exit") == 0) {
    atexit(finalize_at_exit);
  }
  /* A Kokkos program has its C++ runtime loaded. */
  dlopen("libstdc++.so.6", RTLD_NOW | RTLD_GLOBAL);
  void *library = load_tool(getenv("KOKKOS_TOOLS_LIBS"), &tool);
  if (!library) {
    return 99;
  }
  if (strcmp(scene, "whole-run") == 0) {
    whole_run();
  } else if (strcmp(scene, "known-paths") == 0) {
    known_paths();
  } else if (strcmp(scene, "signal-among-hooks") == 0) {
    signal_among_hooks();
  } else if (strcmp(scene, "crash-in-malloc") == 0 || strcmp(scene, "crash-in-hook") == 0) {
    crash_in_region(strcmp(scene, "crash-in-malloc") == 0);
  } else if (strcmp(scene, "kill-during-snapshot") == 0) {
    kill_during_snapshot(library);
  } else {
    start_tool(&tool, NULL);
    step(64);
  }
  return 0;
}
