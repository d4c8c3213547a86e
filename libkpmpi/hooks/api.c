/* The functions of include/kpmpi.h. */
#include <errno.h>
#include <stdlib.h>

#include "kpmpi.h"
#include "libkpmpi/base/caller_state.h"
#include "libkpmpi/hooks/chain.h"
#include "libkpmpi/hooks/enter.h"
#include "libkpmpi/hooks/kokkos_abi.h"
#include "libkpmpi/modules/work/work.h"
#include "libkpmpi/record/pause.h"
#include "libkpmpi/save/files.h"
#include "libkpmpi/save/snapshot.h"

enum { SHORT_LABEL = 256 };

/* False once the run is over, which a region around Kokkos::finalize may well see. */
static bool start(void) {
  if (!kp_is_recording() && !kp_has_finished()) {
    kp_lifecycle_init(KP_BY_PROGRAM);
    kp_hook_enter();
  }
  return kp_is_recording();
}

const char *kpmpi_version(void) { return KP_VERSION; }

void kpmpi_stop(void) {
  if (start()) {
    kp_pause_set(true);
  }
}

void kpmpi_resume(void) {
  if (start()) {
    kp_pause_set(false);
    kp_stack_enter();
  }
}

int kpmpi_snapshot(void) {
  if (!start()) {
    return -1;
  }
  kp_caller_state caller = kp_caller_state_save();
  kp_modules_flush(false);
  bool written = kp_files_save(KP_STATE_CHECKPOINT, kp_snapshot_position(), -1);
  kp_caller_state_restore(&caller);
  return written ? 0 : -1;
}

void kpmpi_push_region(const char *label) {
  start();
  kokkosp_push_profile_region(label);
}

void kpmpi_push_region_n(const char *label, size_t length) {
  while (length > 0 && label[length - 1] == ' ') {
    length--;
  }
  int saved = errno;
  char buffer[SHORT_LABEL] = "";
  char *copy = length < sizeof buffer ? NULL : strndup(label, length);
  if (!copy && length > 0) {
    memcpy(buffer, label, kp_utf8_cut(label, length, sizeof buffer - 1));
  }
  kpmpi_push_region(copy ? copy : buffer);
  free(copy);
  errno = saved;
}

void kpmpi_pop_region(void) {
  if (start()) {
    kokkosp_pop_profile_region();
  }
}

void kpmpi_work(double bytes, double flops) {
  if (start()) {
    kp_work_add(bytes, flops);
  }
}

void kpmpi_metadata(const char *key, const char *value) {
  if (start()) {
    kokkosp_declare_metadata(key, value);
  }
}

void kpmpi_finalize(void) {
  kp_lifecycle_finalize();
  kp_chain_finalize();
}

kpmpi_function kpmpi_hook(const char *name) {
  static const struct {
    const char *name;
    kpmpi_function function;
  } hooks[] = {
#define HOOK_ENTRY(hook, parameters) {#hook, (kpmpi_function)kokkosp_##hook},
      KP_KOKKOS_HOOKS(HOOK_ENTRY)
#undef HOOK_ENTRY
  };
  kp_lifecycle_expect_early_hooks();
  for (size_t i = 0; name && i < sizeof hooks / sizeof *hooks; i++) {
    if (strcmp(hooks[i].name, name) == 0) {
      return hooks[i].function;
    }
  }
  return NULL;
}
