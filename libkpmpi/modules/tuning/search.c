#include "libkpmpi/modules/tuning/search.h"

#include <math.h>
#include <string.h>

#include "formats/base/hash.h"

#define LEAST_BUDGET_NS 1e9

/* With these, 32 values and the default take 194 trials. */
enum {
  RANDOM_POINTS = 16,
  SWEEPS_PER_VARIABLE = 3,
  RACERS_OF_LARGE_SPACE = 32,
  KEPT_PERCENT = 60,
  FINALISTS = 3,
  FINAL_ROUNDS = 13,
  LEAST_GAIN_PERCENT = 2,
  MAX_TRIALS_OF_POINT = 32,
  NEIGHBOURS = 3,   /* on each side of a trial */
  MAX_SLOWDOWN = 2, /* a trial that is slower still was interrupted */
  MAX_OUTLYING_PERCENT = 25,
  BUDGET_IN_CALLS = 1000,
  MIDDLE_POINT = 1,
};

static uint32_t random_below(kp_search *search, uint32_t limit) {
  return (uint32_t)(kp_hash_mix(++search->random, 0) >> 32) % limit;
}

/* Adds the point to this round, unless it has been seen or there is no room. */
static void add_point(kp_search *search, kp_point point) {
  for (uint32_t known = MIDDLE_POINT; known < search->point_count; known++) {
    if (memcmp(&search->points[known], &point, sizeof point) == 0) {
      return;
    }
  }
  if (search->point_count < KP_MAX_POINTS) {
    search->round[search->round_size++] = (uint8_t)search->point_count;
    search->points[search->point_count++] = point;
  }
}

static uint64_t size_of_space(const kp_search_space *space) {
  uint64_t size = 1;
  for (uint32_t i = 0; i < space->variable_count; i++) {
    size *= space->level_counts[i];
  }
  return size;
}

static bool is_large(const kp_search_space *space) { return size_of_space(space) > KP_MAX_LEVELS; }

static void add_first_points(kp_search *search) {
  const kp_search_space *space = &search->space;
  kp_point point = {{0}};
  for (uint32_t i = 0; i < space->variable_count; i++) {
    point.levels[i] = (uint8_t)(space->level_counts[i] / 2);
  }
  add_point(search, point);
  uint64_t count = is_large(space) ? RANDOM_POINTS : size_of_space(space);
  for (uint32_t number = 0; number < count; number++) {
    uint32_t rest = number;
    for (uint32_t i = 0; i < space->variable_count; i++) {
      uint32_t levels = space->level_counts[i];
      point.levels[i] = (uint8_t)(is_large(space) ? random_below(search, levels) : rest % levels);
      rest /= levels;
    }
    add_point(search, point);
  }
}

void kp_search_start(kp_search *search, const kp_search_space *space) {
  *search = (kp_search){.space = *space, .point_count = MIDDLE_POINT};
  if (space->has_default) {
    search->round[search->round_size++] = KP_DEFAULT_POINT;
  }
  add_first_points(search);
  search->rounds_left = is_large(space) ? SWEEPS_PER_VARIABLE * space->variable_count : 0;
}

uint32_t kp_search_next(const kp_search *search) {
  return search->phase == KP_SETTLED ? search->result.point : search->round[search->round_place];
}

/* The value that `1 / divisor` of the values stay under. It sorts them. */
static double low_quantile(double *values, uint32_t count, uint32_t divisor) {
  for (uint32_t i = 1; i < count; i++) {
    double value = values[i];
    uint32_t place = i;
    for (; place > 0 && values[place - 1] > value; place--) {
      values[place] = values[place - 1];
    }
    values[place] = value;
  }
  return count ? values[(count - 1) / divisor] : INFINITY;
}

/* That quantile of the point's trials from `start` on, as if the machine had kept one speed. */
static double steady_time(const kp_search *search, uint32_t point, uint32_t start,
                          uint32_t divisor) {
  double times[MAX_TRIALS_OF_POINT];
  uint32_t count = 0;
  for (uint32_t trial = start; trial < search->trial_count; trial++) {
    if (search->trial_points[trial] == point && count < MAX_TRIALS_OF_POINT) {
      times[count++] = (double)search->trial_ns[trial] / search->slowdowns[trial];
    }
  }
  return low_quantile(times, count, divisor);
}

/* Noise mostly adds time, so a low quantile is steadier than the median. */
static double score(const kp_search *search, uint32_t point) {
  return steady_time(search, point, 0, 5);
}

static double final_time(const kp_search *search, uint32_t point) {
  return steady_time(search, point, search->final_start, 3);
}

/* A machine is slow for a while, and then fast again. How slow it was during a trial shows in how
 * far the trials around that one were from their own points' scores. */
