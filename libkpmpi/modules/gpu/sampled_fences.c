#include "libkpmpi/modules/gpu/sampled_fences.h"

#include <math.h>

#include "formats/base/hash.h"
#include "libkpmpi/base/caller_state.h"
#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/modules/gpu/device_time.h"
#include "libkpmpi/modules/gpu/estimate.h"
#include "libkpmpi/modules/gpu/node_state.h"
#include "libkpmpi/modules/gpu/shared_device.h"
#include "libkpmpi/record/fence.h"
#include "libkpmpi/record/stack.h"

enum {
  FIRST_SAMPLES = 4,
  LEAST_LIMIT_ON_GAP = 64,
  LONGEST_LAUNCH_NS = 10000, /* a longer one did other work too, such as loading the kernel */
  SAMPLES_TO_SETTLE = 24,
  SHARES_WHEN_SETTLED = 48,
};

/* Shares of the wall time. The budget is 2%, and the rest of that is for what is not charged. */
static const double most_spent = 0.018;
static const double least_spent = 0.012;

/* The sample that a node's open call is. */
typedef struct {
  bool holds_launches;  /* as a copy that Kokkos carries out with a kernel */
  uint64_t launches;    /* of the process, when it began */
  uint64_t inner_ticks; /* that Kokkos itself waited inside the call */
  uint64_t inner_waits; /* how often it did */
  uint64_t cost_ticks;  /* of all waiting before the call */
  uint64_t idle_ticks;  /* of a fence with nothing to wait for */
  uint64_t turn_ns;     /* that the launch may have waited for other ranks on its GPU */
} sample;

/* Only the node's own thread touches this. */
typedef struct {
  uint64_t launches;
  uint64_t countdown; /* to the launch that is next due */
  kp_credit each;     /* what a launch until then adds to the node */
  uint64_t skipped;   /* launches that `estimate` has yet to be told of */
  uint64_t samples;
  uint64_t last_sampled; /* the number of that launch */
  uint64_t last_due;     /* likewise, and when that was */
  uint64_t last_due_ticks;
  double usual_cost_ticks;
  double measured_ns;
  double doubt_ns; /* summed over the samples: what the method may be off by */
  kp_estimate estimate;
  kp_credit credit;
  sample current;
} sampled_path;

static kp_slot slot;

/* Threads may overwrite each other's updates of all but the first two, which does no harm. */
static struct {
  _Atomic uint64_t launches;
  _Atomic uint64_t spent_ticks;
  _Atomic double shares; /* into which the budget is cut; each path gets one */
  _Atomic uint64_t shortest_idle_ticks;
  _Atomic uint64_t shortest_launch_ticks;
} process = {.shares = 4};

static uint64_t keep_least(_Atomic uint64_t *least, uint64_t value) {
  if (KP_LOAD(*least) == 0 || value < KP_LOAD(*least)) {
    KP_STORE(*least, value);
  }
  return KP_LOAD(*least);
}

/* Also moves the paths' pace towards that at which they just use the budget up. */
static bool budget_allows(double cost_ticks, uint64_t now) {
  double elapsed = (double)(now - kp_clock_origin().ticks);
  double spent = (double)KP_LOAD(process.spent_ticks);
  double shares = KP_LOAD(process.shares);
  if (spent + cost_ticks > most_spent * elapsed) {
    KP_STORE(process.shares, fmin(shares * 1.2, KP_MAX_NAMED_ROWS));
    return false;
  }
  if (spent < least_spent * elapsed) {
    KP_STORE(process.shares, fmax(shares / 1.1, 1));
  }
  return true;
}

static double doubt_of(const sampled_path *path) {
  return path->doubt_ns / fmax((double)path->samples, 1) * (double)path->launches;
}

/* Once chance is a small part of a path's error, its samples need only watch for a change. */
static double shares_for(const sampled_path *path) {
  bool is_settled =
      path->samples >= SAMPLES_TO_SETTLE && kp_estimate_error(&path->estimate) < doubt_of(path) / 2;
  return fmax(KP_LOAD(process.shares), is_settled ? SHARES_WHEN_SETTLED : 1);
}

/* Gaps are counted in launches, since a choice by the clock would favour those that follow a wait.
 * They are random, so that they cannot fall in step with a loop. */
static void draw_gap(sampled_path *path, uint64_t now) {
  double ticks_between_launches =
      (double)(now - path->last_due_ticks) / (double)(path->launches - path->last_due);
  double ticks_between_samples = path->usual_cost_ticks * shares_for(path) / most_spent;
  double mean_gap = fmin(ticks_between_samples / ticks_between_launches,
                         fmax((double)path->launches, LEAST_LIMIT_ON_GAP));
  path->countdown = kp_hash_mix(now, path->launches) % ((uint64_t)(2 * mean_gap) + 2);
}

