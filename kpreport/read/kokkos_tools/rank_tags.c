#include "kpreport/read/kokkos_tools/rank_tags.h"

#include <stdlib.h>
#include <string.h>

#include "kpreport/base/memory.h"
#include "kpreport/read/kokkos_tools/lines.h"

#define OPEN_MPI_MARK "]<stdout>:"

enum { MAX_RANK_DIGITS = 6, TIME_STAMP_LENGTH = sizeof "Mon Jan  1 00:00:00 2024" - 1 };

typedef struct {
  const char *begin;
  const char *end;
  uint32_t rank;
} tag;

typedef enum { NO_TAGS, SLURM_TAGS, HYDRA_TAGS, OPEN_MPI_TAGS } tag_style;

typedef struct {
  tag_style style;
  size_t tags_to_skip;   /* a program such as ctest may put its own "12: " before srun's */
  bool space_after_mark; /* Open MPI has one from version 5 */
  kp_rank_outputs outputs;
} sorting;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* Where the number that ends at `end` begins, or NULL if there is none. */
static const char *rank_before(const char *limit, const char *end, uint32_t *rank) {
  const char *begin = end;
  *rank = 0;
  for (uint32_t weight = 1; begin > limit && is_digit(begin[-1]); weight *= 10) {
    if (end - begin == MAX_RANK_DIGITS) {
      return NULL;
    }
    *rank += (uint32_t)(*--begin - '0') * weight;
  }
  return begin < end ? begin : NULL;
}

static bool find_slurm_tag(kp_span line, tag *found) {
  for (kp_span rest = line; (rest.begin = kp_span_find(rest, ": ")); rest.begin += 2) {
    found->begin = rank_before(line.begin, rest.begin, &found->rank);
    found->end = rest.begin + 2;
    if (found->begin && (found->begin == line.begin || found->begin[-1] == ' ')) {
      return true;
    }
  }
  return false;
}

static bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }

/* A label such as "u[1] update" holds what looks like a tag. But a real tag stands between two
 * pieces of output. No piece but "sec " ends with a word and a blank, and none starts with a small
 * letter or with "[type]" but a label itself, which follows its number of calls. */
static bool is_part_of_label(const sorting *state, const tag *found, kp_span line) {
  const char *blank = found->begin - 1;
  if (found->begin - line.begin >= 4 && *blank == ' ' && is_small_letter(blank[-1]) &&
      strncmp(blank - 3, "sec", 3) != 0) {
    return true;
  }
  const char *word = found->end;
  if (word < line.end && *word == '[') {
    word++;
  }
  if (word == line.end || !is_small_letter(*word)) {
    return false;
  }
  if (found->rank >= state->outputs.count) {
    return true;
  }
  const kp_buffer *text = &state->outputs.texts[found->rank];
  return text->size < 2 || text->data[text->size - 1] != ' ' ||
         !is_digit((char)text->data[text->size - 2]);
}

static bool find_hydra_tag(kp_span line, tag *found) {
  for (kp_span rest = line; (rest.begin = kp_span_find(rest, "] ")); rest.begin += 2) {
    const char *number = rank_before(line.begin, rest.begin, &found->rank);
    if (number && number > line.begin && number[-1] == '[') {
      found->begin = number - 1;
      found->end = rest.begin + 2;
      return true;
    }
  }
  return false;
}

/* Steps back over the time that --timestamp-output puts before a tag, in brackets or not. */
static const char *skip_time_stamp(const char *limit, const char *tag_begin) {
  size_t bracket = tag_begin > limit && tag_begin[-1] == ']';
  if ((size_t)(tag_begin - limit) < TIME_STAMP_LENGTH + 2 * bracket) {
    return tag_begin;
  }
  const char *stamp = tag_begin - bracket - TIME_STAMP_LENGTH;
  return stamp[13] == ':' && stamp[16] == ':' && stamp[19] == ' ' ? stamp - bracket : tag_begin;
}

