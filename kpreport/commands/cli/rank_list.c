#include "kpreport/commands/cli/rank_list.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool take_number(const char **at, unsigned long *number) {
  *at += strspn(*at, " ");
  char *end = NULL;
  bool found = isdigit((unsigned char)**at);
  *number = strtoul(*at, &end, 10);
  *at = end + strspn(end, " ");
  return found;
}

bool kp_parse_rank_list(const char *text, const kp_run *run, kp_rank_set *set, kp_error *error) {
  /* A run that does not know its size has no rank files, which loading it will say. */
  *set = kp_rank_set_new(kp_run_size(run) ? kp_run_size(run) : KP_MAX_RANKS);
  const char *at = text;
  do {
    unsigned long first = 0;
    bool ok = take_number(&at, &first);
    unsigned long last = first;
    if (ok && *at == '-') {
      at++;
      ok = take_number(&at, &last);
    }
    if (!ok || last < first || (*at && *at != ',')) {
      return KP_FAIL(error, "--ranks: '%s' is not a list of ranks such as 0,4-7", text);
    }
    if (last >= set->size) {
      return KP_FAIL(error, "--ranks: the run has no rank %lu; its last is %u", last,
                     set->size - 1);
    }
    for (unsigned long rank = first; rank <= last; rank++) {
      kp_rank_set_add(set, (uint32_t)rank);
    }
  } while (*at++);
  return true;
}
