#include "libkpmpi/modules/debugging/check.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/model/demangle.h"
#include "formats/model/label.h"
#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/modules/debugging/contents.h"
#include "libkpmpi/modules/debugging/pattern.h"
#include "libkpmpi/record/call_sites.h"
#include "libkpmpi/record/facts.h"

/* Those that may be integers are counted apart, so that they cannot crowd out a real NaN. */
enum { MAX_FINDINGS = 4, MAX_DOUBTFUL_FINDINGS = 4 };

typedef struct {
  const kp_node *node;
  const kp_label *view;
  uint64_t cells[KP_NON_FINITE_COLUMNS];
} finding;

static kp_view_pattern pattern;
static finding findings[MAX_FINDINGS + MAX_DOUBTFUL_FINDINGS];
static _Atomic uint32_t finding_count;
static uint32_t doubtful_count;
static kp_metric columns[KP_NON_FINITE_COLUMNS];
static kp_metric checked_views;
static kp_metric view_scans;

static void write_findings(const kp_snapshot *snapshot) {
  for (uint32_t i = 0, count = atomic_load(&finding_count); i < count; i++) {
    if (kp_snapshot_row(snapshot, findings[i].node, findings[i].view->id, kp_self()->rank)) {
      for (int column = 0; column < KP_NON_FINITE_COLUMNS; column++) {
        kp_snapshot_cell(snapshot, columns[column], findings[i].cells[column]);
      }
    }
  }
}

static void declare_table(void) {
  kp_table table = kp_declare_table(&kp_non_finite_table, write_findings);
  for (int column = 0; column < KP_NON_FINITE_COLUMNS; column++) {
    kp_metric_info info = kp_non_finite_columns[column];
    info.table = table;
    columns[column] = kp_declare_metric(&info);
  }
  checked_views = kp_declare_rank_metric(KP_CHECKED_VIEWS, KP_UNIT_COUNT);
  view_scans = kp_declare_rank_metric(KP_VIEW_SCANS, KP_UNIT_COUNT);
}

static bool read_option(kp_error *error) {
  if (!kp_view_pattern_compile(&pattern, kp_options.check, strlen(kp_options.check), error)) {
    return false;
  }
  if (pattern.type->kind != 'f') {
    return KP_FAIL(error, "the type must be f64 or f32");
  }
  return kp_contents_start(error);
}

bool kp_check_start(void) {
  kp_error error;
  if (!*kp_options.check) {
    return false;
  }
  if (!read_option(&error)) {
    pattern.type = NULL;
    kp_say_once("cannot use KPMPI_CHECK=%s: %s; the job goes on unchecked", kp_options.check,
                error.text);
    return false;
  }
  declare_table();
  return true;
}

bool kp_check_picks(const char *label) { return kp_view_pattern_matches(&pattern, label); }

/* The bits of the element type, repeated to fill a word. Reading values as integers raises no
 * floating-point exception. */
typedef struct {
  uint64_t exponent;
  uint64_t exponent_one;
  uint64_t sign;
} float_bits;

static float_bits bits_of_type(void) {
  if (pattern.type->size == sizeof(double)) {
    return (float_bits){0x7ff0000000000000, 0x0010000000000000, 0x8000000000000000};
  }
  return (float_bits){0x7f8000007f800000, 0x0080000000800000, 0x8000000080000000};
}

/* Adding one to an exponent of all ones carries into the sign's place. */
static bool any_non_finite(const uint64_t *words, size_t count, float_bits bits) {
  uint64_t carries = 0;
#pragma GCC unroll 8
  for (size_t i = 0; i < count; i++) {
    carries |= (words[i] & bits.exponent) + bits.exponent_one;
  }
  return carries & bits.sign;
}

static uint64_t element_at(const uint64_t *words, size_t index) {
  if (pattern.type->size == sizeof(double)) {
    return words[index];
  }
  uint32_t element;
  memcpy(&element, (const char *)words + index * sizeof element, sizeof element);
  return element;
}

/* Arithmetic makes no NaN whose first 16 bits are all set. */
static const char *name_of_value(uint64_t element, float_bits bits) {
  if (element >> (8 * pattern.type->size - 16) == 0xffff) {
    return KP_NAN_OR_INTEGER;
  }
  if (element & ~(bits.exponent | bits.sign)) {
    return "NaN";
  }
  return element & bits.sign ? "-infinity" : "+infinity";
}

typedef struct {
  kp_view *view;
  uint64_t count; /* of elements that have stopped being finite */
  uint64_t first;
  const char *first_value;
} scan;

static bool make_room_for_leftovers(kp_view *view) {
  if (!view->leftovers) {
    view->leftovers_size = (view->bytes / pattern.type->size / 64 + 1) * sizeof(uint64_t);
    view->leftovers = kp_pages_take(view->leftovers_size);
  }
  return view->leftovers != NULL;
}

static bool scan_piece(const uint64_t *words, size_t size, uint64_t offset, void *context) {
  scan *found = context;
  kp_view *view = found->view;
  float_bits bits = bits_of_type();
  size_t count = size / pattern.type->size;
  uint64_t start = offset / pattern.type->size;
  if (!any_non_finite(words, (size + 7) / 8, bits)) {
    if (view->leftovers) {
      memset(&view->leftovers[start / 64], 0, (count + 63) / 64 * sizeof(uint64_t));
    }
    return true;
  }
  if (!view->has_baseline && !make_room_for_leftovers(view)) {
    return false;
  }
  for (size_t i = 0; i < count; i++) {
    uint64_t element = element_at(words, i);
    uint64_t *leftovers = view->leftovers ? &view->leftovers[(start + i) / 64] : &(uint64_t){0};
    uint64_t bit = UINT64_C(1) << (start + i) % 64;
    if (!any_non_finite(&element, 1, bits)) {
      *leftovers &= ~bit;
    } else if (!view->has_baseline) {
      *leftovers |= bit;
    } else if (!(*leftovers & bit) && found->count++ == 0) {
      found->first = start + i;
      found->first_value = name_of_value(element, bits);
    }
  }
  return true;
}

