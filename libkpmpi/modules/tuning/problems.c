#include "libkpmpi/modules/tuning/problems.h"

#include <inttypes.h>
#include <stdio.h>

#include "formats/base/hash.h"
#include "formats/model/label.h"
#include "formats/model/tuning.h"
#include "libkpmpi/base/map.h"
#include "libkpmpi/base/pool.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/modules/tuning/choices_file.h"
#include "libkpmpi/record/facts.h"

enum {
  MAX_PROBLEMS = 1024,
  LONGEST_NAME = 100,
  TEXT_SIZE = 1024,
  /* What Kokkos's own work for a tuned launch may cost outside the time that is measured. */
  LEAST_KERNEL_GAIN_NS = 1000,
  /* So that a short run does not spend half its calls on the default. */
  CALLS_BEFORE_CONFIRMING = 50,
};

typedef struct kp_tuning_row {
  const kp_problem *problem;
  const kp_label *choice;
  _Atomic uint64_t cells[KP_TUNING_COLUMNS];
} row;

static kp_problem *problems[MAX_PROBLEMS];
static uint32_t problem_count;
static kp_map by_hash;
static kp_pool rows;
static kp_metric columns[KP_TUNING_COLUMNS];

static void write_rows(const kp_snapshot *snapshot) {
  for (uint32_t id = 0, count = kp_pool_count(&rows); id < count; id++) {
    row *it = kp_pool_at(&rows, id, sizeof *it);
    if (kp_snapshot_row(snapshot, it->problem->node, it->problem->subject->id, it->choice->id)) {
      for (int column = 0; column < KP_TUNING_COLUMNS; column++) {
        kp_snapshot_cell(snapshot, columns[column], KP_LOAD(it->cells[column]));
      }
    }
  }
}

void kp_problems_start(void) {
  kp_table table = kp_declare_table(&kp_tuning_table, write_rows);
  for (int column = 0; column < KP_TUNING_COLUMNS; column++) {
    kp_metric_info info = kp_tuning_columns[column];
    info.table = table;
    columns[column] = kp_declare_metric(&info);
  }
  kp_choices_open();
}

/* Texts are written either for people, or escaped for the file. */
typedef void text_writer(kp_phrase *out, const char *text, size_t length);

static void add_name(kp_phrase *out, text_writer *write, const char *name) {
  size_t length = strlen(name);
  write(out, name, length <= LONGEST_NAME ? length : kp_utf8_cut(name, length, LONGEST_NAME));
}

/* Kokkos calls its variables LABEL_team_size and so on, but that for occupancy LABEL alone. */
static const char *short_name(const kp_problem *problem, const kp_variable *variable) {
  if (!problem->kernel) {
    return variable->name->text;
  }
  size_t start = problem->kernel->length + 1;
  return start < variable->name->length ? variable->name->text + start : "occupancy";
}

static void add_setting(kp_phrase *out, text_writer *write, const char *name, kp_value_text value) {
  add_name(out, write, name);
  kp_phrase_add(out, "=");
  write(out, value.text, strlen(value.text));
}

static void add_level(kp_phrase *out, text_writer *write, const kp_problem *problem, uint32_t place,
                      uint32_t level) {
  const kp_variable *variable = problem->variables[place];
  add_setting(out, write, short_name(problem, variable),
              kp_variable_text(variable, &variable->levels[level]));
  if (place + 1 < problem->search.space.variable_count) {
    kp_phrase_add(out, ",");
  }
}

static void add_choice(kp_phrase *out, text_writer *write, const kp_problem *problem,
                       uint32_t point) {
  if (point == KP_DEFAULT_POINT) {
    kp_phrase_add(out, KP_DEFAULT_CHOICE);
    return;
  }
  for (uint32_t place = 0; place < problem->search.space.variable_count; place++) {
    add_level(out, write, problem, place, problem->search.points[point].levels[place]);
  }
}

