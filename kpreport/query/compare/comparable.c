/* Decides whether runs can be compared at all, and which of them count. */
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/memory.h"
#include "kpreport/query/compare/steps.h"

static size_t total_runs(const kp_comparison *c) {
  return c->run_counts[KP_BASE] + c->run_counts[KP_NEW];
}

static kp_side side_of(const kp_comparison *c, size_t run) {
  return run < c->run_counts[KP_BASE] ? KP_BASE : KP_NEW;
}

static void drop_run(kp_comparison *c, size_t run) {
  kp_indexed_run_free(&c->runs[run]);
  memmove(&c->runs[run], &c->runs[run + 1], (total_runs(c) - run - 1) * sizeof *c->runs);
  c->run_counts[side_of(c, run)]--;
}

/* The first run of `side` that is the same as `run`, or SIZE_MAX. */
static size_t find_run(const kp_comparison *c, kp_side side, size_t run) {
  for (size_t other = 0; other < total_runs(c); other++) {
    if (side_of(c, other) == side && c->runs[other].fingerprint == c->runs[run].fingerprint) {
      return other;
    }
  }
  return SIZE_MAX;
}

/* A run counted twice would pass for proof that there is no noise. */
static void drop_repeats(kp_comparison *c) {
  for (size_t run = 0; run < total_runs(c);) {
    size_t first = find_run(c, side_of(c, run), run);
    if (first == run) {
      run++;
      continue;
    }
    kp_add_note(&c->index, "%s is the same run as %s, and counts once.", c->runs[run].source,
                c->runs[first].source);
    drop_run(c, run);
  }
}

/* A run on both sides would hide a change. It stays with a side that has no other. */
static void drop_shared(kp_comparison *c) {
  size_t shared = 0;
  for (size_t run = 0; run < c->run_counts[KP_BASE]; run++) {
    shared += find_run(c, KP_NEW, run) != SIZE_MAX;
  }
  bool has_others[2] = {c->run_counts[KP_BASE] > shared, c->run_counts[KP_NEW] > shared};
  if (!has_others[KP_BASE] && !has_others[KP_NEW]) {
    kp_add_note(&c->index, "Both sides hold the same %s, so only budgets can fail.",
                shared == 1 ? "run" : "runs");
    return;
  }
  for (size_t run = c->run_counts[KP_BASE]; shared && run-- > 0;) {
    size_t twin = find_run(c, KP_NEW, run);
    if (twin == SIZE_MAX) {
      continue;
    }
    const char *kept_as = has_others[KP_BASE] ? "as a new run" : "as a base run";
    kp_add_note(&c->index, "%s was given on both sides, and counts %s.", c->runs[run].source,
                has_others[KP_BASE] && has_others[KP_NEW] ? "on neither" : kept_as);
    if (has_others[KP_NEW]) {
      drop_run(c, twin);
    }
    if (has_others[KP_BASE]) {
      drop_run(c, run);
    }
  }
}

/* Each is false, with the reason, if the two differ in something that both know. */
static bool same_ranks(const kp_indexed_run *a, const kp_indexed_run *b, kp_error *why) {
  if (a->ranks && a->ranks == b->ranks && a->complete && b->complete &&
      a->ranks_present != b->ranks_present) {
    return KP_FAIL(why, "the number of ranks differs: %s holds %u of them, and %s holds %u",
                   a->source, a->ranks_present, b->source, b->ranks_present);
  }
  if (a->ranks && b->ranks && a->ranks != b->ranks) {
    return KP_FAIL(why, "the number of ranks differs: %u in %s, %u in %s", a->ranks, a->source,
                   b->ranks, b->source);
  }
  return true;
}

static bool same_timing(const kp_indexed_run *a, const kp_indexed_run *b, kp_error *why) {
  if (a->timing && b->timing && a->timing != b->timing) {
    return KP_FAIL(why, "the timing method differs: %s in %s, %s in %s", kp_timing_name(a->timing),
                   a->source, kp_timing_name(b->timing), b->source);
  }
  return true;
}

static bool same_filter(const kp_indexed_run *a, const kp_indexed_run *b, kp_error *why) {
  if (strcmp(a->filter, b->filter) != 0) {
    return KP_FAIL(why, "the filter differs: %.200s in %s, %.200s in %s",
                   *a->filter ? a->filter : "none", a->source, *b->filter ? b->filter : "none",
                   b->source);
  }
  return true;
}

static bool second_is_complete(const kp_indexed_run *a, const kp_indexed_run *b, kp_error *why) {
  (void)a;
  if (b->complete) {
    return true;
  }
  if (b->ranks_present < b->ranks) {
    return KP_FAIL(why, "%s is incomplete: it holds %u of %u ranks", b->source, b->ranks_present,
                   b->ranks);
  }
  return KP_FAIL(why, "%s is incomplete: a rank did not finish, or its file is damaged", b->source);
}

