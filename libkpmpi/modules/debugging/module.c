/* CHECK and DUMP: follows the Views that they pick, and looks at them around kernels and copies. */
#include "libkpmpi/record/module.h"
#include "formats/base/hash.h"
#include "formats/model/label.h"
#include "libkpmpi/base/caller_state.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/modules/debugging/check.h"
#include "libkpmpi/modules/debugging/contents.h"
#include "libkpmpi/modules/debugging/dump.h"
#include "libkpmpi/record/fence.h"
#include "libkpmpi/save/files.h"

extern const kp_module kp_module_debugging;

/* Allocations and frees take it under their space's lock. A snapshot takes that one, and a fence
 * may wait for a kernel that allocates, so neither happens under this lock. */
static kp_lock lock;
static kp_map label_uses;
static uint32_t open_calls;  /* the outermost ones, on all threads */
static uint64_t begun_calls; /* likewise */

/* A thread's outermost open kernel or copy. What is launched inside it counts as a part of it. */
typedef struct {
  const kp_node *node;
  uint64_t call;
  uint64_t begun_calls;
  bool was_clean; /* at its begin every View was read, and no other call was open */
  const kp_node *dumped_node;
  /* A View that has just been allocated, and may be empty. Its `use` is NULL if there is none. */
  kp_view doubtful;
} thread_state;

/* Kokkos's own scratch memory is not a View, and has no header. */
static bool is_view_label(const char *label) {
  return strncmp(label, "Kokkos::", strlen("Kokkos::")) != 0 && strcmp(label, "[unlabeled]") != 0;
}

static kp_label_use *use_of(const kp_label *label) {
  uint64_t hash = kp_hash_mix(label->id, 0);
  uint64_t probe = hash;
  kp_label_use *use;
  do {
    use = kp_map_next(&label_uses, hash, &probe);
  } while (use && use->label != label);
  if (!use && kp_map_reserve(&label_uses) && (use = kp_keep(sizeof *use, sizeof(void *)))) {
    use->label = label;
    use->is_checked = is_view_label(label->text) && kp_check_picks(label->text);
    use->is_dumped = is_view_label(label->text) && kp_dump_picks(label->text);
    use->is_dump_kernel = kp_dump_is_kernel(label->text);
    kp_map_insert(&label_uses, hash, use);
  }
  return use;
}

static void follow_view(kp_view view) {
  static bool warned;
  kp_view *added = kp_views_add(view);
  if (added) {
    kp_check_add(added);
  } else {
    kp_views_warn_once(&warned, "view-not-checked",
                       "some Views are not checked or dumped, since there is room for only %d",
                       KP_MAX_DEBUGGED_VIEWS);
  }
}

static void take_allocation(thread_state *state, const kp_event *event) {
  static bool warned;
  kp_view view = {.use = use_of(event->group->label),
                  .block = (uintptr_t)event->pointer,
                  .bytes = event->bytes};
  if (!view.use || !(view.use->is_checked || view.use->is_dumped) || view.bytes == 0) {
    return;
  }
  const char *space = event->group->space_name->text;
  if (!kp_contents_knows_space(space, &view.is_cuda)) {
    kp_views_warn_once(&warned, "view-not-checked",
                       "Views in the memory space %s cannot be checked or dumped", space);
  } else if (view.bytes == KP_VIEW_HEADER_SIZE) {
    state->doubtful = view;
  } else {
    follow_view(view);
  }
}

/* For an empty View, Kokkos reports the size of the header. What follows that is not the View's.
 * Kokkos initialises only a View that has elements, so the thread's next event tells them apart. */
static void settle_doubt(thread_state *state, const kp_event *next) {
  static const char initialises[] = "Kokkos::View::initialization";
  static bool warned;
  if (next->type == KP_EVENT_BEGIN &&
      strncmp(next->node->label->text, initialises, strlen(initialises)) == 0) {
    follow_view(state->doubtful);
  } else {
    kp_views_warn_once(
        &warned, "view-not-checked",
        "the View \"%s\" is not checked or dumped: it is empty, or has just 128 bytes "
        "and was not initialised, and Kokkos reports both alike",
        kp_label_short(state->doubtful.use->label->text, KP_VIEW_LABEL_WIDTH).text);
  }
  state->doubtful.use = NULL;
}

