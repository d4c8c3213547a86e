/* The search for the fastest values of some variables. It says which point to time next, and is
 * told the time. It depends on nothing else, so the same times lead it the same way in a later run.
 *
 * It times every point of a small space once. In a large one it times a few points at random, and
 * then varies one variable at a time around the best. The points then race in rounds, each of which
 * drops the slowest. The last three meet the default, which stays unless it is clearly beaten. A
 * search that has lost too much time goes to that final at once, with the best point so far. */
#ifndef KP_TUNING_SEARCH_H
#define KP_TUNING_SEARCH_H

#include <stdbool.h>
#include <stdint.h>

enum {
  KP_MAX_TUNED_VARIABLES = 8,
  KP_MAX_LEVELS = 64,
  KP_MAX_POINTS = 161,
  KP_MAX_TRIALS = 384,
  KP_DEFAULT_POINT = 0, /* leaves the values as they are */
};

/* The place of each variable's value among its candidates. */
typedef struct {
  uint8_t levels[KP_MAX_TUNED_VARIABLES];
} kp_point;

typedef struct {
  uint32_t variable_count;
  uint32_t level_counts[KP_MAX_TUNED_VARIABLES]; /* each from 1 to KP_MAX_LEVELS */
  bool has_default;                              /* the default can be timed */
  uint64_t least_gain_ns;                        /* for which the default is given up */
} kp_search_space;

typedef struct {
  uint32_t point;
  uint64_t chosen_ns;  /* its typical time in the final rounds */
  uint64_t default_ns; /* likewise; 0 without a default */
  bool is_uneven;      /* the default stayed, since the calls differ too much to be compared */
} kp_search_result;

typedef enum { KP_EXPLORING, KP_RACING, KP_IN_FINAL, KP_SETTLED } kp_search_phase;

/* Others may read the members up to `result`. */
typedef struct {
  kp_search_space space;
  kp_search_phase phase;
  bool is_confirming; /* its final is that of kp_search_confirm */
  uint32_t point_count;
  kp_point points[KP_MAX_POINTS];
  uint32_t trial_count;
  uint64_t trial_ns[KP_MAX_TRIALS];
  kp_search_result result; /* once it has settled */

  uint8_t trial_points[KP_MAX_TRIALS];
  float slowdowns[KP_MAX_TRIALS]; /* of the machine during each trial */
  uint8_t round[KP_MAX_POINTS];   /* the points of this round, in order */
  uint32_t round_size;
  uint32_t round_place;
  uint32_t rounds_left; /* of the sweeps, of those that drop nothing, or of the final */
  uint32_t final_start; /* the first trial of the final */
  uint64_t random;
} kp_search;

void kp_search_start(kp_search *search, const kp_search_space *space);

/* The point to time next, or the chosen one once the search has settled. */
uint32_t kp_search_next(const kp_search *search);

/* Takes the time of that point, in a search that has not settled. */
void kp_search_record(kp_search *search, uint64_t ns);

/* A point that is not the default, for a call that is not timed: the fastest so far, or at first
 * the one in the middle of the space. A point that is being confirmed comes before both. */
uint32_t kp_search_best_guess(const kp_search *search);

/* Settles a search that has just started on an earlier result. `point` is NULL for the default. */
void kp_search_adopt(kp_search *search, const kp_point *point, uint64_t chosen_ns,
                     uint64_t default_ns);

/* Has an adopted point, which is not the default, meet the default in a final. The search then
 * settles again, or starts anew if the default has clearly won. */
void kp_search_confirm(kp_search *search);

#endif
