/* What each address of a profile's stacks stands for. */
#ifndef KP_PLACES_H
#define KP_PLACES_H

#include "formats/model/profile.h"
#include "formats/model/stack.h"

/* The functions at one address, from the innermost inlined one out. There is at least one. */
typedef struct {
  const char *address; /* "NAME+OFFSET" */
  kp_stack_frame *frames;
  uint32_t count;
} kp_place;

typedef struct kp_places kp_places;

/* The caller closes the result, which owns all that it returns. The profile must outlive it. */
kp_places *kp_places_open(const kp_profile *profile);
void kp_places_close(kp_places *places);

/* The place at an offset in the binary with that name; NULL if the profile has no such binary. */
const kp_place *kp_place_at(kp_places *places, const char *name, size_t length, uint64_t offset);

/* The place that a resolved text describes: see "Sites" in docs/kpt-format.md. NULL if the text is
 * damaged. Its address is empty. */
const kp_place *kp_place_resolved(kp_places *places, const char *text);

/* All places that have an address and were asked for, by address. The caller frees the list. */
const kp_place **kp_places_in_order(const kp_places *places, uint32_t *count);

#endif
