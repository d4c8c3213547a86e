/* The next step for a GPU kernel: the command that runs Nsight Compute on it alone. */
#include <stdlib.h>
#include <string.h>

#include "formats/advice.h"
#include "formats/cost.h"
#include "formats/shell.h"

/* Device work in brackets is a copy or a memset, and Nsight cannot select a range with no name. */
static bool can_be_selected(const kp_profile *profile, uint32_t node) {
  kp_kind kind = kp_node_kind(profile, node);
  const char *label = kp_node_label(profile, node);
  return label[0] && (kp_kind_is_kernel(kind) || (kind == KP_KIND_DEVICE && label[0] != '['));
}

uint32_t kp_costliest_gpu_kernel(const kp_profile *profile) {
  uint32_t best = KP_NONE;
  kp_u128 best_total = 0;
  kp_u128 best_own = 0;
  for (uint32_t node = 1; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    kp_u128 own = kp_gpu_stat(profile, KP_NODE_GPU, node).sum;
    if (own == 0 || !can_be_selected(profile, node)) {
      continue;
    }
    kp_key key = kp_row_key(profile, KP_TABLE_NODES, node);
    uint32_t row = kp_row_find(profile, KP_TABLE_LABELS, (kp_key){0, key.label, key.tag});
    kp_u128 total = row == KP_NONE ? own : kp_gpu_stat(profile, KP_LABEL_GPU, row).sum;
    if (best == KP_NONE || (total != best_total ? total > best_total
                            : own != best_own   ? own > best_own
                                                : kp_compare_paths(profile, node, best) < 0)) {
      best = node;
      best_total = total;
      best_own = own;
    }
  }
  return best;
}

/* A closing slash selects a push/pop range. Nsight's own signs are escaped with a backslash. */
static void write_range(char *out, const char *label) {
  for (; *label; label++) {
    if (strchr("@,[]/*+\\", *label)) {
      *out++ = '\\';
    }
    *out++ = *label;
  }
  memcpy(out, "/", 2);
}

/* Nsight matches a function's bare name: "f" for "void a::f<int>(float*)". */
static void write_function(char *out, const char *label) {
  char *end = out;
  int depth = 0;
  for (; *label; label++) {
    depth += *label == '<' || *label == '(';
    if (depth == 0) {
      end = *label == ':' || *label == ' ' ? out : mempcpy(end, label, 1);
    }
    depth -= *label == '>' || *label == ')';
  }
  *end = '\0';
}

char *kp_nsight_command(const kp_profile *profile, uint32_t node) {
  const char *label = kp_node_label(profile, node);
  char *selector = malloc(2 * strlen(label) + 2);
  char *command = NULL;
  size_t size;
  FILE *out = selector ? open_memstream(&command, &size) : NULL;
  if (!out) {
    free(selector);
    return NULL;
  }
  if (kp_node_kind(profile, node) == KP_KIND_DEVICE) {
    write_function(selector, label);
    fputs("ncu --kernel-name ", out);
  } else {
    write_range(selector, label);
    /* CUPTI serves one tool at a time. */
    fputs("KPMPI_NVTX=1 KPMPI_GPU=off kpreport run -- ncu --nvtx --nvtx-include ", out);
  }
  kp_print_shell_word(out, selector);
  fputs(" --launch-count 3 --set full -o kernel ", out);
  if (profile->head.run_ranks > 1) {
    fprintf(out, "--target-processes all mpirun -np %u ", profile->head.run_ranks);
  }
  const char *program = kp_get_text(profile, KP_RUN_COMMAND, 0);
  fputs(program[0] ? program : "PROGRAM", out);
  free(selector);
  bool failed = ferror(out);
  if (fclose(out) != 0 || failed) {
    free(command);
    return NULL;
  }
  return command;
}
