/* What an archive's events refer to. It is collected while they are written, and written last. Each
 * function copies the texts that it is given. */
#ifndef KP_OTF2_DEFINITIONS_H
#define KP_OTF2_DEFINITIONS_H

#include <otf2/otf2.h>

#include "kpreport/query/timeline/pairing.h"

/* The attributes of a Leave event. */
enum { KP_OTF2_BYTES, KP_OTF2_UNFINISHED };

typedef struct kp_otf2_definitions kp_otf2_definitions;

/* The caller frees them. */
kp_otf2_definitions *kp_otf2_definitions_new(void);
void kp_otf2_definitions_free(kp_otf2_definitions *definitions);

/* The region with that label and kind (see regions.h), which is added if it is new. */
OTF2_RegionRef kp_otf2_define_region(kp_otf2_definitions *definitions, const char *label,
                                     unsigned kind);

/* Adds a rank's process. Ranks come in rising order, and their groups are numbered from 0. */
OTF2_LocationGroupRef kp_otf2_define_process(kp_otf2_definitions *definitions, uint32_t rank,
                                             const char *host);

/* Adds a GPU that a process uses. Its number comes after those of all `process_count` processes. */
OTF2_LocationGroupRef kp_otf2_define_gpu(kp_otf2_definitions *definitions,
                                         OTF2_LocationGroupRef process, uint32_t device,
                                         uint32_t process_count);

/* Adds a location once all of its events are written. A process's main thread must have the number
 * of that process as its `id`. */
void kp_otf2_define_location(kp_otf2_definitions *definitions, OTF2_LocationRef id,
                             const char *name, OTF2_LocationType type, OTF2_LocationGroupRef group,
                             uint64_t events);

/* Adds the metric of the bytes that a process has in use in a space, as `recorder` records it. */
OTF2_MetricRef kp_otf2_define_memory(kp_otf2_definitions *definitions, const char *space,
                                     OTF2_LocationGroupRef process, OTF2_LocationRef recorder);

typedef struct {
  kp_window events; /* the times that the trace covers */
  uint64_t real_ns; /* since 1970, of the first of those */
} kp_otf2_clock;

/* Writes them all, with the pairing's communicators under their numbers there. */
void kp_otf2_write_definitions(kp_otf2_definitions *definitions, OTF2_Archive *archive,
                               const kp_pairing *pairing, kp_otf2_clock clock);

#endif
