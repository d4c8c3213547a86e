#include "kpreport/query/sites/sites.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/model/samples.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/sites/places.h"
#include "kpreport/query/sites/wrappers.h"

struct kp_sites {
  const kp_profile *profile;
  kp_places *places;
  kp_string_table backtraces;
  kp_stack *stacks; /* by id of the backtrace */
  kp_wrappers wrappers;
  bool knows_wrappers;
};

kp_sites *kp_sites_open(const kp_profile *profile) {
  kp_sites *sites = kp_xcalloc(1, sizeof *sites);
  sites->profile = profile;
  sites->places = kp_places_open(profile);
  return sites;
}

void kp_sites_close(kp_sites *sites) {
  if (!sites) {
    return;
  }
  for (uint32_t id = 0; id < sites->backtraces.count; id++) {
    free((void *)sites->stacks[id].frames);
  }
  kp_places_close(sites->places);
  kp_strings_free(&sites->backtraces);
  kp_wrappers_free(&sites->wrappers);
  free(sites->stacks);
  free(sites);
}

static void add_place(kp_stack *stack, const kp_place *place) {
  for (uint32_t i = 0; place && i < place->count; i++) {
    kp_stack_frame *frames = kp_xgrow((void *)stack->frames, stack->count, sizeof *frames);
    frames[stack->count++] = place->frames[i];
    stack->frames = frames;
  }
}

/* Reads "NAME+OFFSET,OFFSET NAME+OFFSET", and returns whether all of it was understood. */
static bool add_addresses(kp_sites *sites, kp_stack *stack, const char *text) {
  while (*text) {
    const char *name = text;
    size_t length = strcspn(name, "+");
    if (!name[length]) {
      return false;
    }
    text += length;
    do {
      char *end = NULL;
      const kp_place *place =
          kp_place_at(sites->places, name, length, strtoull(text + 1, &end, 16));
      if (!place) {
        return false;
      }
      add_place(stack, place);
      text = end;
    } while (*text == ',');
    text += *text == ' ';
  }
  return true;
}

/* What calls main, or a thread's first function, is the same in every stack. Kokkos's loop stays,
 * since it tells a kernel's worker from other threads. */
static void drop_start_up(kp_stack *stack) {
  for (uint32_t i = stack->count; i-- > 0;) {
    if (strcmp(stack->frames[i].site.function, "main") == 0) {
      stack->count = i + 1;
      stack->is_cut = false;
      return;
    }
  }
  uint32_t count = stack->count;
  while (count > 0 && stack->frames[count - 1].code == KP_CODE_RUNTIME &&
         !kp_is_kernel_loop(&stack->frames[count - 1])) {
    count--;
  }
  if (count > 0 && !stack->is_cut) {
    stack->count = count;
  }
}

/* A frame without a name may be Kokkos's in a stripped binary, or a stub that leads to a library.
 * So a named caller in the same binary is preferred to it. */
static uint32_t prefer_named(const kp_stack *stack, uint32_t first) {
  for (uint32_t i = first;
       i < stack->count && stack->frames[i].binary == stack->frames[first].binary; i++) {
    if (!stack->frames[i].is_nameless && stack->frames[i].code != KP_CODE_RUNTIME) {
      return i;
    }
  }
  return first;
}

static uint32_t first_frame_of(const kp_stack *stack, kp_code code) {
  uint32_t first = 0;
  while (first < stack->count && stack->frames[first].code != code) {
    first++;
  }
  return prefer_named(stack, first);
}

static void charge(kp_stack *stack) {
  stack->charged = first_frame_of(stack, KP_CODE_OWN);
  if (stack->charged == stack->count) {
    stack->charged = first_frame_of(stack, KP_CODE_PACKAGE);
  }
  if (stack->charged == stack->count) {
    stack->beneath = stack->frames;
    return;
  }
  for (uint32_t i = stack->charged; i-- > 0 && !stack->beneath;) {
    if (stack->frames[i].code != stack->frames[stack->charged].code) {
      stack->beneath = &stack->frames[i];
    }
  }
}

kp_stack kp_sites_stack(kp_sites *sites, const char *backtrace) {
  if (!sites || !*backtrace) {
    return (kp_stack){0};
  }
  uint32_t known = sites->backtraces.count;
  uint32_t id = kp_strings_intern(&sites->backtraces, kp_string_key(backtrace, strlen(backtrace)));
  kp_check_memory(id != KP_NONE);
  if (id == known) {
    kp_stack stack = {.is_cut = true};
    if (*backtrace == '=') {
      add_place(&stack, kp_place_resolved(sites->places, backtrace));
    } else {
      stack.is_cut = !add_addresses(sites, &stack, backtrace);
    }
    if (stack.frames) {
      drop_start_up(&stack);
      charge(&stack);
    }
    sites->stacks = kp_xgrow(sites->stacks, id, sizeof stack);
    sites->stacks[id] = stack;
  }
  return sites->stacks[id];
}

/* The innermost frames that could stand for a stack. A package's frames count only where they have
 * lines, or if the user has none. */
static uint32_t site_frames(kp_sites *sites, const char *backtrace,
                            const kp_stack_frame *frames[KP_MAX_WRAPPERS + 1]) {
  kp_stack stack = kp_sites_stack(sites, backtrace);
  uint32_t count = 0;
  for (uint32_t i = 0; i < stack.count && count <= KP_MAX_WRAPPERS; i++) {
    const kp_stack_frame *frame = &stack.frames[i];
    if (frame->code != KP_CODE_RUNTIME && (i >= stack.charged || frame->site.file)) {
      frames[count++] = frame;
    }
  }
  return count;
}

