/* Decides which profiles make up one run.
 *
 * An id alone does not settle it: RUN_ID and launchers repeat ids, runs get copied, and node-local
 * folders split one run. So the profiles of one id and size are first parted into groups, one for
 * the rank files of each folder and one for each whole merged file, and those are then joined. */
#include <stdlib.h>
#include <string.h>

#include "formats/model/cost.h"
#include "kpreport/base/memory.h"
#include "kpreport/load/run.h"

typedef struct {
  const kp_source *sources; /* by rising rank */
  size_t count;
  size_t leader; /* the group that stands for its run */
  uint64_t started;
  bool complete;
  bool named;
} group;

static bool is_merged_file(const kp_source *source) {
  return source->merged || source->origin.rank == KP_ALL_RANKS;
}

static bool is_whole(const kp_source *source) {
  return is_merged_file(source) && source->ranks == source->run_ranks;
}

/* Sources of one family may belong to one run: they have the same format, size and id. */
static int compare_families(const kp_source *a, const kp_source *b) {
  KP_ORDER_BY(a->file->format, b->file->format)
  KP_ORDER_BY(a->run_ranks, b->run_ranks)
  KP_ORDER_BY(a->file->is_one_rank, b->file->is_one_rank)
  if (a->file->is_one_rank) {
    KP_ORDER_BY(a->file->folder, b->file->folder)
  } else if (a->file->format != KP_FORMAT_KPT) {
    KP_ORDER_BY(a->file, b->file)
  }
  return a->run_id == b->run_id ? 0 : strcmp(a->run_id, b->run_id);
}

static int compare_groups(const kp_source *a, const kp_source *b) {
  KP_ORDER_BY(compare_families(a, b), 0)
  KP_ORDER_BY(is_whole(a), is_whole(b))
  KP_ORDER_BY(a->file->folder, b->file->folder)
  if (is_whole(a)) {
    KP_ORDER_BY(a->started, b->started)
  }
  return 0;
}

/* Rank files by rank, then merged files by falling size; of equals, the one to use comes first. */
static int compare_within_run(const kp_source *a, const kp_source *b) {
  KP_ORDER_BY(is_merged_file(a), is_merged_file(b))
  if (is_merged_file(a)) {
    KP_ORDER_BY(b->committed, a->committed)
    KP_ORDER_BY(b->ranks, a->ranks)
  }
  KP_ORDER_BY(a->first_rank, b->first_rank)
  KP_ORDER_BY(b->committed, a->committed)
  KP_ORDER_BY(b->origin.sequence, a->origin.sequence)
  KP_ORDER_BY(a->file, b->file)
  KP_ORDER_BY(a->begin, b->begin)
  return 0;
}

static int compare_sources(const void *a, const void *b) {
  int order = compare_groups(a, b);
  return order ? order : compare_within_run(a, b);
}

static int compare_members(const void *a, const void *b) {
  return compare_within_run(*(const kp_source *const *)a, *(const kp_source *const *)b);
}

static group group_at(const kp_source *first, const kp_source *end, size_t index) {
  group made = {.sources = first, .leader = index, .started = first->started, .named = true};
  uint32_t ranks = 0;
  for (const kp_source *at = first; at < end && compare_groups(first, at) == 0; at++) {
    if (at == first || at->first_rank != at[-1].first_rank) {
      ranks += at->ranks;
    }
    if (at->started < made.started) {
      made.started = at->started;
    }
    made.named &= at->file->named;
    made.count++;
  }
  made.complete = ranks >= first->run_ranks;
  return made;
}

static bool share_a_rank(const group *a, const group *b) {
  for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
    uint32_t left = a->sources[i].first_rank;
    uint32_t right = b->sources[j].first_rank;
    if (left == right) {
      return true;
    }
    i += left < right;
    j += left > right;
  }
  return false;
}

static bool belong_together(const group *a, const group *b) {
  bool a_whole = is_whole(a->sources);
  bool b_whole = is_whole(b->sources);
  bool both_complete = a->complete && b->complete;
  if (a_whole && b_whole) {
    return (a->named || b->named) && a->sources->digest == b->sources->digest;
  }
  if (a->sources->file->folder == b->sources->file->folder || a->named || b->named) {
    return !both_complete || a->started == b->started;
  }
  return !a_whole && !b_whole && !share_a_rank(a, b);
}

/* A group joins the run of an earlier one. Within a folder that needs no more; across folders it
 * has to fit each group that is in the run by then, merged files apart. */
static size_t find_leader(const group *groups, size_t index) {
  const group *joining = &groups[index];
  for (size_t i = 0; is_whole(joining->sources) && i < index; i++) {
    if (groups[i].sources->file->folder == joining->sources->file->folder &&
        belong_together(&groups[i], joining)) {
      return groups[i].leader;
    }
  }
  for (size_t leader = 0; leader < index; leader++) {
    bool fits = groups[leader].leader == leader;
    for (size_t i = leader; fits && i < index; i++) {
      fits = groups[i].leader != leader || (i > leader && is_whole(groups[i].sources)) ||
             belong_together(&groups[i], joining);
    }
    if (fits) {
      return leader;
    }
  }
  return index;
}

