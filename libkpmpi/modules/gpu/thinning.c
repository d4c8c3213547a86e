#include "libkpmpi/modules/gpu/thinning.h"

#include <math.h>

#include "formats/base/hash.h"
#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/modules/gpu/device_time.h"
#include "libkpmpi/modules/gpu/drainer.h"
#include "libkpmpi/modules/gpu/estimate.h"
#include "libkpmpi/modules/gpu/node_state.h"
#include "libkpmpi/modules/series/series.h"

/* Timing a launch costs about 1 us, and switching the timer on and off about 5. */
enum {
  LAUNCH_BOUND_RATE = 10000, /* launches a second */
  LONG_KERNEL_NS = 100000,
  RARE_RATE = 100,         /* a kernel with fewer launches a second is always timed */
  LAUNCHES_TO_LEARN = 256, /* before it is considered, and as many again before it is skipped */
  SHORTEST_RUN = 12,       /* of launches that may be skipped, for which a switch pays */
  BURST = 16,
  LEAST_SKIPPED_PER_TIMED = 3,
  MOST_SKIPPED_PER_TIMED = 31,
  SHORTEST_PERIOD_MS = 16,
};

/* The error that a plan aims at, as a share of the kernel's time or else of all kernels'. The
 * promise is 2% for a kernel that has 1% of the time. */
static const double error_of_own_time = 0.012;
static const double error_of_all_time = 0.00005;
/* Launches in one burst resemble each other, so each tells less than one by itself would. */
static const double loss_in_bursts = 2;

typedef struct frequent_kernel frequent_kernel;
struct frequent_kernel {
  /* What the launching thread uses. It may skip grids of up to so many blocks. */
  _Alignas(64) _Atomic uint64_t skips_up_to;
  _Atomic uint64_t skipped;

  _Alignas(64) kp_node *node;
  frequent_kernel *next;
  uint64_t skipped_and_counted;
  uint64_t launches_at_last_plan;
  uint64_t largest_short_grid;
  kp_moments timed;
  kp_moments timed_since_plan;
  double busy_ns; /* of all that were timed */
  unsigned burst; /* the one whose launches are being gathered */
  kp_moments in_burst;
  kp_estimate estimate;
  kp_credit credit;
};

static kp_slot slot;
static bool is_started;

/* Threads may overwrite each other's updates, which only moves the bursts. */
static struct {
  _Alignas(64) _Atomic uint32_t run; /* of launches that may be skipped */
  _Atomic uint32_t previous_run;
  _Atomic uint32_t countdown; /* through a gap, and then through the burst */
  _Atomic uint32_t bursts;
  _Atomic uint32_t skipped_per_timed;
} choice;

static struct {
  _Alignas(64) frequent_kernel *kernels;
  uint64_t launches; /* since the last plan */
  double all_ns;
  double skipped_busy_ns;
  uint64_t planned_at;
  uint64_t updated_at;
} plan;

void kp_thinning_start(void) {
  is_started = kp_declare_node_storage(1, &slot);
  plan.planned_at = kp_clock_ns(CLOCK_MONOTONIC);
}

/* Whether the launch is in a row of such launches that is long enough, as far as can be foreseen.
 * The answer must not depend on the bursts, or they would be no fair sample. */
static bool joins_long_run(bool may_be_skipped) {
  uint32_t run = KP_LOAD(choice.run);
  if (!may_be_skipped) {
    if (run > 0) {
      KP_STORE(choice.previous_run, run);
      KP_STORE(choice.run, 0);
    }
    return false;
  }
  if (run < SHORTEST_RUN) {
    KP_STORE(choice.run, run + 1);
  }
  return run >= SHORTEST_RUN || KP_LOAD(choice.previous_run) >= SHORTEST_RUN;
}

static unsigned next_in_schedule(void) {
  uint32_t countdown = KP_LOAD(choice.countdown);
  if (countdown == 0) {
    uint32_t gap = BURST * KP_LOAD(choice.skipped_per_timed);
    KP_ADD(choice.bursts, 1);
    countdown = BURST + gap / 2 + (uint32_t)(kp_hash_mix(kp_ticks(), gap) % (gap + 1));
  }
  KP_STORE(choice.countdown, countdown - 1);
  if (countdown > BURST) {
    return KP_SKIPPED;
  }
  return KP_FIRST_BURST + KP_LOAD(choice.bursts) % (KP_CHOICE_COUNT - KP_FIRST_BURST);
}

unsigned kp_thinning_choose(const kp_node *node, const kp_gpu_launch *launch) {
  if (!is_started || launch->kind != KP_GPU_KERNEL) {
    return KP_TIMED_FOR_ITSELF;
  }
  frequent_kernel *kernel = node && launch->blocks > 0 ? kp_node_state(node, slot) : NULL;
  if (!joins_long_run(kernel && launch->blocks <= KP_LOAD(kernel->skips_up_to))) {
    return KP_TIMED_FOR_ITSELF;
  }
  unsigned chosen = next_in_schedule();
  if (chosen == KP_SKIPPED) {
    KP_ADD(kernel->skipped, 1);
  }
  return chosen;
}

static uint64_t launches_of(const kp_node *node) {
  return KP_LOAD(node->slots[kp_gpu_launches.slot]);
}

static frequent_kernel *frequent_kernel_of(kp_node *node) {
  frequent_kernel *kernel = kp_node_state(node, slot);
  if (kernel || launches_of(node) < LAUNCHES_TO_LEARN) {
    return kernel;
  }
  kernel = kp_keep(sizeof *kernel, _Alignof(frequent_kernel));
  if (kernel) {
    kernel->node = node;
    kernel->launches_at_last_plan = launches_of(node);
    kernel->next = plan.kernels;
    plan.kernels = kernel;
    kp_node_set_state(node, slot, kernel);
  }
  return kernel;
}