static bool scan_view(scan *found) {
  static bool warned;
  kp_error error = {"out of memory"};
  if (kp_contents_are_known_finite(found->view, pattern.type->size)) {
    kp_view_forget_leftovers(found->view);
  } else if (!kp_contents_read(found->view, scan_piece, found, &error)) {
    kp_views_warn_once(&warned, "view-not-checked", "KPMPI_CHECK cannot read the View \"%s\": %s",
                       kp_label_short(found->view->use->label->text, KP_VIEW_LABEL_WIDTH).text,
                       error.text);
    return false;
  }
  found->view->has_baseline = true;
  kp_fact_set(view_scans, kp_fact(view_scans) + 1);
  return true;
}

static bool has_stopped(void) {
  return atomic_load(&finding_count) - doubtful_count == MAX_FINDINGS;
}

static bool is_to_be_scanned(const kp_view *view) {
  return view->use->is_checked && !has_stopped();
}

/* Device memory may not be there yet, so a CUDA View waits for the fence before the next kernel. */
void kp_check_add(kp_view *view) {
  if (is_to_be_scanned(view)) {
    kp_fact_set(checked_views, kp_fact(checked_views) + 1);
    if (!view->is_cuda) {
      scan_view(&(scan){.view = view});
    }
  }
}

bool kp_check_has_work(void) {
  for (uint32_t place = 0; place < kp_view_count(); place++) {
    if (is_to_be_scanned(kp_view_at(place))) {
      return true;
    }
  }
  return false;
}

static uint64_t text_cell(const char *text) {
  const kp_label *label = kp_label_own(text);
  return label ? label->id : 0;
}

static void print_finding(const scan *found, kp_check_point point) {
  const kp_non_finite_wording *wording = &kp_non_finite_wordings[point.moment];
  char *readable = kp_demangle_label(point.node->label->text);
  kp_say("rank %u: the View \"%s\" holds %s at index %" PRIu64 " (read as %s) %s call %" PRIu64
         " of the %s \"%s\"; %s. `kpreport check` gives the source line.%s",
         kp_self()->rank, kp_label_short(found->view->use->label->text, KP_VIEW_LABEL_WIDTH).text,
         found->first_value, found->first, pattern.type->name, wording->preposition, point.call,
         point.node->kind == KP_KIND_COPY ? "copy" : "kernel",
         kp_label_short(readable ? readable : point.node->label->text, KP_VIEW_LABEL_WIDTH).text,
         wording->meaning, has_stopped() ? " This rank checks no further." : "");
  free(readable);
}

static void record_finding(const scan *found, kp_check_point point) {
  uint32_t count = atomic_load(&finding_count);
  findings[count] = (finding){
      .node = point.node,
      .view = found->view->use->label,
      .cells = {[KP_NON_FINITE_CALL] = point.call,
                [KP_NON_FINITE_MOMENT] = text_cell(kp_non_finite_wordings[point.moment].name),
                [KP_NON_FINITE_INDEX] = found->first,
                [KP_NON_FINITE_VALUE] = text_cell(found->first_value),
                [KP_NON_FINITE_TYPE] = text_cell(pattern.type->name),
                [KP_NON_FINITE_COUNT] = found->count,
                [KP_NON_FINITE_ELEMENTS] = found->view->bytes / pattern.type->size,
                [KP_NON_FINITE_CLOCK] = kp_clock_ns(CLOCK_REALTIME) / 1000,
                [KP_NON_FINITE_STACK] = kp_call_stack_of(point.node)}};
  atomic_store(&finding_count, count + 1);
  kp_fact_warning(NULL, "non-finite",
                  "a View came to hold a NaN or an infinity; `kpreport check` says where");
}

/* Returns whether it was recorded. Either way, the label is not checked any more. */
static bool take_finding(const scan *found, kp_check_point point) {
  static bool warned;
  found->view->use->is_checked = false;
  bool is_doubtful = strcmp(found->first_value, KP_NAN_OR_INTEGER) == 0;
  if (is_doubtful && doubtful_count == MAX_DOUBTFUL_FINDINGS) {
    kp_views_warn_once(&warned, "view-not-checked",
                       "KPMPI_CHECK leaves out \"%s\" and any further View that seems to hold "
                       "negative integers",
                       kp_label_short(found->view->use->label->text, KP_VIEW_LABEL_WIDTH).text);
    return false;
  }
  doubtful_count += is_doubtful;
  record_finding(found, point);
  print_finding(found, point);
  return true;
}

kp_check_result kp_check_views(kp_check_point point) {
  kp_check_result result = {.is_complete = true};
  for (uint32_t place = 0; place < kp_view_count(); place++) {
    scan found = {.view = kp_view_at(place)};
    if (!is_to_be_scanned(found.view)) {
      continue;
    }
    if ((found.view->is_cuda && !point.is_fenced) || !scan_view(&found)) {
      result.is_complete = false;
    } else if (found.count > 0) {
      result.has_findings |= take_finding(&found, point);
    }
  }
  return result;
}

void kp_check_finish(void) {
  if (pattern.type && kp_fact(checked_views) == 0) {
    kp_say_once("KPMPI_CHECK=%s matched no View that could be read on rank 0", kp_options.check);
  }
}