/* Copies of a profile, and one writer's earlier or damaged snapshots, give way without a word. */
static bool gives_way(const kp_source *source, const kp_source *used) {
  return source->origin.writer == used->origin.writer &&
         (!source->committed || source->origin.sequence != used->origin.sequence ||
          source->digest == used->digest);
}

static void keep_one_source_per_rank(kp_run *run) {
  size_t kept = 0;
  for (size_t i = 0; i < run->count; i++) {
    const kp_source *source = run->sources[i];
    const kp_source *used = kept ? run->sources[kept - 1] : NULL;
    if (!used || is_merged_file(source) || source->first_rank != used->first_rank) {
      run->sources[kept++] = source;
      run->rank_count += !is_merged_file(source);
    } else if (!run->conflict && !gives_way(source, used)) {
      run->conflict =
          kp_xasprintf("%s and %s hold two different profiles of rank %u of run %s: give the "
                       "files of one run only, and set KPMPI_RUN_ID to keep runs apart",
                       used->file->path, source->file->path, source->first_rank, source->run_id);
    }
  }
  run->count = kept;
}

/* Its one file, or else the folder of its first. */
static char *name_run(const kp_run *run) {
  const kp_input_file *first = run->sources[0]->file;
  const char *slash = strrchr(first->path, '/');
  bool usual = slash && (strcmp(slash, "/merged.kpt") == 0 || strncmp(slash, "/rank", 5) == 0);
  bool one_file = first == run->sources[run->count - 1]->file;
  if (one_file && (first->named || !usual || run->format != KP_FORMAT_KPT)) {
    return kp_xstrdup(first->path);
  }
  if (!slash) {
    return kp_xstrdup(".");
  }
  return kp_xstrndup(first->path, slash == first->path ? 1 : (size_t)(slash - first->path));
}

static void add_run(kp_run_list *list, const group *groups, size_t count, size_t leader) {
  kp_run *run = kp_xcalloc(1, sizeof *run);
  list->runs = kp_xgrow(list->runs, list->count, sizeof(kp_run *));
  list->runs[list->count++] = run;
  run->silent = list->catalog->silent;
  run->format = groups[leader].sources->file->format;
  run->run_ranks = groups[leader].sources->run_ranks;
  for (size_t i = leader; i < count; i++) {
    for (size_t j = 0; groups[i].leader == leader && j < groups[i].count; j++) {
      const kp_source *source = &groups[i].sources[j];
      run->started = kp_combine(KP_RULE_MIN, run->started, source->started);
      run->sources = kp_xgrow(run->sources, run->count, sizeof(const kp_source *));
      run->sources[run->count++] = source;
    }
  }
  qsort(run->sources, run->count, sizeof(const kp_source *), compare_members);
  keep_one_source_per_rank(run);
  run->name = name_run(run);
}

static int compare_runs(const void *left, const void *right) {
  const kp_run *a = *(kp_run *const *)left;
  const kp_run *b = *(kp_run *const *)right;
  KP_ORDER_BY(a->started, b->started)
  KP_ORDER_BY(strverscmp(a->name, b->name), 0)
  return compare_families(a->sources[0], b->sources[0]);
}

/* Adds the runs among the sources of one id and size, and returns the source after them. */
static const kp_source *add_family(kp_run_list *list, const kp_source *first,
                                   const kp_source *end) {
  group *groups = NULL;
  size_t count = 0;
  const kp_source *at = first;
  for (; at < end && compare_families(first, at) == 0; count++) {
    groups = kp_xgrow(groups, count, sizeof *groups);
    groups[count] = group_at(at, end, count);
    groups[count].leader = find_leader(groups, count);
    at += groups[count].count;
  }
  for (size_t i = 0; i < count; i++) {
    if (groups[i].leader == i) {
      add_run(list, groups, count, i);
    }
  }
  free(groups);
  return at;
}

static int compare_by_name(const void *left, const void *right) {
  const kp_source *a = left;
  const kp_source *b = right;
  KP_ORDER_BY(compare_families(a, b), 0)
  KP_ORDER_BY(a->file->stated_rank, b->file->stated_rank)
  return strverscmp(a->file->path, b->file->path);
}

/* Documents of one rank each are numbered within their folder, by the rank that they state, and
 * then by name. */
static void number_rank_documents(kp_source *sources, size_t count) {
  qsort(sources, count, sizeof *sources, compare_by_name);
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && compare_families(&sources[first], &sources[end]) == 0) {
      end++;
    }
    for (size_t i = first; i < end && sources[i].file->is_one_rank; i++) {
      sources[i].first_rank = (uint32_t)(i - first);
      sources[i].run_ranks = (uint32_t)(end - first);
    }
  }
}

void kp_group_runs(kp_catalog *catalog, kp_run_list *list) {
  if (catalog->source_count == 0) {
    return;
  }
  number_rank_documents(catalog->sources, catalog->source_count);
  qsort(catalog->sources, catalog->source_count, sizeof *catalog->sources, compare_sources);
  const kp_source *end = catalog->sources + catalog->source_count;
  for (const kp_source *at = catalog->sources; at < end;) {
    at = add_family(list, at, end);
  }
  qsort(list->runs, list->count, sizeof(kp_run *), compare_runs);
}
