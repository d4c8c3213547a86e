/* kp_advise runs inside the application: whichever allocation fails, it says so and leaks none. */
#include "analysis/advice/advice.h"
#include "formats/model/cell.h"
#include "formats/model/derive.h"
#include "tests/support/check.h"
#include "tests/support/failing_malloc.h"

static void add_node(kp_profile *profile, const char *label, kp_kind kind, uint64_t seconds) {
  uint32_t node =
      kp_row_add(profile, KP_TABLE_NODES, (kp_key){KP_ROOT, kp_intern_text(profile, label), kind});
  kp_put(profile, KP_NODE_CALLS, node, 100);
  kp_put(profile, KP_NODE_TIME, node, seconds * 1000000000);
  kp_put(profile, KP_NODE_TIME, KP_ROOT, seconds * 1000000000);
}

int main(void) {
  kp_profile *profile = kp_profile_new(&(kp_head){.run_ranks = 1, .ranks = 1});
  CHECK(profile);
  kp_put(profile, KP_RUN_TIMING, 0, KP_TIMING_HOST);
  add_node(profile, "sync", KP_KIND_FENCE, 2);
  add_node(profile, "sort", KP_KIND_REGION, 5);
  CHECK(kp_profile_derive(profile));

  kp_tree tree;
  CHECK(kp_tree_build(&tree, profile));
  kp_findings findings;
  long failures = 0;
  for (allocations_left = 0; !kp_advise(profile, &tree, &findings); allocations_left = ++failures) {
    CHECK(findings.count == 0 && !findings.items);
  }
  CHECK(allocations_left == 0 && failures > 5);
  allocations_left = -1;
  CHECK(findings.count == 2);
  CHECK_TEXT(findings.items[0].subject, "sort");
  CHECK_TEXT(findings.items[1].subject, "sync");
  kp_findings_free(&findings);
  kp_tree_free(&tree);
  kp_profile_free(profile);
  return 0;
}