/* Only a declared candidate is accepted, whatever the file says. */
static bool read_choice(const kp_problem *problem, const char *choice, kp_point *point) {
  *point = (kp_point){{0}};
  const kp_search_space *space = &problem->search.space;
  for (uint32_t place = 0; place < space->variable_count; place++) {
    bool is_last = place + 1 == space->variable_count;
    size_t matched = 0;
    for (uint32_t level = 0; !matched && level < space->level_counts[place]; level++) {
      char text[TEXT_SIZE];
      kp_phrase setting = kp_phrase_in(text, sizeof text);
      add_level(&setting, kp_choices_escape, problem, place, level);
      if (strncmp(choice, text, setting.length + is_last) == 0) {
        matched = setting.length;
        point->levels[place] = (uint8_t)level;
      }
    }
    if (!matched) {
      return false;
    }
    choice += matched;
  }
  return true;
}

/* NULL when out of memory. */
static row *row_of(kp_problem *problem, uint32_t point) {
  if (!problem->rows[point]) {
    char text[TEXT_SIZE];
    kp_phrase choice = kp_phrase_in(text, sizeof text);
    add_choice(&choice, kp_phrase_bytes, problem, point);
    const kp_label *label = kp_label_intern(text, choice.length);
    if (problem->stored_row && problem->stored_row->choice == label) {
      return problem->rows[point] = problem->stored_row;
    }
    row *added = label ? kp_pool_next(&rows, sizeof *added) : NULL;
    if (added) {
      added->problem = problem;
      added->choice = label;
      kp_pool_publish(&rows);
      problem->rows[point] = added;
    }
  }
  return problem->rows[point];
}

static void note_result(kp_problem *problem, bool is_from_file) {
  const kp_search_result *result = &problem->search.result;
  row *chosen = row_of(problem, result->point);
  if (chosen) {
    KP_STORE(chosen->cells[KP_TUNING_CHOSEN_TIME], result->chosen_ns);
    KP_STORE(chosen->cells[KP_TUNING_DEFAULT_TIME], result->default_ns);
    KP_STORE(chosen->cells[KP_TUNING_FROM_FILE], is_from_file);
    KP_STORE(chosen->cells[KP_TUNING_CHOSEN], 1);
  }
}

static void warn_of_uneven_calls(const kp_problem *problem) {
  static atomic_bool warned;
  char message[2 * TEXT_SIZE];
  snprintf(message, sizeof message,
           "\"%s\" keeps its default, since its calls differ too much in time to be compared; if "
           "they work on different sizes, give the size as a tuning input",
           kp_label_short(problem->subject->text, LONGEST_NAME).text);
  kp_fact_limit(&warned, problem->node, "tuning-uneven", message);
}

/* What this run has timed takes the place of what the file said. A search that has started anew
 * gives the stored point's number to another. */
static void withdraw_stored_choice(kp_problem *problem, kp_search_result stored) {
  for (int column = KP_TUNING_CHOSEN; column <= KP_TUNING_DEFAULT_TIME; column++) {
    KP_STORE(problem->stored_row->cells[column], 0);
  }
  if (problem->search.phase != KP_SETTLED) {
    KP_STORE(problem->stored_row->cells[KP_TUNING_SETTLED_CALLS], 0);
    problem->rows[stored.point] = NULL;
    problem->disproved_ns = stored.chosen_ns;
  }
}

void kp_problem_record(kp_problem *problem, uint64_t ns) {
  row *tried = row_of(problem, kp_search_next(&problem->search));
  if (tried) {
    KP_ADD(tried->cells[KP_TUNING_TRIALS], 1);
    KP_ADD(tried->cells[KP_TUNING_TRIAL_TIME], ns);
    uint64_t fastest = KP_LOAD(tried->cells[KP_TUNING_FASTEST]);
    if (fastest == 0 || ns < fastest) {
      KP_STORE(tried->cells[KP_TUNING_FASTEST], ns);
    }
  }
  kp_search_result before = problem->search.result;
  bool was_confirming = problem->search.is_confirming;
  kp_search_record(&problem->search, ns);
  if (was_confirming && !problem->search.is_confirming) {
    withdraw_stored_choice(problem, before);
  }
  if (problem->search.phase == KP_SETTLED) {
    note_result(problem, false);
  }
  if (problem->search.result.is_uneven) {
    warn_of_uneven_calls(problem);
  }
}

