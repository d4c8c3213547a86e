/* Every allocation and free, and the use of each space over time. */
#include <inttypes.h>
#include <string.h>

#include "formats/model/label.h"
#include "kpreport/render/text/cells.h"
#include "kpreport/render/text/reports.h"

enum {
  POINTS_SHOWN = 200,
  BAR_WIDTH = 30,
  SPACE_WIDTH = 12,
  NARROWEST_LABEL = 24,
  MAX_INDENT = 16
};

static kp_figure seconds(uint64_t nanoseconds) { return kp_fixed((double)nanoseconds / 1e9, 6); }

static const char *event_word(const kp_profile *names, const kp_timeline_event *event) {
  kp_kind kind = kp_node_kind(names, event->node);
  switch (event->kind) {
  case KP_RECORD_ALLOCATE:
    return "allocate";
  case KP_RECORD_FREE:
    return "free";
  case KP_RECORD_BEGIN:
    if (kind == KP_KIND_COPY) {
      return "copy";
    }
    return kind == KP_KIND_REGION ? "push" : NULL;
  case KP_RECORD_END:
    return kind == KP_KIND_REGION && !event->unfinished ? "pop" : NULL;
  default:
    return NULL;
  }
}

static int indent_of(const kp_profile *names, uint32_t node) {
  int indent = 0;
  for (; node != KP_ROOT && indent < MAX_INDENT; node = kp_node_parent(names, node)) {
    indent += kp_node_kind(names, node) == KP_KIND_REGION;
  }
  return 2 * indent;
}

/* The last two columns, after `used` columns of the line. */
static void print_names(const kp_screen *screen, size_t used, const char *space,
                        size_t space_length, int indent, const char *label, size_t label_length) {
  size_t width = kp_text_width(space, space_length);
  size_t gap = (width < SPACE_WIDTH ? SPACE_WIDTH - width : 0) + 2 + (size_t)indent;
  kp_text_print(screen->out, space, space_length);
  fprintf(screen->out, "%*s", (int)gap, "");
  used += width + gap;
  size_t room = screen->width > used + NARROWEST_LABEL ? screen->width - used : NARROWEST_LABEL;
  if (screen->full_names || kp_text_width(label, label_length) <= room) {
    kp_text_print(screen->out, label, label_length);
  } else {
    fputs(kp_label_short(label, room).text, screen->out);
  }
  fputc('\n', screen->out);
}

#define EVENT_COLUMNS "%4s %6s %11s  %-8s  %-14s %12s %12s  "

static void print_event(const kp_screen *screen, const kp_playback *playback, const char *word,
                        const kp_timeline_event *event) {
  const kp_profile *names = playback->names;
  bool is_memory = event->kind == KP_RECORD_ALLOCATE || event->kind == KP_RECORD_FREE;
  bool is_copy = !is_memory && kp_node_kind(names, event->node) == KP_KIND_COPY;
  char pointer[24] = "-";
  char bytes[24] = "-";
  char in_use[24] = "-";
  if (is_memory || is_copy) {
    snprintf(pointer, sizeof pointer, "0x%" PRIx64, event->pointer);
    snprintf(bytes, sizeof bytes, "%" PRIu64, event->bytes);
  }
  if (is_memory) {
    snprintf(in_use, sizeof in_use, "%" PRIu64, event->in_use);
  }
  int used = fprintf(screen->out, EVENT_COLUMNS, kp_fixed(playback->rank, 0).text,
                     kp_fixed(event->thread, 0).text, seconds(event->time).text, word, pointer,
                     bytes, in_use);

  const char *label = kp_text(names, event->label);
  size_t length = strlen(label);
  const char *space = is_memory ? kp_text(names, event->space) : "-";
  size_t space_length = strlen(space);
  /* A copy's label ends with its spaces, in brackets. */
  const char *bracket = is_copy ? strrchr(label, '(') : NULL;
  if (bracket && bracket > label && label[length - 1] == ')') {
    space = bracket + 1;
    space_length = strlen(space) - 1;
    length = (size_t)(bracket - 1 - label);
  }
  int indent = indent_of(names, is_memory ? event->node : kp_node_parent(names, event->node));
  print_names(screen, used > 0 ? (size_t)used : 0, space, space_length, indent, label, length);
}

void kp_print_memory_events(kp_playback *playback, void *context) {
  kp_memory_listing *list = context;
  FILE *out = list->screen.out;
  if (list->tables++ == 0) {
    kp_screen_say(&list->screen, KP_BOLD, "Memory events of %s",
                  kp_run_id_and_age(playback->profile).text);
    fprintf(out, EVENT_COLUMNS "%-*s  %s\n", "rank", "thread", "seconds", "event", "pointer",
            "bytes", "in-use", SPACE_WIDTH, "space", "label");
  }
  for (kp_timeline_event event; !ferror(out) && kp_replay_next(playback->replay, &event);) {
    const char *word = event_word(playback->names, &event);
    bool is_region = event.kind == KP_RECORD_BEGIN || event.kind == KP_RECORD_END;
    if (word && event.time >= list->window.from && event.time <= list->window.to &&
        kp_playback_fate(playback, event.node) >= (is_region ? KP_NODE_LEADS : KP_NODE_KEPT)) {
      print_event(&list->screen, playback, word, &event);
    }
  }
}

static void print_series(const kp_screen *screen, const kp_usage_series *series) {
  enum { TIME, BYTES, SIZE, BAR };
  static const kp_grid_column columns[] = {[TIME] = {"seconds", KP_GRID_FIGURE, 0},
                                           [BYTES] = {"bytes", KP_GRID_FIGURE, 0},
                                           [SIZE] = {"in use", KP_GRID_FIGURE, 1},
                                           [BAR] = {"of peak", KP_GRID_WORD, 2},
                                           {0}};
  static const char bar[BAR_WIDTH + 1] = "##############################";
  kp_screen_say(screen, KP_BOLD, "%s on rank %u: peak of %s at %s s", series->space, series->rank,
                kp_size((double)series->peak.bytes).text, seconds(series->peak.time).text);
  if (series->thinned) {
    kp_screen_say(screen, KP_DIM,
                  "Only the highest, lowest and last value of each short interval are shown. Use "
                  "--from and --to to zoom in, or --events to list every change.");
  }
  kp_grid grid = {.screen = screen, .columns = columns};
  for (size_t i = 0; i < series->count; i++) {
    uint64_t bytes = series->points[i].bytes;
    kp_grid_row(&grid);
    kp_grid_set(&grid, TIME, KP_PLAIN, seconds(series->points[i].time).text);
    kp_grid_format(&grid, BYTES, KP_PLAIN, "%" PRIu64, bytes);
    kp_grid_set(&grid, SIZE, KP_PLAIN, kp_size((double)bytes).text);
    if (bytes) {
      int length = (int)((kp_u128)bytes * BAR_WIDTH / series->peak.bytes);
      kp_grid_format(&grid, BAR, KP_CYAN, "%.*s", length ? length : 1, bar);
    }
  }
  kp_grid_print(&grid);
}

void kp_print_memory_over_time(kp_playback *playback, void *context) {
  kp_memory_listing *list = context;
  kp_usage usage = kp_usage_of_rank(playback, list->window, POINTS_SHOWN);
  for (size_t i = 0; i < usage.count; i++) {
    if (list->tables++ == 0) {
      kp_screen_say(&list->screen, KP_BOLD, "Memory over time in %s",
                    kp_run_id_and_age(playback->profile).text);
    }
    fputc('\n', list->screen.out);
    print_series(&list->screen, &usage.series[i]);
  }
  kp_usage_free(&usage);
}