/* "[JOB,RANK]", "[RANK]" or "[JOB,RANK][HOST:PID]" stands before the mark. */
static bool find_open_mpi_tag(const sorting *state, kp_span line, tag *found) {
  const char *close = kp_span_find(line, OPEN_MPI_MARK);
  const char *open = close ? memrchr(line.begin, '[', (size_t)(close - line.begin)) : NULL;
  if (!open) {
    return false;
  }
  found->end = close + strlen(OPEN_MPI_MARK) + state->space_after_mark;
  if (open > line.begin && memchr(open, ':', (size_t)(close - open))) {
    close = open - 1;
    open = memrchr(line.begin, '[', (size_t)(close - line.begin));
  }
  if (!open || !rank_before(open, close, &found->rank)) {
    return false;
  }
  found->begin = skip_time_stamp(line.begin, open);
  return true;
}

static bool find_tag(const sorting *state, kp_span line, tag *found) {
  if (state->style == SLURM_TAGS) {
    return find_slurm_tag(line, found);
  }
  if (state->style == HYDRA_TAGS) {
    return find_hydra_tag(line, found);
  }
  return find_open_mpi_tag(state, line, found);
}

static void append(kp_rank_outputs *outputs, uint32_t rank, const char *begin, const char *end) {
  while (outputs->count <= rank) {
    outputs->texts = kp_xgrow(outputs->texts, outputs->count, sizeof *outputs->texts);
    outputs->texts[outputs->count++] = (kp_buffer){0};
  }
  kp_check_memory(kp_buffer_append(&outputs->texts[rank], begin, (size_t)(end - begin)));
}

/* What precedes the line's first tag, such as a CI system's time stamp, is no rank's output. */
static void sort_line(sorting *state, kp_span line) {
  tag current;
  size_t passed = 0;
  do {
    if (!find_tag(state, line, &current)) {
      return;
    }
    line.begin = current.end;
  } while (state->style == SLURM_TAGS && passed++ < state->tags_to_skip);
  for (tag next; state->style != SLURM_TAGS && find_tag(state, line, &next);
       line.begin = next.end) {
    append(&state->outputs, current.rank, line.begin, next.begin);
    if (state->style == HYDRA_TAGS && is_part_of_label(state, &next, line)) {
      append(&state->outputs, current.rank, next.begin, next.end);
    } else {
      current = next;
    }
  }
  append(&state->outputs, current.rank, line.begin, line.end);
}

/* The kind of tag is that which ends the prefix of the anchor's line. */
static void choose_tags(sorting *state, kp_span log, const char *anchor) {
  size_t marks = kp_span_count(log, OPEN_MPI_MARK);
  if (marks > 0) {
    state->style = OPEN_MPI_TAGS;
    state->space_after_mark = kp_span_count(log, OPEN_MPI_MARK " ") == marks;
    return;
  }
  const char *line = kp_span_find(log, anchor);
  kp_span prefix = {log.text, kp_line_begin(log, line), line};
  tag found;
  for (kp_span rest = prefix; find_hydra_tag(rest, &found); rest.begin = found.end) {
    if (found.end == prefix.end) {
      state->style = HYDRA_TAGS;
      return;
    }
  }
  for (kp_span rest = prefix; find_slurm_tag(rest, &found); rest.begin = found.end) {
    if (found.end == prefix.end) {
      state->style = SLURM_TAGS;
      return;
    }
    state->tags_to_skip++;
  }
}

kp_rank_outputs kp_sort_by_rank(kp_span log, const char *anchor) {
  sorting state = {0};
  choose_tags(&state, log, anchor);
  for (kp_span line = log; state.style != NO_TAGS && line.begin < log.end; line.begin = line.end) {
    line.end = kp_line_end(log, line.begin);
    line.end += line.end < log.end;
    sort_line(&state, line);
  }
  return state.outputs;
}

void kp_rank_outputs_free(kp_rank_outputs *outputs) {
  for (uint32_t rank = 0; rank < outputs->count; rank++) {
    free(outputs->texts[rank].data);
  }
  free(outputs->texts);
  *outputs = (kp_rank_outputs){0};
}
