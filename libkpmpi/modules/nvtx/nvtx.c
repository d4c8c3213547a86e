/* NVTX: mirrors calls as nested ranges, sections as free ranges and marks as marks, under the
 * labels that reports show, for Nsight Systems and Nsight Compute. */
#include <stdlib.h>

#include "formats/model/demangle.h"
#include "libkpmpi/base/caller_state.h"
#include "libkpmpi/base/plugin.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/modules/nvtx/shim.h"
#include "libkpmpi/record/module.h"

enum { MAX_RUNNING_SECTIONS = 256 };

extern const kp_module kp_module_nvtx;

static const kp_nvtx *nvtx;
static kp_lock lock;
static struct {
  const kp_label *label;
  uint64_t range;
} running[MAX_RUNNING_SECTIONS];

static void switch_section(const kp_label *label, bool start) {
  kp_lock_take(&lock);
  for (int i = 0; i < MAX_RUNNING_SECTIONS; i++) {
    if (running[i].label == (start ? NULL : label)) {
      if (start) {
        running[i].range = nvtx->start(label->text);
      } else {
        nvtx->stop(running[i].range);
      }
      running[i].label = start ? label : NULL;
      break;
    }
  }
  kp_lock_drop(&lock);
}

static void push(const kp_node *node) {
  char *name = kp_kind_is_kernel(node->kind) ? kp_demangle_label(node->label->text) : NULL;
  nvtx->push(name ? name : node->label->text);
  free(name);
}

static void mirror(const kp_event *event, void **state) {
  (void)state;
  kp_caller_state caller = kp_caller_state_save();
  if (event->section) {
    switch_section(event->section, event->type == KP_EVENT_SECTION_START);
  } else if (event->type == KP_EVENT_MARK) {
    nvtx->mark(event->node->label->text);
  } else if (event->type == KP_EVENT_BEGIN) {
    push(event->node);
  } else if (event->type == KP_EVENT_END) {
    nvtx->pop();
  }
  kp_caller_state_restore(&caller);
}

static void start(void) {
  kp_error error;
  if (!kp_options.nvtx) {
    return;
  }
  nvtx = kp_plugin_open("nvtx", "kpmpi_nvtx", &error);
  if (nvtx) {
    kp_module_watch(&kp_module_nvtx, true);
  } else {
    kp_say_once("KPMPI_NVTX is on, but kpmpi was built without NVTX (%s)", error.text);
  }
}

const kp_module kp_module_nvtx = {.start = start, .event = mirror};
