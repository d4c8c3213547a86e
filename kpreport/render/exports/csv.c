/* The nodes, or a table that a module has described, as RFC 4180 has it. A figure that the input
 * lacks is an empty field. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/json_writer.h"
#include "formats/base/utf8.h"
#include "formats/model/cell.h"
#include "formats/model/tree.h"
#include "kpreport/base/memory.h"
#include "kpreport/render/exports/exports.h"
#include "kpreport/render/json/order.h"

static const char *const stat_parts[] = {"mean", "min", "max"};

/* Some spreadsheets skip blanks and quotes, and some take the full-width signs too. */
static bool starts_formula(const char *text) {
  uint32_t code = 0;
  text += strspn(text, " \"");
  kp_utf8_decode(text, strnlen(text, 4), &code);
  if (code > 0xff00 && code < 0xff5f) {
    code -= 0xfee0;
  }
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
      if (code == '"') {
        fputc('"', out);
      } else if (splits && starts_formula(text + 1)) {
        fputc('\'', out);
      }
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

static void put_titles(FILE *out, const kp_profile *profile, const kp_metric *metrics,
                       size_t count) {
  for (size_t i = 0; i < count; i++) {
    const kp_metric_info *info = kp_metric_of(profile, metrics[i]);
    const char *unit = kp_unit_scale(info->unit) ? "_s" : "";
    if (!kp_rule_has_stat(info->rule)) {
      fprintf(out, ",%s%s", info->name, unit);
      continue;
    }
    for (size_t part = 0; part < sizeof stat_parts / sizeof *stat_parts; part++) {
      fprintf(out, ",%s_%s%s", info->name, stat_parts[part], unit);
    }
  }
}

static void put_cells(FILE *out, const kp_profile *profile, const kp_metric *metrics, size_t count,
                      uint32_t row) {
  for (size_t i = 0; i < count; i++) {
    const kp_metric_info *info = kp_metric_of(profile, metrics[i]);
    int scale = kp_unit_scale(info->unit);
    if (info->rule == KP_RULE_TEXT) {
      fputc(',', out);
      put_text(out, kp_get_text(profile, metrics[i], row));
    } else if (!kp_rule_has_stat(info->rule)) {
      put_number(out, (double)kp_get(profile, metrics[i], row), scale);
    } else if (info->show & KP_SHOW_WITH_GPU && !profile->columns[metrics[i]]) {
      fputs(",,,", out);
    } else {
      kp_stat stat = kp_get_stat(profile, metrics[i], row);
      put_number(out, kp_stat_mean(&stat, profile->head.ranks), scale);
      put_number(out, kp_stat_min(&stat), scale);
      put_number(out, kp_stat_max(&stat), scale);
    }
  }
}

static void put_path(FILE *out, const kp_profile *profile, uint32_t node) {
  char *path = kp_allocated(kp_node_path_text(profile, node));
  put_text(out, path);
  free(path);
}

static void put_nodes(FILE *out, const kp_profile *profile, const kp_tree *tree) {
  static const kp_metric first[] = {KP_NODE_CALLS, KP_NODE_TIME,   KP_NODE_SELF,       KP_NODE_GPU,
                                    KP_NODE_BYTES, KP_NODE_ALLOCS, KP_NODE_ALLOC_BYTES};
  kp_metric described[KP_MAX_COLUMNS];
  uint32_t count = kp_described_metrics(&profile->schema, KP_TABLE_NODES, described);
  fputs("path,label,kind,depth", out);
  put_titles(out, profile, first, sizeof first / sizeof *first);
  fputs(",time_stddev_s,imbalance_pct,slowest_rank", out);
  put_titles(out, profile, described, count);
  fputs("\r\n", out);
  for (uint32_t position = 1; position < tree->count; position++) {
    uint32_t node = tree->order[position];
    kp_stat time = kp_get_stat(profile, KP_NODE_TIME, node);
    put_path(out, profile, node);
    fputc(',', out);
    put_text(out, kp_node_label(profile, node));
    fprintf(out, ",%s,%u", kp_kind_name(kp_node_kind(profile, node)), tree->nodes[node].depth);
    put_cells(out, profile, first, sizeof first / sizeof *first, node);
    put_number(out, kp_stat_stddev(&time, profile->head.ranks), 9);
    put_number(out, kp_stat_imbalance_pct(&time, profile->head.ranks), 0);
    put_number(out, time.unknown & KP_UNKNOWN_MAX_RANK ? NAN : (double)time.max_rank, 0);
    put_cells(out, profile, described, count, node);
    fputs("\r\n", out);
  }
}

static void put_key_part(FILE *out, const kp_profile *profile, const char *name, bool is_text,
                         uint32_t part) {
  if (name && is_text) {
    fputc(',', out);
    put_text(out, kp_text(profile, part));
  } else if (name) {
    put_number(out, part == KP_NONE ? NAN : (double)part, 0);
  }
}

/* The path is empty in a table that has no nodes. */
static void put_described(FILE *out, const kp_profile *profile, const kp_tree *tree,
                          kp_table table) {
  const kp_table_info *info = kp_table_of(profile, table);
  kp_metric metrics[KP_MAX_COLUMNS];
  uint32_t count = kp_described_metrics(&profile->schema, table, metrics);
  fputs("path", out);
  if (info->label) {
    fprintf(out, ",%s", info->label);
  }
  if (info->tag) {
    fprintf(out, ",%s", info->tag);
  }
  put_titles(out, profile, metrics, count);
  fputs("\r\n", out);
  uint32_t *rows = kp_report_order(profile, tree, table, KP_NO_METRIC);
  for (uint32_t i = 0; i < kp_row_count(profile, table); i++) {
    kp_key key = kp_row_key(profile, table, rows[i]);
    put_path(out, profile, key.node);
    put_key_part(out, profile, info->label, !info->label_is_number, key.label);
    put_key_part(out, profile, info->tag, info->tag_is_text, key.tag);
    put_cells(out, profile, metrics, count, rows[i]);
    fputs("\r\n", out);
  }
  free(rows);
}

void kp_write_csv(FILE *out, const kp_profile *profile, kp_table table) {
  kp_tree tree;
  kp_check_memory(kp_tree_build(&tree, profile));
  if (table == KP_TABLE_NODES) {
    put_nodes(out, profile, &tree);
  } else {
    put_described(out, profile, &tree, table);
  }
  kp_tree_free(&tree);
}