/* Called and left under the lock. */
static bool wait_for_devices(const kp_node *node) {
  kp_lock_drop(&lock);
  bool is_fenced = kp_fence_now(kp_thread_known(), node->parent);
  kp_lock_take(&lock);
  return is_fenced;
}

/* Returns whether every View was read. A job that has a NaN may well be killed, so a finding is
 * saved at once. */
static bool check(const thread_state *state, kp_non_finite_moment moment) {
  if (!kp_check_has_work()) {
    return true;
  }
  kp_check_point point = {state->node, state->call, moment, wait_for_devices(state->node)};
  bool another_began = state->begun_calls != begun_calls;
  if (another_began && moment == KP_NON_FINITE_BEFORE) {
    return false;
  }
  if (another_began) {
    point.moment = KP_NON_FINITE_BY_END;
  }
  kp_check_result result = kp_check_views(point);
  if (result.has_findings) {
    kp_lock_drop(&lock);
    kp_files_save(KP_STATE_CHECKPOINT, state->node, -1);
    kp_lock_take(&lock);
  }
  return result.is_complete;
}

static void begin_dump(thread_state *state, const kp_node *node) {
  kp_lock_drop(&lock);
  bool has_folder = kp_dump_make_folder();
  kp_lock_take(&lock);
  if (has_folder) {
    state->dumped_node = node;
    kp_dump_views("before", wait_for_devices(node));
  }
}

static void begin_call(thread_state *state, const kp_node *node) {
  kp_label_use *use = use_of(node->label);
  if (!use) {
    return;
  }
  use->calls++;
  if (!state->node) {
    state->node = node;
    state->call = use->calls;
    state->begun_calls = ++begun_calls;
    bool is_alone = ++open_calls == 1;
    state->was_clean = is_alone && check(state, KP_NON_FINITE_BEFORE);
  }
  if (use->is_dump_kernel && kp_dump_is_due()) {
    begin_dump(state, node);
  }
}

static void end_call(thread_state *state, const kp_node *node) {
  if (state->dumped_node == node) {
    state->dumped_node = NULL;
    kp_dump_views("after", wait_for_devices(node));
  }
  if (state->node == node) {
    check(state, state->was_clean ? KP_NON_FINITE_AFTER : KP_NON_FINITE_BY_END);
    state->node = NULL;
    open_calls--;
  }
}

static void take_own_event(thread_state *state, const kp_event *event) {
  if (state->doubtful.use) {
    settle_doubt(state, event);
  }
  if (event->type == KP_EVENT_ALLOCATE) {
    take_allocation(state, event);
  } else if (event->type == KP_EVENT_BEGIN) {
    begin_call(state, event->node);
  } else if (event->type == KP_EVENT_END) {
    end_call(state, event->node);
  }
}

static void take_event(const kp_event *event, void **state) {
  bool is_call = (event->type == KP_EVENT_BEGIN || event->type == KP_EVENT_END) &&
                 kp_kind_is_kokkos(event->node->kind);
  if (!is_call && !event->group) {
    return;
  }
  kp_caller_state caller = kp_caller_state_save();
  if (!*state) {
    *state = kp_keep(sizeof(thread_state), sizeof(void *));
  }
  kp_lock_take(&lock);
  if (event->type == KP_EVENT_FREE) {
    kp_views_remove((uintptr_t)event->pointer);
  }
  if (*state) {
    take_own_event(*state, event);
  }
  kp_lock_drop(&lock);
  kp_caller_state_restore(&caller);
}

static void start(void) {
  bool checks = kp_check_start();
  bool dumps = kp_dump_start();
  if (checks || dumps) {
    kp_module_watch(&kp_module_debugging, true);
  }
}

static void finish(void) {
  kp_check_finish();
  kp_dump_finish();
}

const kp_module kp_module_debugging = {.start = start, .finish = finish, .event = take_event};