void kp_problem_count_use(kp_problem *problem) {
  kp_search *search = &problem->search;
  row *chosen = problem->rows[search->result.point];
  if (!chosen) {
    return;
  }
  KP_ADD(chosen->cells[KP_TUNING_SETTLED_CALLS], 1);
  if (KP_LOAD(chosen->cells[KP_TUNING_FROM_FILE]) &&
      KP_LOAD(chosen->cells[KP_TUNING_SETTLED_CALLS]) == CALLS_BEFORE_CONFIRMING &&
      search->space.has_default && search->result.point != KP_DEFAULT_POINT) {
    problem->stored_row = chosen;
    kp_search_confirm(search);
  }
}

static void go_on_from_file(kp_problem *problem) {
  static kp_choice_line line;
  line.key = problem->key->text;
  if (!kp_choices_at_start(&line)) {
    return;
  }
  kp_search *search = &problem->search;
  bool is_default = search->space.has_default && strcmp(line.choice, KP_DEFAULT_CHOICE) == 0;
  kp_point point;
  if (strcmp(line.choice, KP_STILL_SEARCHING) == 0) {
    for (uint32_t i = 0; i < line.number_count && search->phase != KP_SETTLED; i++) {
      kp_problem_record(problem, line.numbers[i]);
    }
  } else if (is_default || read_choice(problem, line.choice, &point)) {
    kp_search_adopt(search, is_default ? NULL : &point, line.numbers[0], line.numbers[1]);
    note_result(problem, true);
  } else {
    kp_say_once("KPMPI_TUNE=%s has the choice %s, which the program does not offer; delete that "
                "line, since the search starts anew in each run until then",
                kp_options.tune, line.choice);
  }
}

static const kp_variable *input_variable(const kp_kokkos_value *input) {
  const kp_variable *variable = kp_variable_of(input->type_id);
  bool names_kernel = variable && strncmp(variable->name->text, "kokkos.kernel_", 14) == 0;
  return names_kernel ? NULL : variable;
}

static const kp_variable *output_variable(const kp_kokkos_value *output) {
  const kp_variable *variable = kp_variable_of(output->type_id);
  return variable && variable->level_count > 0 ? variable : NULL;
}

bool kp_request_has_context(const kp_tuning_request *request) {
  for (size_t i = 0; i < request->input_count; i++) {
    if (input_variable(&request->inputs[i])) {
      return true;
    }
  }
  return false;
}

/* Kokkos passes the inputs in any order, so they are written in that of their names. */
static void add_context(kp_phrase *out, text_writer *write, const kp_tuning_request *request) {
  for (const char *last = NULL;;) {
    const kp_kokkos_value *next = NULL;
    const char *next_name = NULL;
    for (size_t i = 0; i < request->input_count; i++) {
      const kp_variable *variable = input_variable(&request->inputs[i]);
      const char *name = variable ? variable->name->text : NULL;
      if (name && (!last || strcmp(name, last) > 0) && (!next || strcmp(name, next_name) < 0)) {
        next = &request->inputs[i];
        next_name = name;
      }
    }
    if (!next) {
      return;
    }
    kp_phrase_add(out, last ? "," : "");
    add_setting(out, write, next_name, kp_input_text(input_variable(next), &next->value));
    last = next_name;
  }
}

static void add_title(kp_phrase *out, text_writer *write, const kp_problem *problem) {
  if (problem->kernel) {
    add_name(out, write, problem->kernel->text);
    return;
  }
  for (uint32_t place = 0; place < problem->search.space.variable_count; place++) {
    kp_phrase_add(out, place ? "," : "");
    add_name(out, write, problem->variables[place]->name->text);
  }
}

static const kp_label *subject_of(const kp_problem *problem, const kp_tuning_request *request) {
  char text[TEXT_SIZE];
  kp_phrase out = kp_phrase_in(text, sizeof text);
  add_title(&out, kp_phrase_bytes, problem);
  if (kp_request_has_context(request)) {
    kp_phrase_add(&out, " with ");
    add_context(&out, kp_phrase_bytes, request);
  }
  return kp_label_intern(text, out.length);
}

/* The hash tells apart what the texts have cut short, and changes with the candidates. */
static const kp_label *key_of(const kp_problem *problem, const kp_tuning_request *request,
                              uint64_t hash) {
  char words[2][TEXT_SIZE];
  kp_phrase title = kp_phrase_in(words[0], TEXT_SIZE);
  kp_phrase context = kp_phrase_in(words[1], TEXT_SIZE);
  add_title(&title, kp_choices_escape, problem);
  add_context(&context, kp_choices_escape, request);
  char key[3 * TEXT_SIZE];
  int length = snprintf(key, sizeof key, "%s %s %08" PRIx64, title.length ? title.text : "-",
                        context.length ? context.text : "-", hash >> 32);
  return kp_label_intern(key, (size_t)length);
}

