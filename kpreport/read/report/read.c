#include "kpreport/read/report/read.h"

#include "formats/model/derive.h"
#include "formats/model/secrets.h"
#include "kpreport/read/report/reading.h"

enum {
  RUN,
  RANKS,
  NODES,
  KERNELS,
  SECTIONS,
  MEMORY,
  WARNINGS,
  FRAMES,
  DESCRIBED,
  PARTS = DESCRIBED + KP_MAX_TABLES
};

static bool read_warning(const cJSON *item, void *context) {
  kp_reading *in = context;
  bool in_parts = cJSON_IsString(kp_member(item, "text"));
  kp_key key = {in_parts ? kp_read_place(in, item) : KP_ROOT,
                kp_intern_text(in->profile, kp_member_text(item, in_parts ? "text" : "message")),
                kp_intern_text(in->profile, kp_member_text(item, "code"))};
  uint32_t row = kp_read_row(in, KP_TABLE_WARNINGS, key);
  return row != KP_NONE && (!in_parts || kp_read_fields(in, item, KP_TABLE_WARNINGS, row));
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
  if (!kp_span_starts(parts[RUN], '{') || !kp_span_starts(parts[NODES], '[')) {
    return KP_FAIL(error, "the report lacks its \"run\" or its list of \"nodes\"");
  }
  return true;
}

static bool read_parts(kp_reading *in, const kp_span parts[PARTS]) {
  static const char *const keys[] = {"unfinished", NULL};
  kp_span unfinished;
  cJSON *run = kp_span_split(parts[RUN], keys, &unfinished, in->error);
  bool ok = run && kp_read_head(in, run, parts[RANKS]) &&
            kp_node_list_read(&in->nodes, parts[NODES]) &&
            kp_read_table(in, KP_TABLE_LABELS, parts[KERNELS]) &&
            kp_read_table(in, KP_TABLE_SECTIONS, parts[SECTIONS]) &&
            kp_span_each(parts[WARNINGS], read_warning, in, in->error) &&
            kp_span_each(parts[FRAMES], kp_read_frame, in, in->error) &&
            kp_read_memory(in, parts[MEMORY]) && kp_read_run(in, run, parts[RANKS], unfinished);
  cJSON_Delete(run);
  for (kp_table table = KP_TABLE_COUNT; ok && table < in->profile->schema.table_count; table++) {
    ok = kp_read_table(in, table, parts[DESCRIBED + table - KP_TABLE_COUNT]);
  }
  if (ok && kp_row_count(in->profile, KP_TABLE_LABELS) == 0) {
    kp_derive_labels(in->profile);
  }
  return ok;
}

bool kp_report_read(kp_profile *profile, kp_span text, kp_error *error) {
  const char *keys[PARTS] = {"run",      "ranks",  "nodes",    "kernels",
                             "sections", "memory", "warnings", "frames"};
  kp_span parts[PARTS];
  kp_reading in = {.profile = profile, .error = error};
  in.nodes =
      (kp_node_list){.parent_key = "parent", .add = kp_read_node, .context = &in, .error = error};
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
