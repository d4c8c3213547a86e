/* The search on simulated times, with noise as on a busy machine. */
#include "libkpmpi/modules/tuning/search.h"
#include "tests/support/noise.h"

enum { SEARCHES = 400 };

typedef double cost_function(const kp_point *point, uint32_t best);

/* Times scatter by 3%, one call in ten is interrupted, and now and then the machine becomes a third
 * slower for a while. */
static uint32_t run(kp_search *search, const kp_search_space *space, cost_function *cost,
                    double default_cost, uint32_t best, uint64_t *random) {
  bool is_slow = false;
  kp_search_start(search, space);
  while (search->phase != KP_SETTLED) {
    CHECK(search->trial_count < KP_MAX_TRIALS);
    uint32_t point = kp_search_next(search);
    CHECK(point < search->point_count && (space->has_default || point != KP_DEFAULT_POINT));
    for (uint32_t i = 0; i < space->variable_count; i++) {
      CHECK(search->points[point].levels[i] < space->level_counts[i]);
    }
    double ns =
        1e6 * (point == KP_DEFAULT_POINT ? default_cost : cost(&search->points[point], best));
    is_slow ^= next_uniform(random, 0, 1) < 0.02;
    ns *= next_lognormal(random, 0.03) * (is_slow ? 1.33 : 1);
    ns += next_uniform(random, 0, 1) < 0.1 ? next_uniform(random, 0, 4e6) : 0;
    kp_search_record(search, (uint64_t)ns);
  }
  return search->result.point;
}

static double scattered(const kp_point *point, uint32_t best) {
  return point->levels[0] == best ? 1 : 1.1 + 0.03 * (point->levels[0] * 13 % 32);
}

/* A valley that runs across the variables. */
static double valley(const kp_point *point, uint32_t best) {
  const uint8_t *at = point->levels;
  return 1 + 0.1 * fabs(at[0] - (double)best) + 0.03 * fabs(at[0] + at[1] - 12.0) +
         0.1 * fabs(at[2] - 2.0);
}

static double flat(const kp_point *point, uint32_t best) {
  (void)point;
  (void)best;
  return 1;
}

static void test_the_best_of_32_is_found_within_200_calls(void) {
  kp_search search;
  uint64_t random = 1;
  int found = 0;
  for (uint32_t i = 0; i < SEARCHES; i++) {
    uint32_t point =
        run(&search, &(kp_search_space){1, {32}, true, 0}, scattered, 1.5, i % 32, &random);
    found += point != KP_DEFAULT_POINT && search.points[point].levels[0] == i % 32;
    CHECK(search.trial_count <= 200);
  }
  printf("found the best in %d of %d searches\n", found, SEARCHES);
  CHECK(found >= SEARCHES * 98 / 100);
}

static void test_a_large_space_ends_near_its_best(void) {
  kp_search search;
  uint64_t random = 2;
  int near = 0;
  for (uint32_t i = 0; i < SEARCHES; i++) {
    uint32_t point =
        run(&search, &(kp_search_space){3, {14, 14, 14}, false, 0}, valley, 0, i % 12, &random);
    near += valley(&search.points[point], i % 12) < 1.11;
  }
  printf("ended within 11%% in %d of %d searches\n", near, SEARCHES);
  CHECK(near >= SEARCHES * 85 / 100);
}

static void test_a_faster_default_stays(void) {
  kp_search search;
  uint64_t random = 3;
  int kept = 0;
  for (uint32_t i = 0; i < SEARCHES; i++) {
    kept += run(&search, &(kp_search_space){2, {19, 19}, true, 0}, flat, 0.95, 0, &random) ==
            KP_DEFAULT_POINT;
  }
  printf("kept the default in %d of %d searches\n", kept, SEARCHES);
  CHECK(kept >= SEARCHES * 97 / 100);
}

/* As on the levels of a multigrid, one kernel meets several sizes in turn. Every point gains on the
 * smallest, and loses more than that on each of the others. */
static void test_the_default_stays_for_a_kernel_of_many_sizes(void) {
  kp_search search;
  uint64_t random = 5;
  int kept = 0;
  for (uint32_t i = 0; i < SEARCHES; i++) {
    kp_search_start(&search, &(kp_search_space){1, {32}, true, 0});
    while (search.phase != KP_SETTLED) {
      uint32_t level = search.trial_count % (2 + i % 4);
      double factor = kp_search_next(&search) == KP_DEFAULT_POINT ? 1 : level == 0 ? 0.8 : 1.3;
      double ns = 1e5 * pow(4, level) * factor * next_lognormal(&random, 0.03);
      kp_search_record(&search, (uint64_t)ns);
    }
    kept += search.result.point == KP_DEFAULT_POINT;
  }
  printf("kept the default of many sizes in %d of %d searches\n", kept, SEARCHES);
  CHECK(kept >= SEARCHES * 98 / 100);
}

/* The default takes 1 ms, and all but the lowest levels of the first variable 200 times that. */
static double cliff(const kp_point *point, uint32_t best) {
  return point->levels[0] <= best ? 1 : 200;
}

static void test_a_search_that_loses_much_time_ends_early(void) {
  kp_search search;
  uint64_t random = 6;
  for (uint32_t best = 0; best < 10; best++) {
    uint32_t point =
        run(&search, &(kp_search_space){2, {19, 19}, true, 0}, cliff, 1, best, &random);
    CHECK(point == KP_DEFAULT_POINT || search.points[point].levels[0] <= best);
    CHECK(search.final_start < 20 && search.trial_count == search.final_start + 2 * 13);
  }
}

static void test_any_space_settles(void) {
  kp_search search;
  uint64_t random = 4;
  for (uint32_t i = 0; i < SEARCHES; i++) {
    kp_search_space space = {1 + i % KP_MAX_TUNED_VARIABLES, {0}, i % 3 > 0, 0};
    for (uint32_t variable = 0; variable < space.variable_count; variable++) {
      space.level_counts[variable] =
          i % 5 ? 1 + (uint32_t)(next_random(&random) % (i % 5 * 2)) : 64;
    }
    run(&search, &space, flat, 1, 0, &random);
    CHECK(search.result.chosen_ns > 0 && search.result.chosen_ns < 10000000);
  }
}

int main(void) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  test_the_best_of_32_is_found_within_200_calls();
  test_a_large_space_ends_near_its_best();
  test_a_faster_default_stays();
  test_the_default_stays_for_a_kernel_of_many_sizes();
  test_a_search_that_loses_much_time_ends_early();
  test_any_space_settles();
  return 0;
}