static bool is_due(sampled_path *path) {
  uint64_t now = kp_ticks();
  bool is_early = path->samples < FIRST_SAMPLES;
  if (!is_early) {
    draw_gap(path, now);
  } else if (path->samples == FIRST_SAMPLES - 1) {
    path->countdown = kp_hash_mix(now, path->launches) % FIRST_SAMPLES;
  }
  path->last_due = path->launches;
  path->last_due_ticks = now;
  return is_early || budget_allows(path->usual_cost_ticks, now);
}

/* Also works out what the launches of the coming gap will add, so that they need only integers. */
static void update_node(const kp_node *node, sampled_path *path) {
  kp_estimate_skip(&path->estimate, (double)path->skipped);
  path->skipped = 0;
  double error = kp_estimate_error(&path->estimate);
  kp_device_time_estimate(node, &path->credit,
                          path->measured_ns + kp_estimate_total(&path->estimate),
                          doubt_of(path) + error);

  double gap = fmax((double)path->countdown, 1);
  kp_estimate later = path->estimate;
  kp_estimate_skip(&later, gap);
  double more_time = path->measured_ns + kp_estimate_total(&later) - (double)path->credit.time;
  path->each = (kp_credit){.time = (uint64_t)(fmax(more_time, 0) / gap),
                           .error = (uint64_t)((kp_estimate_error(&later) - error) / gap +
                                               doubt_of(path) / (double)path->launches)};
}

/* Both waits are shown as a fence of their own, since they take the place of one of the program's.
 */
static bool wait_before_sample(kp_thread *thread, sample *next) {
  const kp_node *inside = KP_LOAD(thread->top);
  uint64_t token = kp_stack_begin(thread, KP_KIND_FENCE, KP_TOOL_FENCE_LABEL, 0, 0);
  uint64_t start = kp_ticks();
  bool fenced = kp_fence_now(thread, inside);
  uint64_t idle_since = kp_ticks();
  fenced = fenced && kp_fence_now(thread, inside);
  next->idle_ticks = kp_ticks() - idle_since;
  if (fenced) {
    next->turn_ns = kp_shared_device_wait_for_turn();
  }
  next->cost_ticks = kp_ticks() - start;
  kp_stack_end(thread, token, 0);
  return fenced;
}

static bool wait_after_sample(kp_thread *thread, uint64_t *wait_ticks) {
  const kp_node *inside = KP_LOAD(thread->top);
  uint64_t token = kp_stack_begin(thread, KP_KIND_FENCE, KP_TOOL_FENCE_LABEL, 0, 0);
  uint64_t start = kp_ticks();
  bool fenced = kp_fence_now(thread, inside);
  *wait_ticks = kp_ticks() - start;
  kp_stack_end(thread, token, 0);
  return fenced;
}

static sampled_path *path_of(kp_node *node) {
  sampled_path *path = kp_node_state(node, slot);
  if (!path) {
    path = kp_keep(sizeof *path, _Alignof(sampled_path));
    kp_node_set_state(node, slot, path);
  }
  return path;
}

/* At the end of a gap: returns whether the launch is to be a sample, and otherwise estimates it. */
static bool choose_or_skip(const kp_node *node, sampled_path *path) {
  kp_caller_state caller = kp_caller_state_save();
  bool is_chosen = is_due(path);
  if (!is_chosen) {
    path->skipped++;
    update_node(node, path);
  }
  kp_caller_state_restore(&caller);
  return is_chosen;
}

static kp_sampling before_launch(kp_thread *thread, kp_node *node) {
  sampled_path *path = path_of(node);
  if (!path) {
    return KP_NOT_TIMED;
  }
  sampled_path *around = kp_node_state(node->parent, slot);
  if (around && node->parent->thread == thread) {
    around->current.holds_launches = true;
  }
  path->launches++;
  uint64_t launches = ++process.launches;
  kp_sampling sampling = KP_ESTIMATED;
  if (path->countdown > 0) {
    path->countdown--;
    path->skipped++;
    kp_device_time_extend(node, &path->credit, path->each);
  } else if (choose_or_skip(node, path)) {
    path->current = (sample){.launches = launches};
    if (!wait_before_sample(thread, &path->current)) {
      path->launches--;
      path->last_due--;
      return KP_NOT_TIMED;
    }
    /* Until it is measured: it may end on another thread, or not at all. */
    path->skipped++;
    sampling = KP_FENCED;
  }
  kp_node_metric_add(&kp_gpu_launches, node, 1);
  return sampling;
}