static void estimate_slowdowns(kp_search *search) {
  double scores[KP_MAX_POINTS];
  for (uint32_t point = 0; point < search->point_count; point++) {
    scores[point] = fmax(score(search, point), 1);
  }
  for (uint32_t trial = 0; trial < search->trial_count; trial++) {
    double ratios[2 * NEIGHBOURS];
    uint32_t count = 0;
    uint32_t other = trial > NEIGHBOURS ? trial - NEIGHBOURS : 0;
    for (; other <= trial + NEIGHBOURS && other < search->trial_count; other++) {
      double ratio = fmax((double)search->trial_ns[other], 1) / scores[search->trial_points[other]];
      if (other != trial && ratio < MAX_SLOWDOWN) {
        ratios[count++] = ratio;
      }
    }
    search->slowdowns[trial] = count >= NEIGHBOURS ? (float)low_quantile(ratios, count, 2) : 1;
  }
}

uint32_t kp_search_best_guess(const kp_search *search) {
  if (search->is_confirming) {
    return search->result.point;
  }
  uint32_t best = MIDDLE_POINT;
  uint64_t best_ns = UINT64_MAX;
  for (uint32_t trial = 0; trial < search->trial_count; trial++) {
    if (search->trial_points[trial] != KP_DEFAULT_POINT && search->trial_ns[trial] < best_ns) {
      best = search->trial_points[trial];
      best_ns = search->trial_ns[trial];
    }
  }
  return best;
}

/* Fills the round with the new points along the next variable. False when exploring is over. */
static bool sweep(kp_search *search) {
  search->round_size = 0;
  while (search->round_size == 0 && search->rounds_left > 0) {
    uint32_t variable = --search->rounds_left % search->space.variable_count;
    kp_point point = search->points[kp_search_best_guess(search)];
    for (uint32_t level = 0; level < search->space.level_counts[variable]; level++) {
      point.levels[variable] = (uint8_t)level;
      add_point(search, point);
    }
  }
  return search->round_size > 0;
}

/* Leaves the `count` best points in the round, the best first. */
static void keep_best(kp_search *search, uint32_t count) {
  double scores[KP_MAX_POINTS];
  for (uint32_t i = 0; i < search->round_size; i++) {
    uint8_t point = search->round[i];
    double own = point == KP_DEFAULT_POINT ? INFINITY : score(search, point);
    uint32_t place = i;
    for (; place > 0 && scores[place - 1] > own; place--) {
      scores[place] = scores[place - 1];
      search->round[place] = search->round[place - 1];
    }
    scores[place] = own;
    search->round[place] = point;
  }
  if (count < search->round_size) {
    search->round_size = count;
  }
}

/* The first two rounds drop no point, since any two trials may both have been disturbed. */
static void start_race(kp_search *search) {
  search->phase = KP_RACING;
  search->rounds_left = 1;
  search->round_size = 0;
  for (uint32_t point = MIDDLE_POINT; point < search->point_count; point++) {
    search->round[search->round_size++] = (uint8_t)point;
  }
  keep_best(search, is_large(&search->space) ? RACERS_OF_LARGE_SPACE : KP_MAX_LEVELS);
}

/* Among the points that are in the round. */
static void start_final(kp_search *search) {
  search->phase = KP_IN_FINAL;
  search->rounds_left = FINAL_ROUNDS;
  search->final_start = search->trial_count;
  if (search->space.has_default) {
    search->round[search->round_size++] = KP_DEFAULT_POINT;
  }
}

static void start_duel(kp_search *search, uint32_t point) {
  search->round[0] = (uint8_t)point;
  search->round_size = 1;
  search->round_place = 0;
  start_final(search);
}

static void drop_slowest(kp_search *search) {
  uint32_t kept = (search->round_size * KEPT_PERCENT + 99) / 100;
  keep_best(search, kept);
  if (kept <= FINALISTS) {
    start_final(search);
  }
}

/* The slowest trial does not count, since it may have been the first call or met a stall. */
static bool is_over_budget(const kp_search *search) {
  double total = 0;
  double fastest = INFINITY;
  double slowest = 0;
  for (uint32_t trial = 0; trial < search->trial_count; trial++) {
    double ns = (double)search->trial_ns[trial];
    total += ns;
    fastest = fmin(fastest, ns);
    slowest = fmax(slowest, ns);
  }
  double lost = total - slowest - fastest * (search->trial_count - 1);
  return lost > fmax(BUDGET_IN_CALLS * fastest, LEAST_BUDGET_NS);
}

/* How many of the point's trials in the final are far from their median. */
static uint32_t count_outliers(const kp_search *search, uint32_t point) {
  double times[FINAL_ROUNDS];
  uint32_t count = 0;
  for (uint32_t trial = search->final_start; trial < search->trial_count; trial++) {
    if (search->trial_points[trial] == point) {
      times[count++] = (double)search->trial_ns[trial];
    }
  }
  double median = low_quantile(times, count, 2);
  uint32_t outliers = 0;
  for (uint32_t i = 0; i < count; i++) {
    outliers += times[i] > median * MAX_SLOWDOWN || times[i] < median / MAX_SLOWDOWN;
  }
  return outliers;
}

