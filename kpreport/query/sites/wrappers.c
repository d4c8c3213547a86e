#include "kpreport/query/sites/wrappers.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/hash.h"
#include "kpreport/base/memory.h"

/* What has come through a chain of lines, or through any line of a header that makes Views. */
typedef struct kp_line_use {
  uint64_t key;
  uint64_t first_callers;
  uint32_t first_label;
  bool has_other_callers;
  bool has_other_labels;
  bool makes_view;
} line_use;

static uint64_t text_key(const char *text, uint64_t seed) {
  return kp_hash_bytes(text, strlen(text), seed);
}

static uint64_t extend(uint64_t key, const kp_stack_frame *frame) {
  const kp_site *site = &frame->site;
  return text_key(site->file ? site->file : site->function, key + site->line);
}

static line_use *find(const kp_wrappers *wrappers, uint64_t key) {
  uint32_t probe = (uint32_t)key;
  for (uint32_t id; (id = kp_index_next(&wrappers->index, (uint32_t)key, &probe)) != KP_NONE;) {
    if (wrappers->uses[id].key == key) {
      return &wrappers->uses[id];
    }
  }
  return NULL;
}

static line_use *note_use(kp_wrappers *wrappers, uint64_t key, uint64_t callers, uint32_t label) {
  line_use *use = find(wrappers, key);
  if (!use) {
    uint32_t id = wrappers->index.count;
    wrappers->uses = kp_xgrow(wrappers->uses, id, sizeof *use);
    kp_check_memory(kp_index_insert(&wrappers->index, (uint32_t)key, id));
    use = &wrappers->uses[id];
    *use = (line_use){.key = key, .first_callers = callers, .first_label = label};
  }
  use->has_other_callers |= callers != use->first_callers;
  use->has_other_labels |= label != use->first_label;
  return use;
}

static bool is_wrapper(const line_use *use) {
  return use && use->has_other_callers && use->has_other_labels;
}

static bool is_in_header(const kp_stack_frame *frame) {
  const char *ending = frame->site.file ? strrchr(frame->site.file, '.') : NULL;
  return ending && ending[1] == 'h';
}

static uint64_t header_key(const kp_stack_frame *frame) {
  return text_key(frame->site.file, UINT64_MAX);
}

/* Without lines, one line with several labels looks like several lines with one each. */
static uint32_t candidates(const kp_stack_frame *const *frames, uint32_t count) {
  uint32_t found = 0;
  while (found + 1 < count && found < KP_MAX_WRAPPERS && frames[found]->site.file) {
    found++;
  }
  return found;
}

void kp_wrappers_learn(kp_wrappers *wrappers, const kp_stack_frame *const *frames, uint32_t count,
                       uint32_t label, kp_stack_purpose purpose) {
  uint64_t callers = 0;
  for (uint32_t i = 0; i < count; i++) {
    callers = extend(callers, frames[i]);
  }
  uint64_t key = 0;
  for (uint32_t i = 0; i < candidates(frames, count); i++) {
    key = extend(key, frames[i]);
    line_use *use = note_use(wrappers, key, callers, label);
    if (is_in_header(frames[i]) && purpose == KP_FOR_MPI_CALL) {
      /* An MPI call has one label, whoever asks. */
      use->has_other_labels = true;
    } else if (is_in_header(frames[i]) && purpose == KP_FOR_VIEW) {
      /* A wrapper has an overload for each rank of View, and some are used only once. */
      use->makes_view = true;
      if (is_wrapper(use)) {
        note_use(wrappers, header_key(frames[i]), 0, 0);
      }
    }
  }
}

uint32_t kp_wrappers_count(const kp_wrappers *wrappers, const kp_stack_frame *const *frames,
                           uint32_t count) {
  uint64_t key = 0;
  uint32_t passed = 0;
  for (; passed < candidates(frames, count); passed++) {
    key = extend(key, frames[passed]);
    const line_use *use = find(wrappers, key);
    if (!is_wrapper(use) &&
        !(use && use->makes_view && find(wrappers, header_key(frames[passed])))) {
      break;
    }
  }
  return passed;
}

void kp_wrappers_free(kp_wrappers *wrappers) {
  free(wrappers->uses);
  kp_index_free(&wrappers->index);
}