static void note_inner_wait(const kp_node *node, uint64_t ticks) {
  sampled_path *path = kp_node_state(node, slot);
  path->current.inner_ticks += ticks;
  path->current.inner_waits++;
}

static double ns_in_a_tick(void) { return ldexp((double)kp_clock_rate(kp_clock_now()), -48); }

static double ticks_of_a_launch(void) {
  return fmin((double)KP_LOAD(process.shortest_launch_ticks), LONGEST_LAUNCH_NS / ns_in_a_tick());
}

typedef struct {
  double ticks;
  double doubt;
} reading;

/* A wait for a kernel is longer than the kernel by an idle fence, and by the time that the device
 * takes to start the work and to report its end. That delay cannot be seen from the host, but is of
 * the order of a launch, so half a launch is taken off and as much is in doubt. */
static reading read_sample(const kp_node *node, const sample *taken, uint64_t call_ticks,
                           uint64_t wait_ticks) {
  double idle = fmin((double)taken->idle_ticks,
                     2 * (double)keep_least(&process.shortest_idle_ticks, taken->idle_ticks));
  double wait = fmax((double)wait_ticks - idle, 0);
  double inner_wait = fmax((double)taken->inner_ticks - (double)taken->inner_waits * idle, 0);
  bool returned_early = wait > idle;
  if (returned_early && taken->inner_waits == 0) {
    keep_least(&process.shortest_launch_ticks, call_ticks);
  }
  double launch = ticks_of_a_launch();
  if (taken->inner_waits > 0 && wait < launch) {
    /* Too short for more work: the first fence after a kernel only has some clearing up to do. */
    wait = 0;
  }
  reading result = {wait + inner_wait - launch / 2, idle + launch / 2};
  if (taken->holds_launches) {
    return (reading){0, 0};
  }
  if (node->kind == KP_KIND_COPY && returned_early) {
    /* A call that outlasts a launch has done a part of the copy itself. */
    result.ticks =
        fmax((double)call_ticks - LONGEST_LAUNCH_NS / ns_in_a_tick(), 0) + wait - launch / 2;
    result.doubt = 2 * idle + launch;
  } else if (node->kind == KP_KIND_COPY || (!returned_early && taken->inner_waits == 0)) {
    /* The call may have waited for the device in a way that no hook shows. */
    result = (reading){(double)call_ticks + wait - launch, 2 * idle + launch};
  }
  result.ticks = fmax(result.ticks, result.doubt / 8);
  if (KP_LOAD(process.launches) != taken->launches) {
    /* The fence also waited for what other threads launched meanwhile. */
    result.doubt += result.ticks;
  } else {
    result.doubt += fmin(result.ticks, (double)taken->turn_ns / ns_in_a_tick());
  }
  return result;
}

static void charge(sampled_path *path, uint64_t cost_ticks) {
  double weight = 1 / fmin((double)path->samples, 8);
  path->usual_cost_ticks += weight * ((double)cost_ticks - path->usual_cost_ticks);
  if (path->samples > FIRST_SAMPLES) {
    process.spent_ticks += cost_ticks;
  }
}

static void add_reading(sampled_path *path, reading taken) {
  double scale = ns_in_a_tick();
  double ns = taken.ticks * scale;
  path->measured_ns += ns;
  path->doubt_ns += taken.doubt * scale;
  /* A first launch is often slower than the rest, and so stands for no other. */
  if (path->samples > 1) {
    kp_estimate_sample(&path->estimate, ns, (double)(path->launches - path->last_sampled));
    kp_estimate_end_stretch(&path->estimate);
  }
  path->last_sampled = path->launches;
}

static void after_launch(kp_thread *thread, kp_node *node, uint64_t call_ticks) {
  sampled_path *path = kp_node_state(node, slot);
  sample *taken = &path->current;
  uint64_t wait_ticks = 0;
  bool has_waited = wait_after_sample(thread, &wait_ticks);
  kp_caller_state caller = kp_caller_state_save();
  if (has_waited) {
    path->samples++;
    kp_estimate_skip(&path->estimate, (double)(path->skipped - 1));
    path->skipped = 0;
    add_reading(path, read_sample(node, taken, call_ticks, wait_ticks));
    /* At worst, none of the waiting would have happened without the tool. */
    charge(path,
           taken->cost_ticks + taken->inner_ticks + wait_ticks + (uint64_t)ticks_of_a_launch());
  }
  update_node(node, path);
  kp_caller_state_restore(&caller);
}

void kp_sampled_fences_start(void) {
  static const kp_fence_sampler sampler = {
      .before = before_launch, .waited_inside = note_inner_wait, .after = after_launch};
  if (kp_declare_node_storage(1, &slot)) {
    kp_fence_use_sampler(&sampler);
  }
}
