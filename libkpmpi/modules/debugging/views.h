/* The live Views that CHECK or DUMP has picked. The module's lock guards all of this, and since a
 * free waits for that lock, a View in the list has not been freed. */
#ifndef KP_DEBUGGED_VIEWS_H
#define KP_DEBUGGED_VIEWS_H

#include <stdbool.h>
#include <stdint.h>

#include "libkpmpi/base/labels.h"

/* What the module knows of a label, as that of Views and as that of kernels or copies. */
typedef struct {
  const kp_label *label;
  bool is_checked; /* CHECK picks it, and has not reported it yet */
  bool is_dumped;
  bool is_dump_kernel;
  uint64_t calls; /* that have begun, on all paths and threads */
} kp_label_use;

typedef struct {
  kp_label_use *use;
  uintptr_t block; /* where the allocation starts, with Kokkos's header */
  uint64_t bytes;  /* without the header */
  bool is_cuda;
  /* For CHECK: whether it has been looked at, and a bit for each element that was not finite from
   * the start and has stayed so. NULL if there is none. */
  bool has_baseline;
  uint64_t *leftovers;
  size_t leftovers_size;
  uint32_t file_number; /* for DUMP: from 1 among the Views whose files have one name */
} kp_view;

enum {
  /* The hooks give the address of Kokkos's SharedAllocationHeader, and the size of what follows. */
  KP_VIEW_HEADER_SIZE = 128,
  KP_VIEW_LABEL_WIDTH = 100, /* in messages */
  KP_MAX_DEBUGGED_VIEWS = 16384,
};

/* The Views, oldest first. Adding or removing one moves the others. */
uint32_t kp_view_count(void);
kp_view *kp_view_at(uint32_t place);

/* Appends a copy of the View and returns that, or NULL if there is no room. */
kp_view *kp_views_add(kp_view view);

/* Frees the View's `leftovers`. */
void kp_view_forget_leftovers(kp_view *view);

/* Forgets the View whose allocation starts at `block`, if there is one. */
void kp_views_remove(uintptr_t block);

/* Counts a warning for the report, and has rank 0 print it, unless *warned says that it was. */
void kp_views_warn_once(bool *warned, const char *code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
