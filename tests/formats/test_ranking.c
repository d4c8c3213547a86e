/* The summary's shortcuts pick what the views' full rankings put first. */
#include "analysis/causes.h"
#include "analysis/sorted_rows.h"
#include "formats/model/cost.h"
#include "tests/formats/random_run.h"

enum { SEEDS = 200, RANKS = 5 };

static void check_top_work(const kp_profile *profile, uint32_t most) {
  kp_sorted_rows all = kp_labels_by_cost(profile);
  kp_sorted_rows top = kp_costliest_work(profile, most);
  CHECK(all.rows && top.rows);
  uint32_t found = 0;
  for (uint32_t i = 0; i < all.count && found < most; i++) {
    if (kp_kind_is_work(kp_row_key(profile, KP_TABLE_LABELS, all.rows[i]).tag)) {
      CHECK(top.rows[found++] == all.rows[i]);
    }
  }
  CHECK(top.count == found);
  free(all.rows);
  free(top.rows);
}

/* Returns whether there was a choice to make. */
static bool check_worst_cause(const kp_profile *profile) {
  kp_causes all;
  kp_causes worst;
  CHECK(kp_find_causes(profile, &all) && kp_find_worst_cause(profile, &worst));
  CHECK(worst.count == (all.count > 0));
  CHECK(all.count == 0 || worst.items[0].node == all.items[0].node);
  free(all.items);
  free(worst.items);
  return all.count > 1;
}

int main(void) {
  int choices = 0;
  for (uint32_t seed = 0; seed < SEEDS; seed++) {
    kp_profile *all = kp_profile_new(&(kp_head){0});
    for (uint32_t rank = 0; rank < RANKS; rank++) {
      kp_profile *next = random_rank(seed, rank, RANKS);
      CHECK(kp_profile_merge(all, next));
      kp_profile_free(next);
    }
    check_top_work(all, 1 + seed % 5);
    choices += check_worst_cause(all);
    kp_profile_free(all);
  }
  CHECK(choices > SEEDS / 2);
  return 0;
}
