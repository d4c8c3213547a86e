/* Labels often hold a line number, which changes whenever lines are added above the kernel. Labels
 * that differ only in their numbers are matched in the order of those numbers, and the base runs
 * take the labels of the new ones. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/memory.h"
#include "kpreport/query/compare/steps.h"

typedef struct {
  const char *text;
  char *shape; /* the text with each number replaced by one 0 */
  uint32_t id;
  uint8_t sides;
} numbered_label;

static char *shape_of(const char *text) {
  char *shape = kp_xstrdup(text);
  char *end = shape;
  for (const char *at = text; *at; at++) {
    if (!isdigit((unsigned char)*at)) {
      *end++ = *at;
    } else if (!isdigit((unsigned char)at[1])) {
      *end++ = '0';
    }
  }
  *end = '\0';
  return shape;
}

static int by_shape_and_number(const void *left, const void *right) {
  const numbered_label *a = left;
  const numbered_label *b = right;
  int order = strcmp(a->shape, b->shape);
  return order ? order : strverscmp(a->text, b->text);
}

/* The labels that hold a number, sorted. The caller frees the list and each shape. */
static numbered_label *list_labels(const kp_comparison *comparison, size_t *count) {
  const kp_profile *paths = comparison->index.paths;
  const size_t *runs = comparison->run_counts;
  uint8_t *sides = kp_xcalloc(paths->strings.count, sizeof *sides);
  for (size_t run = 0; run < runs[KP_BASE] + runs[KP_NEW]; run++) {
    for (uint32_t row = 1; row < comparison->runs[run].count; row++) {
      kp_key key = kp_row_key(paths, KP_TABLE_NODES, comparison->runs[run].nodes[row]);
      if (key.tag != KP_KIND_SPACE) {
        sides[key.label] |= run < runs[KP_BASE] ? KP_IN_BASE : KP_IN_NEW;
      }
    }
  }
  numbered_label *labels = kp_xcalloc(paths->strings.count, sizeof *labels);
  for (uint32_t id = 0; id < paths->strings.count; id++) {
    const char *text = kp_text(paths, id);
    if (sides[id] && strpbrk(text, "0123456789")) {
      labels[(*count)++] = (numbered_label){text, shape_of(text), id, sides[id]};
    }
  }
  free(sides);
  qsort(labels, *count, sizeof *labels, by_shape_and_number);
  return labels;
}

static bool is_on_side(const numbered_label *label, uint8_t side, bool with_shared) {
  return label->sides == side || (with_shared && label->sides == KP_IN_BOTH);
}

/* Pairs the labels of one shape in their order, if the two sides have equally many. Those that both
 * sides have take part only `with_shared`. */
static void pair_in_order(const numbered_label *labels, size_t count, bool with_shared,
                          uint32_t *new_labels) {
  long surplus = 0;
  for (size_t i = 0; i < count; i++) {
    surplus += (labels[i].sides == KP_IN_NEW) - (labels[i].sides == KP_IN_BASE);
  }
  if (surplus != 0) {
    return;
  }
  const numbered_label *partner = labels;
  for (size_t i = 0; i < count; i++) {
    if (is_on_side(&labels[i], KP_IN_BASE, with_shared)) {
      while (!is_on_side(partner, KP_IN_NEW, with_shared)) {
        partner++;
      }
      new_labels[labels[i].id] = partner++->id;
    }
  }
}

/* By label of the path index: the label that the new runs have for it, or 0. A kernel can move onto
 * the line that another one had, so a source location that both sides have may still be paired with
 * another. Any other number that both have, such as a size or a level, means the same on both. */
static uint32_t *find_new_labels(const kp_comparison *comparison) {
  regex_t location;
  kp_check_memory(regcomp(&location,
                          "(\\.([ch](c|h|u|uh|pp|xx)?|f0?|[it]pp|inl)|\\<line)[:(@#_ -]+0",
                          REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0);
  size_t count = 0;
  numbered_label *labels = list_labels(comparison, &count);
  uint32_t *new_labels = kp_xcalloc(comparison->index.paths->strings.count, sizeof *new_labels);
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && strcmp(labels[end].shape, labels[first].shape) == 0) {
      end++;
    }
    bool is_location = regexec(&location, labels[first].shape, 0, NULL, 0) == 0;
    pair_in_order(labels + first, end - first, is_location, new_labels);
  }
  for (size_t i = 0; i < count; i++) {
    free(labels[i].shape);
  }
  free(labels);
  regfree(&location);
  return new_labels;
}

void kp_match_shifted_labels(kp_comparison *comparison) {
  kp_path_index *index = &comparison->index;
  uint32_t *new_labels = find_new_labels(comparison);
  uint32_t count = kp_path_count(index);
  uint32_t *new_nodes = kp_xcalloc(count, sizeof *new_nodes);
  bool noted = false;
  for (size_t run = 0; run < comparison->run_counts[KP_BASE]; run++) {
    uint32_t *nodes = comparison->runs[run].nodes;
    for (uint32_t row = 1; row < comparison->runs[run].count; row++) {
      kp_key key = kp_row_key(index->paths, KP_TABLE_NODES, nodes[row]);
      uint32_t label = new_labels[key.label] ? new_labels[key.label] : key.label;
      if (label != key.label && !noted) {
        kp_add_note(index,
                    "Labels that differ only in their numbers were matched, such as %.100s, which "
                    "is now %.100s.",
                    kp_text(index->paths, key.label), kp_text(index->paths, label));
        noted = true;
      }
      kp_key new_key = {new_nodes[key.node], label, key.tag};
      new_nodes[nodes[row]] = kp_same_key(key, new_key)
                                  ? nodes[row]
                                  : kp_row_add(index->paths, KP_TABLE_NODES, new_key);
      kp_check_memory(!index->paths->failed);
      nodes[row] = new_nodes[nodes[row]];
    }
  }
  free(new_nodes);
  free(new_labels);
}
