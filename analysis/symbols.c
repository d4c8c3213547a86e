#include "analysis/symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* The length of the name up to its last list of parameters. */
static size_t without_parameters(const char *function) {
  const char *at = strrchr(function, ')');
  if (!at || (at[1] && at[1] != ' ')) {
    return strlen(function);
  }
  for (int depth = 0; at > function; at--) {
    depth += (*at == ')') - (*at == '(');
    if (depth == 0) {
      break;
    }
  }
  size_t length = (size_t)(at - function);
  size_t word = strlen("operator");
  bool is_the_name = length >= word && strncmp(at - word, "operator", word) == 0;
  return length == 0 || is_the_name ? strlen(function) : length;
}

/* Only a template's name starts with its result type, which ends at the last space of its level. */
static size_t result_type_length(const char *function, size_t length) {
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; length > 0 && function[length - 1] == '>' && i < length; i++) {
    if (depth == 0 && strncmp(function + i, "operator", strlen("operator")) == 0) {
      break;
    }
    depth += (strchr("<({", function[i]) != NULL) - (strchr(">)}", function[i]) != NULL);
    if (depth == 0 && function[i] == ')') {
      break;
    }
    if (depth == 0 && function[i] == ' ') {
      start = i + 1;
    }
  }
  return start;
}

kp_shown_label kp_function_shown(const char *function, size_t width) {
  size_t length = without_parameters(function);
  size_t start = result_type_length(function, length);
  char *name = strndup(function + start, length - start);
  kp_shown_label shown = kp_label_shown(name ? name : function, width);
  free(name);
  return shown;
}

kp_site_name kp_name_of_site(const kp_site *site) {
  kp_site_name name = {"an unknown line"};
  if (site && site->file) {
    snprintf(name.text, sizeof name.text, "%.240s:%u",
             kp_label_tail(basename(site->file), NAME_WIDTH).text, site->line);
  } else if (site) {
    snprintf(name.text, sizeof name.text, "%.240s",
             kp_function_shown(site->function, NAME_WIDTH).text);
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
