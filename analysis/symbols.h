/* How the analysis gets the names of a stack's frames. Only kpreport can read them from binaries,
 * so inside a job there are none. */
#ifndef KP_SYMBOLS_H
#define KP_SYMBOLS_H

#include "analysis/line.h"
#include "formats/model/label.h"
#include "formats/model/samples.h"
#include "formats/model/stack.h"

typedef struct {
  /* The stack must last as long as the context. Equal names have equal addresses. */
  kp_stack (*stack_of)(void *context, const char *backtrace);
  void *context;
} kp_symbols;

/* The frames of a stored backtrace. It has none if `symbols` is NULL. */
kp_stack kp_stack_of(const kp_symbols *symbols, const char *backtrace);

/* The line that the stack is charged to, or NULL if it has no frame outside the runtimes. */
static inline const kp_site *kp_charged_site(const kp_stack *stack) {
  return stack->charged < stack->count ? &stack->frames[stack->charged].site : NULL;
}

/* The place of the outermost frame of that function, or `stack->count` if it has none. */
uint32_t kp_stack_find(const kp_stack *stack, const char *function);

/* The site as a backtrace that needs no binary. The caller frees it; NULL when out of memory. */
char *kp_site_as_backtrace(const kp_site *site);

/* A function's name in at most `width` columns, without its result type and its parameters. */
kp_shown_label kp_function_shown(const char *function, size_t width);

/* "file.cpp:12", without the file's folder, or the function where no line is known. */
typedef struct {
  char text[256];
} kp_site_name;
kp_site_name kp_name_of_site(const kp_site *site);

/* "between a.cpp:12 and b.cpp:30" for a row of the table of gaps. */
kp_line kp_name_of_gap(const kp_profile *profile, const kp_symbols *symbols, uint32_t row);

#endif