/* A much larger grid than the short launches have had may well be a long launch. */
static uint64_t largest_grid_to_skip(const frequent_kernel *kernel) {
  return 2 * kernel->largest_short_grid;
}

static void end_burst(frequent_kernel *kernel) {
  kp_moments *burst = &kernel->in_burst;
  if (burst->count > 0) {
    kp_estimate_sample(&kernel->estimate, burst->sum / burst->count, burst->count);
    *burst = (kp_moments){0};
  }
}

void kp_thinning_add(kp_node *node, const kp_gpu_work *work, unsigned chosen, uint64_t busy_ns) {
  if (!is_started) {
    return;
  }
  double ns = (double)(work->end_ns - work->start_ns);
  plan.launches++;
  plan.all_ns += ns;
  frequent_kernel *kernel = frequent_kernel_of(node);
  if (!kernel) {
    return;
  }
  uint64_t blocks = kp_gpu_volume(work->shape.grid);
  if (ns < LONG_KERNEL_NS && blocks > kernel->largest_short_grid) {
    kernel->largest_short_grid = blocks;
  }
  if (blocks > largest_grid_to_skip(kernel)) {
    return;
  }
  kp_moments_add(&kernel->timed, ns);
  kp_moments_add(&kernel->timed_since_plan, ns);
  kernel->busy_ns += (double)busy_ns;
  if (chosen >= KP_FIRST_BURST) {
    if (chosen != kernel->burst) {
      end_burst(kernel);
      kernel->burst = chosen;
    }
    kp_moments_add(&kernel->in_burst, ns);
  }
}

static void count_skipped(frequent_kernel *kernel, uint64_t now) {
  uint64_t skipped = KP_LOAD(kernel->skipped);
  uint64_t fresh = skipped - kernel->skipped_and_counted;
  if (skipped == 0) {
    return;
  }
  kernel->skipped_and_counted = skipped;
  plan.launches += fresh;
  kp_node_metric_add(&kp_gpu_launches, kernel->node, fresh);
  end_burst(kernel);
  kp_estimate_skip(&kernel->estimate, (double)fresh);
  kp_estimate_end_stretch(&kernel->estimate);
  double total = kp_estimate_total(&kernel->estimate);
  double growth = fmax(floor(total) - (double)kernel->credit.time, 0);
  kp_series_device_spread(kernel->node, plan.updated_at, now, (uint64_t)growth);
  kp_device_time_estimate(kernel->node, &kernel->credit, total,
                          kp_estimate_error(&kernel->estimate));
  plan.all_ns += growth;
  plan.skipped_busy_ns += growth * kernel->busy_ns / fmax(kernel->timed.sum, 1);
}

/* How many launches the kernel can skip for each timed one until the next plan, if it goes on as it
 * did in the `period` since the last one, in seconds. */
static double affordable_skips(const frequent_kernel *kernel, double period) {
  const kp_moments *recent = &kernel->timed_since_plan;
  double rate = (double)(launches_of(kernel->node) - kernel->launches_at_last_plan) / period;
  if (kernel->timed.count < LAUNCHES_TO_LEARN || rate < RARE_RATE || recent->count == 0 ||
      recent->sum / recent->count >= LONG_KERNEL_NS) {
    return 0;
  }
  double coming = rate * KP_LONGEST_DRAIN_MS / 1000;
  double time =
      (double)KP_LOAD(kernel->node->slots[kp_gpu_time.slot]) + coming * recent->sum / recent->count;
  double allowed = fmax(error_of_own_time * time, error_of_all_time * plan.all_ns);
  double used = (double)kernel->credit.error;
  double variance = fmax(kp_moments_variance(&kernel->timed), kp_moments_variance(recent));
  /* An error is two deviations. */
  return (allowed * allowed - used * used) / fmax(4 * loss_in_bursts * variance * coming, 1);
}

static void make_plan(double period) {
  bool is_launch_bound = (double)plan.launches >= LAUNCH_BOUND_RATE * period;
  double skipped_per_timed = MOST_SKIPPED_PER_TIMED;
  for (frequent_kernel *kernel = plan.kernels; kernel; kernel = kernel->next) {
    double skips = is_launch_bound ? affordable_skips(kernel, period) : 0;
    bool is_thinned = skips >= LEAST_SKIPPED_PER_TIMED;
    if (is_thinned) {
      skipped_per_timed = fmin(skipped_per_timed, skips);
      if (KP_LOAD(kernel->skips_up_to) == 0) {
        kp_estimate_expect(&kernel->estimate, &kernel->timed_since_plan);
      }
    }
    KP_STORE(kernel->skips_up_to, is_thinned ? largest_grid_to_skip(kernel) : 0);
    kernel->launches_at_last_plan = launches_of(kernel->node);
    kernel->timed_since_plan = (kp_moments){0};
  }
  KP_STORE(choice.skipped_per_timed, (uint32_t)skipped_per_timed);
  plan.launches = 0;
}

uint64_t kp_thinning_update(void) {
  uint64_t now = kp_clock_ns(CLOCK_MONOTONIC);
  for (frequent_kernel *kernel = plan.kernels; kernel; kernel = kernel->next) {
    count_skipped(kernel, now);
  }
  plan.updated_at = now;
  if (now - plan.planned_at >= SHORTEST_PERIOD_MS * KP_MILLISECOND) {
    make_plan((double)(now - plan.planned_at) / (double)KP_SECOND);
    plan.planned_at = now;
  }
  return (uint64_t)plan.skipped_busy_ns;
}
