#include "kpreport/read/report/read.h"
#include "formats/model/secrets.h"

#include <string.h>

#include "formats/model/derive.h"
#include "kpreport/read/report/reading.h"

enum {
  RUN,
  RANKS,
  NODES,
  KERNELS,
  SECTIONS,
  MEMORY,
  WARNINGS,
  DESCRIBED,
  PARTS = DESCRIBED + KP_MAX_TABLES
};

static bool read_kind(const kp_reading *in, const cJSON *item, uint32_t *kind) {
  const char *name = kp_required_text(item, "kind", in->error);
  *kind = name ? kp_kind_find(name, strlen(name)) : KP_NONE;
  return name && (*kind != KP_NONE ||
                  KP_FAIL(in->error, "\"%.40s\" is no kind of node that this kpmpi knows", name));
}

static bool read_peaks(kp_reading *in, const cJSON *item, uint32_t node) {
  const cJSON *peaks = kp_member(item, "peak_bytes");
  if (peaks && !cJSON_IsObject(peaks)) {
    return KP_FAIL(in->error, "a node's \"peak_bytes\" is not an object");
  }
  const cJSON *peak = NULL;
  cJSON_ArrayForEach(peak, peaks) {
    uint32_t row = 0;
    kp_key key = {node, 0, kp_intern_text(in->profile, peak->string)};
    if (!kp_read_row(in, KP_TABLE_NODE_SPACES, key, &row) ||
        !kp_read_stat(in, peak, 0, KP_NODE_SPACE_PEAK, row)) {
      return false;
    }
  }
  return true;
}

static bool add_new_row(kp_reading *in, kp_table table, kp_key key, uint32_t *row) {
  uint32_t known = kp_row_count(in->profile, table);
  return kp_read_row(in, table, key, row) &&
         (*row == known ||
          KP_FAIL(in->error, "\"%.200s\" is listed twice", kp_text(in->profile, key.label)));
}

static uint32_t add_node(const cJSON *item, uint32_t parent, void *context) {
  kp_reading *in = context;
  const cJSON *path = kp_member(item, "path");
  const cJSON *label = cJSON_GetArrayItem(path, cJSON_GetArraySize(path) - 1);
  if (!cJSON_IsString(label)) {
    kp_error_set(in->error, "a node's \"path\" is not a list of labels");
    return KP_NONE;
  }
  kp_key key = {parent, kp_intern_text(in->profile, label->valuestring), 0};
  uint32_t node = 0;
  bool ok = read_kind(in, item, &key.tag) && add_new_row(in, KP_TABLE_NODES, key, &node) &&
            kp_read_fields(in, item, KP_TABLE_NODES, node) && kp_read_call_times(in, item, node) &&
            read_peaks(in, item, node) && kp_read_site(in, item, KP_NODE_SITE, node);
  return ok ? node : KP_NONE;
}

static bool read_labelled(kp_reading *in, const cJSON *item, kp_table table) {
  const char *label = kp_required_text(item, "label", in->error);
  kp_key key = {0, label ? kp_intern_text(in->profile, label) : 0, 0};
  uint32_t row = 0;
  return label && (!kp_tables[table].tag_is_kind || read_kind(in, item, &key.tag)) &&
         add_new_row(in, table, key, &row) && kp_read_fields(in, item, table, row);
}

static bool read_kernel(const cJSON *item, void *in) {
  return read_labelled(in, item, KP_TABLE_LABELS);
}

static bool read_section(const cJSON *item, void *in) {
  return read_labelled(in, item, KP_TABLE_SECTIONS);
}

static bool read_warning(const cJSON *item, void *context) {
  kp_reading *in = context;
  bool in_parts = cJSON_IsString(kp_member(item, "text"));
  kp_key key = {in_parts ? kp_read_place(in, item) : KP_ROOT,
                kp_intern_text(in->profile, kp_member_text(item, in_parts ? "text" : "message")),
                kp_intern_text(in->profile, kp_member_text(item, "code"))};
  uint32_t row = 0;
  return kp_read_row(in, KP_TABLE_WARNINGS, key, &row) &&
         (!in_parts || kp_read_fields(in, item, KP_TABLE_WARNINGS, row));
}

static bool check_version(const cJSON *top, const kp_span parts[PARTS], kp_error *error) {
  const cJSON *version = kp_member(top, "version");
  if (!cJSON_IsNumber(version) || !(version->valuedouble >= 1)) {
    return KP_FAIL(error, "the report's \"version\" is missing, or is not a number from 1 up");
  }
  if (version->valuedouble > KP_REPORT_VERSION) {
    return KP_FAIL(error,
                   "it is a report in the newer format version %g, and this kpmpi reads up to %d: "
                   "upgrade kpmpi",
                   version->valuedouble, KP_REPORT_VERSION);
  }
  return (kp_span_starts(parts[RUN], '{') && kp_span_starts(parts[NODES], '[')) ||
         KP_FAIL(error, "the report lacks its \"run\" or its list of \"nodes\"");
}

static bool read_parts(kp_reading *in, const kp_span parts[PARTS]) {
  static const char *const keys[] = {"unfinished", NULL};
  kp_span unfinished;
  cJSON *run = kp_span_split(parts[RUN], keys, &unfinished, in->error);
  bool ok = run && kp_read_head(in, run, parts[RANKS]) &&
            kp_node_list_read(&in->nodes, parts[NODES]) &&
            kp_span_each(parts[KERNELS], read_kernel, in, in->error) &&
            kp_span_each(parts[SECTIONS], read_section, in, in->error) &&
            kp_span_each(parts[WARNINGS], read_warning, in, in->error) &&
            kp_read_memory(in, parts[MEMORY]) && kp_read_run(in, run, parts[RANKS], unfinished);
  cJSON_Delete(run);
  for (kp_table table = KP_TABLE_COUNT; ok && table < in->profile->schema.table_count; table++) {
    ok = kp_read_described_table(in, table, parts[DESCRIBED + table - KP_TABLE_COUNT]);
  }
  if (ok && kp_row_count(in->profile, KP_TABLE_LABELS) == 0) {
    kp_derive_labels(in->profile);
  }
  return ok;
}

bool kp_report_read(kp_profile *profile, kp_span text, kp_error *error) {
  const char *keys[PARTS] = {"run", "ranks", "nodes", "kernels", "sections", "memory", "warnings"};
  kp_span parts[PARTS];
  kp_reading in = {.profile = profile, .error = error};
  in.nodes =
      (kp_node_list){.parent_key = "parent", .add = add_node, .context = &in, .error = error};
  if (!kp_read_descriptions(&in, text)) {
    return false;
  }
  for (kp_table table = KP_TABLE_COUNT; table < profile->schema.table_count; table++) {
    keys[DESCRIBED + table - KP_TABLE_COUNT] = kp_table_of(profile, table)->name;
  }
  cJSON *top = kp_span_split(text, keys, parts, error);
  bool ok = top && check_version(top, parts, error) && read_parts(&in, parts);
  cJSON_Delete(top);
  kp_node_list_free(&in.nodes);
  kp_profile_mask_secrets(profile);
  return ok;
}
