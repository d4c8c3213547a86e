/* How kpmpi's kinds of node and MPI's calls are classed in OTF2. */
#ifndef KP_OTF2_REGIONS_H
#define KP_OTF2_REGIONS_H

#include <otf2/otf2.h>

#include "formats/model/schema.h"

/* Beside the kinds of node, an OTF2 region can be one of these. */
enum { KP_OTF2_SECTION = KP_KIND_COUNT, KP_OTF2_GPU_WORK, KP_OTF2_REGION_KINDS };

typedef struct {
  const char *description; /* a constant: the kind's name */
  OTF2_RegionRole role;
  OTF2_Paradigm paradigm;
} kp_otf2_class;

kp_otf2_class kp_otf2_class_of(const char *label, unsigned kind);

/* Sets *operation for a call such as MPI_Allreduce or MPI_Iallreduce. False if OTF2 has no such
 * collective. */
bool kp_otf2_collective_of(const char *label, OTF2_CollectiveOp *operation);

#endif