/* Interruptions spoil a few trials. If many are far apart, the calls do different amounts of work,
 * and the faster trials tell only of the smallest. */
static bool are_calls_uneven(const kp_search *search) {
  uint32_t outliers = 0;
  for (uint32_t i = 0; i < search->round_size; i++) {
    outliers += count_outliers(search, search->round[i]);
  }
  return 100 * outliers > MAX_OUTLYING_PERCENT * (search->trial_count - search->final_start);
}

/* It has to win by a margin in its fastest trials, and to stay ahead in the next fastest. */
static bool beats(const kp_search *search, uint32_t point, uint32_t other) {
  uint32_t start = search->final_start;
  double own = steady_time(search, point, start, 4);
  double margin = own / 100 * LEAST_GAIN_PERCENT + (double)search->space.least_gain_ns;
  return own + margin < steady_time(search, other, start, 4) &&
         final_time(search, point) < final_time(search, other);
}

static double fastest_time(const kp_search *search, uint32_t point) {
  double fastest = INFINITY;
  for (uint32_t trial = 0; trial < search->trial_count; trial++) {
    if (search->trial_points[trial] == point) {
      fastest = fmin(fastest, (double)search->trial_ns[trial]);
    }
  }
  return fastest;
}

/* Taking the slow spells out can go too far. Both times are then raised in proportion, so that
 * neither is below what was ever measured. */
static void set_typical_times(kp_search *search) {
  kp_search_result *result = &search->result;
  double chosen = fmax(final_time(search, result->point), 1);
  double usual = search->space.has_default ? fmax(final_time(search, KP_DEFAULT_POINT), 1) : 0;
  double scale = fmax(fastest_time(search, result->point) / chosen, 1);
  if (search->space.has_default) {
    scale = fmax(fastest_time(search, KP_DEFAULT_POINT) / usual, scale);
  }
  result->chosen_ns = (uint64_t)ceil(chosen * scale);
  result->default_ns = (uint64_t)ceil(usual * scale);
}

/* A new point has to beat the default, and the default has to beat one that is being confirmed. */
static void settle(kp_search *search) {
  kp_search_space space = search->space;
  bool is_uneven = space.has_default && are_calls_uneven(search);
  keep_best(search, 1);
  uint32_t point = search->round[0];
  if (search->is_confirming && !is_uneven && beats(search, KP_DEFAULT_POINT, point)) {
    kp_search_start(search, &space);
    return;
  }
  bool is_good =
      search->is_confirming || !space.has_default || beats(search, point, KP_DEFAULT_POINT);
  search->result = (kp_search_result){.point = is_good && !is_uneven ? point : KP_DEFAULT_POINT,
                                      .is_uneven = is_uneven};
  set_typical_times(search);
  search->is_confirming = false;
  search->phase = KP_SETTLED;
}

/* So that nothing which recurs in the program keeps meeting the same point. */
static void shuffle_round(kp_search *search) {
  for (uint32_t left = search->round_size; left > 1; left--) {
    uint32_t other = random_below(search, left);
    uint8_t point = search->round[other];
    search->round[other] = search->round[left - 1];
    search->round[left - 1] = point;
  }
}

static void start_next_round(kp_search *search) {
  if (search->phase == KP_EXPLORING) {
    if (!sweep(search)) {
      start_race(search);
    }
  } else if (search->phase == KP_RACING && search->rounds_left > 0) {
    search->rounds_left--;
  } else if (search->phase == KP_RACING) {
    estimate_slowdowns(search);
    drop_slowest(search);
  } else if (--search->rounds_left == 0) {
    estimate_slowdowns(search);
    settle(search);
    return;
  }
  search->round_place = 0;
  shuffle_round(search);
}

void kp_search_record(kp_search *search, uint64_t ns) {
  search->trial_points[search->trial_count] = search->round[search->round_place++];
  search->slowdowns[search->trial_count] = 1;
  search->trial_ns[search->trial_count++] = ns;
  if (search->phase != KP_IN_FINAL && is_over_budget(search)) {
    start_duel(search, kp_search_best_guess(search));
  } else if (search->round_place == search->round_size) {
    start_next_round(search);
  }
}

void kp_search_adopt(kp_search *search, const kp_point *point, uint64_t chosen_ns,
                     uint64_t default_ns) {
  search->result = (kp_search_result){KP_DEFAULT_POINT, chosen_ns, default_ns, false};
  if (point) {
    search->result.point = search->point_count++;
    search->points[search->result.point] = *point;
  }
  search->phase = KP_SETTLED;
}

void kp_search_confirm(kp_search *search) {
  search->is_confirming = true;
  start_duel(search, search->result.point);
}
