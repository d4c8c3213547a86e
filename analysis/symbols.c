#include "analysis/symbols.h"

#include <stdio.h>
#include <string.h>

#include "formats/model/label.h"

enum { NAME_WIDTH = 50 };

kp_stack kp_stack_of(const kp_symbols *symbols, const char *backtrace) {
  return symbols ? symbols->stack_of(symbols->context, backtrace) : (kp_stack){0};
}

uint32_t kp_stack_find(const kp_stack *stack, const char *function) {
  for (uint32_t frame = stack->count; frame-- > 0;) {
    if (stack->frames[frame].site.function == function) {
      return frame;
    }
  }
  return stack->count;
}

char *kp_site_as_backtrace(const kp_site *site) {
  char *text = NULL;
  const char *file = site->file ? site->file : "";
  return asprintf(&text, "=%u\n%s\n%s", site->line, site->function, file) < 0 ? NULL : text;
}

kp_site_name kp_name_of_site(const kp_site *site) {
  kp_site_name name = {"an unknown line"};
  if (site && site->file) {
    snprintf(name.text, sizeof name.text, "%.240s:%u",
             kp_label_tail(basename(site->file), NAME_WIDTH).text, site->line);
  } else if (site) {
    snprintf(name.text, sizeof name.text, "%.240s",
             kp_label_short(site->function, NAME_WIDTH).text);
  }
  return name;
}

kp_line kp_name_of_gap(const kp_profile *profile, const kp_symbols *symbols, uint32_t row) {
  kp_key key = kp_row_key(profile, kp_sample_tables_of(&profile->schema).gaps, row);
  kp_stack from = kp_stack_of(symbols, kp_text(profile, key.label));
  kp_stack to = kp_stack_of(symbols, kp_text(profile, key.tag));
  kp_line line = {""};
  kp_line_add(&line, "between %s and %s",
              key.label ? kp_name_of_site(kp_charged_site(&from)).text : "the start",
              key.tag ? kp_name_of_site(kp_charged_site(&to)).text : "the end");
  return line;
}