static kp_problem *add_problem(const kp_tuning_request *request, uint64_t hash) {
  static atomic_bool warned;
  kp_problem *problem = NULL;
  if (problem_count < MAX_PROBLEMS && kp_map_reserve(&by_hash)) {
    problem = kp_keep(sizeof *problem, sizeof(void *));
  }
  if (!problem) {
    kp_fact_limit(&warned, NULL, "tuning-limit",
                  "there is no room to tune more kernels and contexts (at most 1,024), so the rest "
                  "keep their defaults");
    return NULL;
  }
  kp_search_space space = {.has_default = request->has_default,
                           .least_gain_ns = request->kernel ? LEAST_KERNEL_GAIN_NS : 0};
  for (size_t i = 0; i < request->output_count && space.variable_count < KP_MAX_TUNED_VARIABLES;
       i++) {
    const kp_variable *variable = output_variable(&request->outputs[i]);
    if (variable) {
      problem->variables[space.variable_count] = variable;
      space.level_counts[space.variable_count++] = variable->level_count;
    }
  }
  kp_search_start(&problem->search, &space);
  problem->node = request->node;
  problem->kernel = request->kernel;
  problem->subject = subject_of(problem, request);
  problem->key = key_of(problem, request, hash);
  problems[problem_count++] = problem;
  kp_map_insert(&by_hash, hash, problem);
  if (problem->subject && problem->key) {
    go_on_from_file(problem);
  }
  return problem;
}

kp_problem *kp_problem_of(const kp_tuning_request *request) {
  uint64_t hash = request->has_default;
  bool has_outputs = false;
  for (size_t i = 0; i < request->output_count; i++) {
    const kp_variable *variable = output_variable(&request->outputs[i]);
    if (variable) {
      hash = kp_hash_mix(hash, variable->signature);
      has_outputs = true;
    }
  }
  if (!has_outputs) {
    return NULL;
  }
  for (size_t i = 0; i < request->input_count; i++) {
    const kp_variable *variable = input_variable(&request->inputs[i]);
    if (variable) {
      hash += kp_input_hash(variable, &request->inputs[i].value);
    }
  }
  uint64_t probe = hash;
  kp_problem *problem = kp_map_next(&by_hash, hash, &probe);
  if (!problem) {
    problem = add_problem(request, hash);
  }
  return problem && problem->subject && problem->key ? problem : NULL;
}

void kp_problem_answer(const kp_problem *problem, uint32_t point,
                       const kp_tuning_request *request) {
  if (point == KP_DEFAULT_POINT) {
    return;
  }
  uint32_t place = 0;
  for (size_t i = 0; i < request->output_count && place < problem->search.space.variable_count;
       i++) {
    const kp_variable *variable = output_variable(&request->outputs[i]);
    if (variable) {
      request->outputs[i].value = variable->levels[problem->search.points[point].levels[place++]];
    }
  }
}

/* A context that came only once is not worth a line. */
static bool line_of_problem(uint32_t number, kp_choice_line *line) {
  const kp_problem *problem = problems[number];
  const kp_search *search = &problem->search;
  if (problem->has_own_goal || search->is_confirming ||
      (search->phase != KP_SETTLED && search->trial_count < 2)) {
    return false;
  }
  line->key = problem->key->text;
  line->disproved_ns = problem->disproved_ns;
  kp_phrase choice = kp_phrase_in(line->choice, sizeof line->choice);
  if (search->phase == KP_SETTLED) {
    add_choice(&choice, kp_choices_escape, problem, search->result.point);
    line->numbers[0] = search->result.chosen_ns;
    line->numbers[1] = search->result.default_ns;
    line->number_count = 2;
  } else {
    kp_phrase_add(&choice, KP_STILL_SEARCHING);
    memcpy(line->numbers, search->trial_ns, search->trial_count * sizeof *line->numbers);
    line->number_count = search->trial_count;
  }
  return true;
}

bool kp_problems_store(bool is_last_chance) {
  return kp_choices_store(line_of_problem, problem_count, is_last_chance);
}