static bool every_pair(const kp_comparison *c,
                       bool (*check)(const kp_indexed_run *, const kp_indexed_run *, kp_error *),
                       kp_error *why) {
  for (size_t b = 0; b < total_runs(c); b++) {
    for (size_t a = 0; a <= b; a++) {
      if (!check(&c->runs[a], &c->runs[b], why)) {
        return false;
      }
    }
  }
  return true;
}

static bool has_nodes(const kp_comparison *c, const kp_indexed_run *indexed) {
  return indexed->count > 1 && kp_node_kind(c->index.paths, indexed->nodes[1]) != KP_KIND_SPACE;
}

static void note_circumstances(kp_comparison *c) {
  const kp_indexed_run *base = &c->runs[0];
  const kp_indexed_run *new = &c->runs[c->run_counts[KP_BASE]];
  bool shared_host = !*new->host;
  bool unknown_timing = false;
  for (size_t run = 0; run < total_runs(c); run++) {
    const kp_indexed_run *indexed = &c->runs[run];
    shared_host |=
        side_of(c, run) == KP_BASE && (!*indexed->host || strcmp(indexed->host, new->host) == 0);
    unknown_timing |= indexed->timing == KP_TIMING_UNKNOWN;
  }
  if (*base->program && *new->program && strcmp(base->program, new->program) != 0) {
    kp_add_note(&c->index, "The programs differ: %s and %s.", base->program, new->program);
  }
  if (!shared_host) {
    kp_add_note(&c->index,
                "The sides ran on different hosts (%s and %s), which alone can change times.",
                base->host, new->host);
  }
  if (c->index.by_label) {
    kp_add_note(&c->index, "Compared by label, because some runs have no call paths.");
  }
  if (unknown_timing) {
    kp_add_note(&c->index,
                "The timing method of some runs is unknown, so it could not be checked.");
  } else if (new->timing == KP_TIMING_LAUNCH_ONLY) {
    kp_add_note(&c->index,
                "Asynchronous kernels were timed launch-only: their run time is not gated.");
  }
}

bool kp_check_runs(kp_comparison *c, bool force, kp_error *error) {
  for (kp_side side = KP_BASE; side <= KP_NEW; side++) {
    if (c->run_counts[side] == 0) {
      return KP_FAIL(error, "cannot compare: the %s side is empty",
                     side == KP_BASE ? "base" : "new");
    }
  }
  for (size_t run = 0; run < total_runs(c); run++) {
    if (!has_nodes(c, &c->runs[run])) {
      return KP_FAIL(error, "cannot compare: %s is empty: it recorded no kernel or region",
                     c->runs[run].source);
    }
  }
  bool (*const checks[])(const kp_indexed_run *, const kp_indexed_run *,
                         kp_error *) = {second_is_complete, same_ranks, same_timing, same_filter};
  for (size_t i = 0; i < sizeof checks / sizeof *checks; i++) {
    kp_error why;
    if (every_pair(c, checks[i], &why)) {
      continue;
    }
    if (!force) {
      return KP_FAIL(error, "cannot compare: %s; --force compares them anyway", why.text);
    }
    kp_add_note(&c->index, "Compared by force, although %s.", why.text);
  }
  drop_repeats(c);
  drop_shared(c);
  note_circumstances(c);
  return true;
}

bool kp_check_paths(const kp_aligned_runs *aligned, kp_error *error) {
  uint8_t *sides = kp_xcalloc(aligned->paths->strings.count, sizeof *sides);
  /* Any two programs may share MPI calls and fences, so those count only if there is nothing else.
   */
  bool common[2] = {false, false};
  bool has_work = false;
  for (uint32_t node = 1; !common[true] && node < aligned->count; node++) {
    kp_key key = kp_row_key(aligned->paths, KP_TABLE_NODES, node);
    bool work = key.tag != KP_KIND_MPI && key.tag != KP_KIND_FENCE;
    if (key.tag != KP_KIND_SPACE) {
      sides[key.label] |= aligned->nodes[node].sides;
      common[work] |= sides[key.label] == KP_IN_BOTH;
      has_work |= work;
    }
  }
  free(sides);
  const kp_indexed_run *runs = aligned->comparison->runs;
  if (common[has_work]) {
    return true;
  }
  return KP_FAIL(error,
                 "cannot compare: %s and %s have nothing in common, not one kernel or region; "
                 "if their labels carry numbers, give rename patterns with --rules",
                 runs[0].source, runs[aligned->base_runs].source);
}
