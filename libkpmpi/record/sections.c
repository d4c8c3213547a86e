#include "libkpmpi/record/sections.h"

#include <stdio.h>

#include "formats/base/hash.h"
#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/map.h"
#include "libkpmpi/base/pool.h"
#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/label_filter.h"
#include "libkpmpi/record/modules.h"
#include "libkpmpi/record/numbered.h"
#include "libkpmpi/record/pause.h"

typedef struct {
  const kp_label *label;
  bool selected;
  _Atomic uint64_t calls;
  _Atomic uint64_t ticks;
} section_total;

typedef struct {
  section_total *_Atomic total; /* NULL once destroyed */
  _Atomic uint64_t start;       /* on the clock below; 0 while stopped */
  _Atomic bool counted;
  uint32_t next_free;
} section;

static kp_lock lock;
static kp_pool totals;
static kp_map totals_by_label;
static kp_pool sections; /* id - 1 */
static uint32_t first_free;

/* A clock that stands still while recording is paused. */
static uint64_t unpaused(uint64_t now) { return now - kp_paused_ticks(now); }

static section *section_at(uint32_t id) {
  return id - 1 < kp_pool_count(&sections) ? kp_pool_at(&sections, id - 1, sizeof(section)) : NULL;
}

static section_total *find_total(const char *label, size_t length) {
  uint64_t hash = kp_hash_bytes(label, length, 0);
  uint64_t probe = hash;
  section_total *total = NULL;
  do {
    total = kp_map_next(&totals_by_label, hash, &probe);
  } while (total && !kp_label_is(total->label, label, length));
  return total;
}

static section_total *add_total(const kp_label *label, bool selected) {
  if (!label || !kp_map_reserve(&totals_by_label)) {
    return NULL;
  }
  section_total *total = kp_pool_next(&totals, sizeof *total);
  if (total) {
    total->label = label;
    total->selected = selected;
    kp_map_insert(&totals_by_label, kp_hash_bytes(label->text, label->length, 0), total);
    kp_pool_publish(&totals);
  }
  return total;
}

static section_total *total_of(const char *label) {
  size_t length = kp_label_length(label);
  section_total *total = find_total(label, length);
  if (total) {
    return total;
  }
  bool selected = kp_filter_matches(KP_KIND_REGION, label);
  uint32_t count = kp_pool_count(&totals);
  /* These two places are no node's, since a child never has the root's kind. */
  kp_family *family = kp_full_family_of(label, length, selected, count);
  if (family) {
    if (!family->shared) {
      family->shared = add_total(kp_shared_label(label, length, NULL), selected);
    }
    total = family->shared;
  } else if (count < KP_MAX_NAMED_ROWS) {
    total = add_total(kp_label_intern(label, length), selected);
  }
  if (!total) {
    total = find_total(KP_OTHER_LABEL, strlen(KP_OTHER_LABEL));
  }
  return total ? total : add_total(kp_label_own(KP_OTHER_LABEL), selected);
}

uint32_t kp_section_create(const char *label) {
  kp_lock_take(&lock);
  section_total *total = total_of(label);
  if (total && !first_free && kp_pool_next(&sections, sizeof(section))) {
    kp_pool_publish(&sections);
    first_free = kp_pool_count(&sections);
  }
  uint32_t id = total ? first_free : 0;
  if (id) {
    first_free = section_at(id)->next_free;
    atomic_store(&section_at(id)->total, total);
  }
  kp_lock_drop(&lock);
  return id;
}

static void warn(const kp_node *node, const section_total *total, const char *what) {
  char message[256];
  snprintf(message, sizeof message, "section \"%.*s\" %s",
           (int)kp_utf8_cut(total->label->text, total->label->length, 128), total->label->text,
           what);
  kp_fact_warning(node, "section-misuse", message);
}

