/* Applies the rules' path patterns and renames. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/utf8.h"
#include "formats/model/schema.h"
#include "kpreport/base/memory.h"
#include "kpreport/query/compare/rules.h"

/* Only * is special, since labels are full of brackets. */
static bool label_matches(const char *pattern, const char *label) {
  const char *after_star = NULL;
  const char *retry = NULL;
  while (*label) {
    if (*pattern == '*') {
      after_star = ++pattern;
      retry = label;
    } else if (*pattern == *label) {
      pattern++;
      label++;
    } else if (after_star) {
      pattern = after_star;
      label = ++retry;
    } else {
      return false;
    }
  }
  return pattern[strspn(pattern, "*")] == '\0';
}

static bool spans_levels(const kp_path_rule *rule, size_t step) {
  return strcmp(rule->steps[step], "**") == 0;
}

static uint64_t skip_empty_levels(const kp_path_rule *rule, uint64_t state) {
  for (size_t step = 0; step < rule->step_count; step++) {
    if (state >> step & 1 && spans_levels(rule, step)) {
      state |= (uint64_t)2 << step;
    }
  }
  return state;
}

uint64_t kp_pattern_start(const kp_path_rule *rule) { return skip_empty_levels(rule, 1); }

uint64_t kp_pattern_advance(const kp_path_rule *rule, uint64_t state, const char *label) {
  uint64_t next = !rule->anchored;
  for (size_t step = 0; step < rule->step_count; step++) {
    if (state >> step & 1 && label_matches(rule->steps[step], label)) {
      next |= (uint64_t)(spans_levels(rule, step) ? 1 : 2) << step;
    }
  }
  return skip_empty_levels(rule, next);
}

enum { GROUPS = 10 };

static void put_replacement(FILE *out, const char *replacement, const char *text,
                            const regmatch_t groups[GROUPS]) {
  for (const char *at = replacement; *at; at++) {
    if (at[0] == '\\' && at[1] >= '0' && at[1] <= '9') {
      regmatch_t group = groups[*++at - '0'];
      if (group.rm_eo > group.rm_so) {
        fwrite(text + group.rm_so, 1, (size_t)(group.rm_eo - group.rm_so), out);
      }
    } else {
      at += at[0] == '\\' && at[1] == '\\';
      fputc(*at, out);
    }
  }
}

static char *replace_all(const kp_rename *rename, const char *label, bool *matched) {
  char *text = NULL;
  size_t length = 0;
  FILE *out = kp_allocated(open_memstream(&text, &length));
  regmatch_t groups[GROUPS];
  const char *at = label;
  while (*at && ftell(out) < KP_MAX_LABEL &&
         regexec(&rename->pattern, at, GROUPS, groups, at == label ? 0 : REG_NOTBOL) == 0) {
    /* An empty match, as of "[0-9]*", replaces nothing. */
    if (groups[0].rm_eo == groups[0].rm_so) {
      fputc(*at++, out);
      continue;
    }
    fwrite(at, 1, (size_t)groups[0].rm_so, out);
    put_replacement(out, rename->replacement, at, groups);
    *matched = true;
    at += groups[0].rm_eo;
  }
  fputs(at, out);
  kp_check_memory(fclose(out) == 0);
  text[kp_utf8_cut(text, length, KP_MAX_LABEL)] = '\0';
  return text;
}

char *kp_rules_rename(const kp_rules *rules, const char *label, bool *matched) {
  char *text = kp_xstrdup(label);
  for (size_t i = 0; i < rules->rename_count; i++) {
    char *renamed = replace_all(&rules->renames[i], text, &matched[i]);
    free(text);
    text = renamed;
  }
  return text;
}