static void learn_from(kp_sites *sites, const char *backtrace, uint32_t label,
                       kp_stack_purpose purpose) {
  const kp_stack_frame *frames[KP_MAX_WRAPPERS + 1];
  uint32_t count = site_frames(sites, backtrace, frames);
  kp_wrappers_learn(&sites->wrappers, frames, count, label, purpose);
}

static void learn_from_node(kp_sites *sites, const char *backtrace, uint32_t node) {
  kp_key key = kp_row_key(sites->profile, KP_TABLE_NODES, node);
  learn_from(sites, backtrace, key.label, key.tag == KP_KIND_MPI ? KP_FOR_MPI_CALL : KP_FOR_OTHER);
}

static void learn_wrappers(kp_sites *sites) {
  const kp_profile *profile = sites->profile;
  for (uint32_t node = 0; node < kp_row_count(profile, KP_TABLE_NODES); node++) {
    /* What Kokkos launches for a View has the View's stack, and a label of its own. */
    if (strncmp(kp_node_label(profile, node), "Kokkos::", strlen("Kokkos::")) != 0 &&
        kp_node_kind(profile, node) != KP_KIND_FENCE) {
      learn_from_node(sites, kp_get_text(profile, KP_NODE_SITE, node), node);
    }
  }
  kp_table calls = kp_sample_tables_of(&profile->schema).call_sites;
  for (uint32_t row = 0; row < kp_row_count(profile, calls); row++) {
    uint32_t node = kp_row_key(profile, calls, row).node;
    if (kp_node_kind(profile, node) == KP_KIND_MPI) {
      learn_from_node(sites, kp_row_label(profile, calls, row), node);
    }
  }
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_ALLOCS); row++) {
    learn_from(sites, kp_get_text(profile, KP_ALLOC_SITE, row),
               kp_row_key(profile, KP_TABLE_ALLOCS, row).label, KP_FOR_VIEW);
  }
  sites->knows_wrappers = true;
}

bool kp_sites_resolve(kp_sites *sites, const char *backtrace, kp_site *site) {
  const kp_stack_frame *frames[KP_MAX_WRAPPERS + 1];
  uint32_t count = site_frames(sites, backtrace, frames);
  if (count == 0) {
    *site = (kp_site){0};
    return false;
  }
  if (count > 1 && !sites->knows_wrappers) {
    learn_wrappers(sites);
  }
  *site = frames[kp_wrappers_count(&sites->wrappers, frames, count)]->site;
  return true;
}

void kp_json_site_members(kp_json *json, const kp_site *site) {
  kp_json_string(json, "function", site->function);
  kp_json_string(json, "file", site->file);
  kp_json_number(json, "line", site->line ? (double)site->line : NAN);
}

void kp_json_site(kp_json *json, kp_sites *sites, const char *backtrace) {
  kp_site site;
  if (kp_sites_resolve(sites, backtrace, &site)) {
    kp_json_object(json, "site");
    kp_json_site_members(json, &site);
    kp_json_end_object(json);
  }
}

static bool names_a_stack(const char *name) {
  size_t length = name ? strlen(name) : 0;
  return length >= strlen("stack") && strcmp(name + length - strlen("stack"), "stack") == 0;
}

static void resolve_table(kp_sites *sites, kp_table table) {
  const kp_profile *profile = sites->profile;
  const kp_table_info *info = kp_table_of(profile, table);
  uint32_t rows = kp_row_count(profile, table);
  for (uint32_t row = 0; row < rows; row++) {
    kp_key key = kp_row_key(profile, table, row);
    if (!info->label_is_number && names_a_stack(info->label)) {
      kp_sites_stack(sites, kp_text(profile, key.label));
    }
    if (info->tag_is_text && names_a_stack(info->tag)) {
      kp_sites_stack(sites, kp_text(profile, key.tag));
    }
  }
  KP_EACH_METRIC (metric, profile, table) {
    const kp_metric_info *column = kp_metric_of(profile, metric);
    bool holds_stacks = metric == KP_NODE_SITE || metric == KP_ALLOC_SITE ||
                        (column->rule == KP_RULE_TEXT && names_a_stack(column->name));
    for (uint32_t row = 0; holds_stacks && row < rows; row++) {
      kp_sites_stack(sites, kp_get_text(profile, metric, row));
    }
  }
}

static void write_place(kp_json *json, const kp_place *place) {
  static const char *const codes[] = {
      [KP_CODE_OWN] = "own", [KP_CODE_PACKAGE] = "package", [KP_CODE_RUNTIME] = "runtime"};
  kp_json_object(json, NULL);
  kp_json_string(json, "address", place->address);
  kp_json_string(json, "binary", place->frames[0].binary);
  kp_json_bool(json, "named", !place->frames[0].is_nameless);
  kp_json_array(json, "functions");
  for (uint32_t i = 0; i < place->count; i++) {
    kp_json_object(json, NULL);
    kp_json_site_members(json, &place->frames[i].site);
    kp_json_string(json, "code", codes[place->frames[i].code]);
    kp_json_end_object(json);
  }
  kp_json_end_array(json);
  kp_json_end_object(json);
}

void kp_json_frames(kp_json *json, kp_sites *sites) {
  for (kp_table table = 0; table < sites->profile->schema.table_count; table++) {
    resolve_table(sites, table);
  }
  uint32_t count = 0;
  const kp_place **places = kp_places_in_order(sites->places, &count);
  if (count > 0) {
    kp_json_array(json, "frames");
    for (uint32_t i = 0; i < count; i++) {
      write_place(json, places[i]);
    }
    kp_json_end_array(json);
  }
  free(places);
}
