#include "kpreport/base/rank_set.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool kp_rank_set_init(kp_rank_set *set, uint32_t size, kp_error *error) {
  *set = (kp_rank_set){calloc(size / 64 + 1, sizeof *set->words), size, 0};
  return set->words || KP_FAIL(error, "out of memory");
}

void kp_rank_set_free(kp_rank_set *set) {
  free(set->words);
  *set = (kp_rank_set){0};
}

static bool take_number(const char **at, unsigned long *number) {
  *at += strspn(*at, " ");
  char *end = NULL;
  bool found = isdigit((unsigned char)**at);
  *number = strtoul(*at, &end, 10);
  *at = end + strspn(end, " ");
  return found;
}

bool kp_rank_set_parse(kp_rank_set *set, const char *text, kp_error *error) {
  if (!text) {
    memset(set->words, 0xff, (set->size / 64 + 1) * sizeof *set->words);
    set->count = set->size;
    return true;
  }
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
