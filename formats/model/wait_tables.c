#include "formats/model/wait_tables.h"

#include <stdlib.h>
#include <string.h>

#include "formats/model/cost.h"
#include "formats/model/keep_rows.h"

/* A file may give these names to tables with other keys, or to metrics with other cells. */
static kp_table find_table(const kp_schema *schema, const kp_table_info *wanted) {
  kp_table table = kp_table_find(schema, wanted->name);
  const kp_table_info *found = &schema->tables[table];
  bool fits = found->has_node == wanted->has_node &&
              found->label_is_number == wanted->label_is_number && !found->tag_is_text;
  return fits ? table : KP_NO_TABLE;
}

static kp_metric find_metric(const kp_schema *schema, kp_table table, const char *name,
                             kp_rule rule) {
  kp_metric metric = kp_metric_find(schema, table, name);
  return schema->metrics[metric].rule == rule ? metric : KP_NO_METRIC;
}

kp_wait_tables kp_wait_tables_of(const kp_schema *schema) {
  kp_wait_tables found = {
      .wait = find_metric(schema, KP_TABLE_NODES, KP_WAIT_METRIC, KP_RULE_TOTAL),
      .no_core = find_metric(schema, KP_TABLE_NODES, KP_NO_CORE_METRIC, KP_RULE_TOTAL),
      .unsplit = find_metric(schema, KP_TABLE_NODES, KP_UNSPLIT_METRIC, KP_RULE_TOTAL),
      .wait_error = find_metric(schema, KP_TABLE_NODES, KP_WAIT_ERROR_METRIC, KP_RULE_TOTAL),
      .mpi_setup = find_metric(schema, KP_TABLE_NODES, KP_MPI_SETUP_METRIC, KP_RULE_TOTAL)};
#define FIND_TABLE(member, its_name, ...)                                                          \
  found.member = find_table(schema, &(kp_table_info){.name = (its_name), __VA_ARGS__});
#define FIND_METRIC(member, table, name, unit, rule)                                               \
  found.member = find_metric(schema, found.table, name, KP_RULE_##rule);
  KP_WAIT_TABLES(FIND_TABLE)
  KP_WAIT_METRICS(FIND_METRIC)
#define IS_FOUND(member, ...) found.member != KP_NO_METRIC &&
  found.is_whole = KP_WAIT_METRICS(IS_FOUND) true;
  return found;
}

bool kp_wait_figure_shows_zero(const kp_profile *profile, const kp_metric_info *info,
                               uint32_t row) {
  if (info->table == KP_TABLE_NODES) {
    return kp_node_kind(profile, row) == KP_KIND_MPI && strcmp(info->name, KP_WAIT_METRIC) == 0;
  }
  return info->table >= KP_TABLE_COUNT &&
         strcmp(kp_table_of(profile, info->table)->name, "peers") == 0;
}

/* From the top, a late cell has 16 bits of earliness, 24 of the rank and 24 of the time. The two
 * times are floating-point numbers whose exponent has 6 bits. */
enum { EARLINESS_DIGITS = 10, RANK_BITS = 24, TIME_BITS = 24, TIME_DIGITS = 18 };

static uint64_t round_down(uint64_t value, unsigned digits) {
  unsigned length = 64 - (unsigned)__builtin_clzll(value | 1);
  unsigned shift = length > digits ? length - digits : 0;
  return (uint64_t)shift << digits | value >> shift;
}

uint64_t kp_late_cell(uint64_t earliness, uint32_t rank, uint64_t time) {
  uint64_t order = round_down(earliness, EARLINESS_DIGITS) + 1;
  return (order << RANK_BITS | rank) << TIME_BITS | round_down(time, TIME_DIGITS);
}

uint64_t kp_late_cell_by_lateness(uint64_t lateness, uint32_t rank, uint64_t time) {
  uint64_t order = UINT16_MAX - round_down(lateness, EARLINESS_DIGITS);
  return (order << RANK_BITS | rank) << TIME_BITS | round_down(time, TIME_DIGITS);
}

uint32_t kp_late_rank(uint64_t cell) { return cell >> TIME_BITS & ((1U << RANK_BITS) - 1); }

uint64_t kp_late_time(uint64_t cell) {
  return (cell & ((1U << TIME_DIGITS) - 1)) << (cell >> TIME_DIGITS & 63);
}

/* Returns a mark for each row, or NULL if the table cannot be trimmed. */
static bool *new_marks(kp_profile *profile, kp_table table) {
  KP_EACH_METRIC (metric, profile, table) {
    if (kp_cell_size(profile, metric) != sizeof(uint64_t)) {
      return NULL;
    }
  }
  bool *marks = calloc(kp_row_count(profile, table) + 1, sizeof *marks);
  profile->failed |= !marks;
  return marks;
}

typedef struct {
  uint64_t weight;
  kp_key key;
  uint32_t row;
} weighed_row;

static int heaviest_first(const void *left, const void *right) {
  const weighed_row *a = left;
  const weighed_row *b = right;
  KP_ORDER_BY(b->weight, a->weight)
  KP_ORDER_BY(a->key.tag, b->key.tag)
  return (a->key.label > b->key.label) - (a->key.label < b->key.label);
}

/* The caller frees the list. NULL when out of memory. */
static weighed_row *rows_by_weight(kp_profile *profile, kp_table table, kp_metric weight) {
  uint32_t count = kp_row_count(profile, table);
  weighed_row *rows = calloc(count + 1, sizeof *rows);
  profile->failed |= !rows;
  for (uint32_t row = 0; rows && row < count; row++) {
    rows[row] = (weighed_row){kp_get(profile, weight, row), kp_row_key(profile, table, row), row};
  }
  if (rows) {
    qsort(rows, count, sizeof *rows, heaviest_first);
  }
  return rows;
}

static void trim_peers(kp_profile *profile, const kp_wait_tables *tables) {
  uint32_t rest = kp_row_add(profile, tables->peers, (kp_key){KP_ROOT, KP_NONE, KP_NONE});
  weighed_row *rows = rows_by_weight(profile, tables->peers, tables->peer_bytes);
  bool *kept = new_marks(profile, tables->peers);
  if (rest != KP_NONE && rows && kept) {
    uint32_t named = 0;
    for (uint32_t i = 0; i < kp_row_count(profile, tables->peers); i++) {
      uint32_t row = rows[i].row;
      kept[row] = row == rest || named++ < KP_MAX_MERGED_PEERS;
      KP_EACH_METRIC (metric, profile, tables->peers) {
        kp_put(profile, metric, rest, kept[row] ? 0 : kp_get(profile, metric, row));
      }
    }
    kp_keep_rows(profile, tables->peers, kept);
  }
  free(rows);
  free(kept);
}

static void drop_rows_without_meeting(kp_profile *profile, const kp_wait_tables *tables,
                                      kp_table table) {
  bool *kept = new_marks(profile, table);
  if (kept) {
    for (uint32_t row = 0; row < kp_row_count(profile, table); row++) {
      kp_key meeting = {.tag = kp_row_key(profile, table, row).tag};
      kept[row] = kp_row_find(profile, tables->meetings, meeting) != KP_NONE;
    }
    kp_keep_rows(profile, table, kept);
  }
  free(kept);
}

/* A meeting that is dropped may come again with later ranks. Its least priority is then wrong, but
 * it lacks ranks, and so is not used. */
static void trim_meetings(kp_profile *profile, const kp_wait_tables *tables) {
  weighed_row *rows = rows_by_weight(profile, tables->meetings, tables->priority);
  bool *kept = new_marks(profile, tables->meetings);
  if (rows && kept) {
    uint32_t seen[KP_MEETING_KINDS] = {0};
    for (uint32_t i = 0; i < kp_row_count(profile, tables->meetings); i++) {
      kp_meeting_kind kind = kp_meeting_kind_of(rows[i].key.tag);
      kept[rows[i].row] = seen[kind] < KP_MAX_MERGED_MEETINGS;
      if (seen[kind]++ == KP_MAX_MERGED_MEETINGS) {
        uint32_t row = kp_row_add(profile, tables->thresholds, (kp_key){.tag = kind});
        kp_put(profile, tables->threshold, row, rows[i].weight);
      }
    }
    kp_keep_rows(profile, tables->meetings, kept);
    drop_rows_without_meeting(profile, tables, tables->calls);
    drop_rows_without_meeting(profile, tables, tables->work);
    drop_rows_without_meeting(profile, tables, tables->stacks);
  }
  free(rows);
  free(kept);
}

static bool has_too_many_meetings(const kp_profile *profile, kp_table meetings, uint32_t limit) {
  uint32_t seen[KP_MEETING_KINDS] = {0};
  for (uint32_t row = 0; row < kp_row_count(profile, meetings); row++) {
    if (++seen[kp_meeting_kind_of(kp_row_key(profile, meetings, row).tag)] > limit) {
      return true;
    }
  }
  return false;
}

void kp_trim_wait_tables(kp_profile *profile, bool more_may_come) {
  if (profile->failed || kp_table_find(&profile->schema, "peers") == KP_NO_TABLE) {
    return;
  }
  kp_wait_tables tables = kp_wait_tables_of(&profile->schema);
  if (!tables.is_whole) {
    return;
  }
  uint32_t quarters = more_may_come ? 5 : 4;
  uint32_t pairs = kp_row_count(profile, tables.peers);
  pairs -= kp_row_find(profile, tables.peers, (kp_key){KP_ROOT, KP_NONE, KP_NONE}) != KP_NONE;
  if (pairs > KP_MAX_MERGED_PEERS / 4 * quarters) {
    trim_peers(profile, &tables);
  }
  if (has_too_many_meetings(profile, tables.meetings, KP_MAX_MERGED_MEETINGS / 4 * quarters)) {
    trim_meetings(profile, &tables);
  }
}
