/* One row a node, as RFC 4180 has it. A figure that the input lacks is an empty field. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/json_writer.h"
#include "formats/base/utf8.h"
#include "formats/model/cell.h"
#include "formats/model/tree.h"
#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/export.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/commands/cli/selection.h"

static const struct {
  const char *name;
  const char *unit;
  kp_metric metric;
} stats[] = {{"calls", "", KP_NODE_CALLS},
             {"time", "_s", KP_NODE_TIME},
             {"self", "_s", KP_NODE_SELF},
             {"gpu", "_s", KP_NODE_GPU},
             {"bytes", "", KP_NODE_BYTES},
             {"allocs", "", KP_NODE_ALLOCS},
             {"alloc_bytes", "", KP_NODE_ALLOC_BYTES}};
enum { STAT_COUNT = sizeof stats / sizeof *stats };

/* Some spreadsheets skip blanks and quotes, and some take the full-width signs too. */
static bool starts_formula(const char *text) {
  uint32_t code = 0;
  text += strspn(text, " \"");
  kp_utf8_decode(text, strnlen(text, 4), &code);
  code -= code > 0xff00 && code < 0xff5f ? 0xfee0 : 0;
  return code > 0 && code < 0x80 && strchr("=+-@", (int)code);
}

/* An apostrophe makes a cell text. It also goes where a spreadsheet that splits at semicolons or
 * tabs, and so misreads the quotes, would start one. */
static void put_text(FILE *out, const char *text) {
  fputs(starts_formula(text) || strspn(text, "\t\r\n") ? "\"'" : "\"", out);
  for (size_t left = strlen(text), size = 0; left > 0; text += size, left -= size) {
    uint32_t code = 0;
    size = kp_utf8_decode(text, left, &code);
    bool splits = strchr(";\t\r\n", *text);
    if (size == 0 || (kp_utf8_is_control(code) && !splits)) {
      fprintf(out, "\\x%02x", (unsigned char)*text);
      size = 1;
    } else {
      fwrite_unlocked(text, 1, size, out);
      fputs(code == '"' ? "\"" : splits && starts_formula(text + 1) ? "'" : "", out);
    }
  }
  fputc('"', out);
}

static void put_number(FILE *out, double value, int scale) {
  fputc(',', out);
  if (isfinite(value)) {
    kp_json_scaled(&(kp_json){.out = out}, NULL, value, scale);
  }
}

static bool put_row(FILE *out, const kp_profile *profile, const kp_tree *tree, uint32_t node) {
  char *path = kp_node_path_text(profile, node);
  if (!path) {
    return false;
  }
  uint32_t ranks = profile->head.ranks;
  kp_stat time = kp_get_stat(profile, KP_NODE_TIME, node);
  put_text(out, path);
  fputc(',', out);
  put_text(out, kp_node_label(profile, node));
  fprintf(out, ",%s,%u", kp_kind_name(kp_node_kind(profile, node)), tree->nodes[node].depth);
  for (size_t i = 0; i < STAT_COUNT; i++) {
    kp_stat stat = kp_get_stat(profile, stats[i].metric, node);
    int scale = stats[i].unit[0] ? 9 : 0;
    stat.unknown |=
        stats[i].metric == KP_NODE_GPU && !profile->columns[KP_NODE_GPU] ? KP_UNKNOWN_ALL : 0;
    put_number(out, kp_stat_mean(&stat, ranks), scale);
    put_number(out, kp_stat_min(&stat), scale);
    put_number(out, kp_stat_max(&stat), scale);
  }
  put_number(out, kp_stat_stddev(&time, ranks), 9);
  put_number(out, kp_stat_imbalance_pct(&time, ranks), 0);
  put_number(out, time.unknown & KP_UNKNOWN_MAX_RANK ? NAN : (double)time.max_rank, 0);
  fputs("\r\n", out);
  free(path);
  return true;
}

static bool put_table(FILE *out, const kp_profile *profile) {
  kp_tree tree;
  if (!kp_tree_build(&tree, profile)) {
    return false;
  }
  fputs("path,label,kind,depth", out);
  for (size_t i = 0; i < STAT_COUNT; i++) {
    for (const char *const *part = (const char *const[]){"mean", "min", "max", NULL}; *part;
         part++) {
      fprintf(out, ",%s_%s%s", stats[i].name, *part, stats[i].unit);
    }
  }
  fputs(",time_stddev_s,imbalance_pct,slowest_rank\r\n", out);
  bool ok = true;
  for (uint32_t at = 1; ok && at < tree.count; at++) {
    ok = put_row(out, profile, &tree, tree.order[at]);
  }
  kp_tree_free(&tree);
  return ok;
}

static int run(const kp_args *args) {
  kp_profile *profile = kp_load_selected(args);
  FILE *out = profile ? kp_output(args) : NULL;
  int status = !out                      ? KP_EXIT_ERROR
               : put_table(out, profile) ? KP_EXIT_OK
                                         : kp_complain("out of memory");
  kp_profile_free(profile);
  return status;
}

const kp_export kp_export_csv = {
    "csv", "A row for each node, for spreadsheets; no label can run as a formula.", run};
