/* Folded stacks, as flamegraph.pl reads them: "outer;inner nanoseconds", one a line. */
#include <inttypes.h>
#include <string.h>

#include "formats/model/label.h"
#include "kpreport/render/exports/exports.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* Readers trim lines, skip those that start with "# ", and take a number at the end of a stack for
 * the first count of a differential graph. */
static bool space_misleads(const char *label, const char *space) {
  return space == label || (space == label + 1 && *label == '#') ||
         space[1 + strspn(space + 1, "0123456789.")] == '\0';
}

static void put_frame(FILE *out, const char *label) {
  for (const char *at = label; *at;) {
    size_t plain = strcspn(at, "; ");
    kp_text_print(out, at, plain);
    at += plain;
    if (*at == ';') {
      fputs("\\x3b", out);
    } else if (*at == ' ') {
      fputs(space_misleads(label, at) ? NO_BREAK_SPACE : " ", out);
    }
    at += *at != '\0';
  }
}

void kp_write_folded(FILE *out, const kp_stacks *stacks) {
  for (uint32_t i = 0; i < stacks->tree.count && !ferror(out); i++) {
    uint32_t node = stacks->tree.order[i];
    uint64_t weight = kp_stack_weight(stacks, KP_NODE_SELF, node);
    if (weight == 0) {
      continue;
    }
    uint32_t frames[KP_MAX_PATH];
    uint32_t count = kp_stack_frames(stacks, node, frames);
    for (uint32_t depth = 0; depth < count; depth++) {
      fputs(depth ? ";" : "", out);
      put_frame(out, kp_frame_label(stacks->profile, frames[depth]));
    }
    fprintf(out, " %" PRIu64 "\n", weight);
  }
}
