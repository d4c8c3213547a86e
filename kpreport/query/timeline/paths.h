/* Finds one profile's call paths in another. */
#ifndef KP_PATHS_H
#define KP_PATHS_H

#include "formats/base/buffer.h"
#include "formats/model/profile.h"

/* Makes `rows` a uint32_t for each node of `from`: the node of `into` with the same path. One that
 * is not there is added if `add`, and is KP_NONE if not. False when out of memory. */
bool kp_map_paths(kp_buffer *rows, const kp_profile *from, kp_profile *into, bool add);

#endif