static section_total *live_total(const kp_thread *thread, uint32_t id) {
  section_total *total = section_at(id) ? atomic_load(&section_at(id)->total) : NULL;
  if (!total) {
    kp_fact_warning(KP_LOAD(thread->top), "section-misuse",
                    "a section was used that was not created, or was destroyed");
  }
  return total;
}

static void emit(kp_thread *thread, kp_event_type type, const section_total *total, uint64_t now) {
  if (kp_modules_watch(thread) && total->selected) {
    kp_event event = {
        .type = type, .ticks = now, .node = KP_LOAD(thread->top), .section = total->label};
    kp_modules_event(thread, &event);
  }
}

void kp_section_start(kp_thread *thread, uint32_t id) {
  section_total *total = live_total(thread, id);
  uint64_t stopped = 0;
  uint64_t now = kp_ticks();
  if (total && !atomic_compare_exchange_strong(&section_at(id)->start, &stopped, unpaused(now))) {
    warn(KP_LOAD(thread->top), total, "was started while it was running");
  } else if (total) {
    KP_STORE(section_at(id)->counted, !kp_is_paused());
    if (!kp_is_paused()) {
      atomic_fetch_add(&total->calls, 1);
      emit(thread, KP_EVENT_SECTION_START, total, now);
    }
  }
}

void kp_section_stop(kp_thread *thread, uint32_t id) {
  uint64_t now = kp_ticks();
  section_total *total = live_total(thread, id);
  uint64_t start = total ? atomic_exchange(&section_at(id)->start, 0) : 0;
  if (total && !start) {
    warn(KP_LOAD(thread->top), total, "was stopped while it was not running");
  } else if (total) {
    uint64_t end = unpaused(now);
    atomic_fetch_add(&total->ticks, end > start ? end - start : 0);
    if (KP_LOAD(section_at(id)->counted)) {
      emit(thread, KP_EVENT_SECTION_STOP, total, now);
    } else if (end > start) {
      atomic_fetch_add(&total->calls, 1);
    }
  }
}

void kp_section_destroy(kp_thread *thread, uint32_t id) {
  if (!live_total(thread, id)) {
    return;
  }
  if (atomic_load(&section_at(id)->start)) {
    kp_section_stop(thread, id);
  }
  kp_lock_take(&lock);
  if (atomic_exchange(&section_at(id)->total, NULL)) {
    section_at(id)->next_free = first_free;
    first_free = id;
  }
  kp_lock_drop(&lock);
}

void kp_sections_finish(void) {
  for (uint32_t id = 1; section_at(id); id++) {
    const section_total *total = atomic_load(&section_at(id)->total);
    if (total && atomic_load(&section_at(id)->start)) {
      warn(NULL, total, "was never stopped");
    }
  }
}

static void write_sections(const kp_snapshot *snapshot) {
  for (uint32_t id = 0; id < kp_pool_count(&totals); id++) {
    section_total *total = kp_pool_at(&totals, id, sizeof *total);
    if (total->selected && atomic_load(&total->calls) &&
        kp_snapshot_row(snapshot, NULL, total->label->id, 0)) {
      kp_snapshot_cell(snapshot, KP_SECTION_CALLS, atomic_load(&total->calls));
      kp_snapshot_cell(snapshot, KP_SECTION_TIME,
                       kp_ticks_to_ns(atomic_load(&total->ticks), snapshot->rate));
    }
  }
  uint64_t now = unpaused(snapshot->now);
  for (uint32_t id = 1; section_at(id); id++) {
    const section_total *total = atomic_load(&section_at(id)->total);
    uint64_t start = atomic_load(&section_at(id)->start);
    if (total && total->selected && start && now > start &&
        kp_snapshot_row(snapshot, NULL, total->label->id, 0)) {
      kp_snapshot_cell(snapshot, KP_SECTION_TIME, kp_ticks_to_ns(now - start, snapshot->rate));
    }
  }
}

void kp_sections_declare(void) { kp_declare_table(&kp_tables[KP_TABLE_SECTIONS], write_sections); }
