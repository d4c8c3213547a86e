#include "kpreport/render/otf2/regions.h"

#include <string.h>
#include <strings.h>

typedef struct {
  const char *name;
  OTF2_CollectiveOp operation;
  OTF2_RegionRole role;
} collective;

#define COLLECTIVE(name, role)                                                                     \
  { #name, OTF2_COLLECTIVE_OP_##name, OTF2_REGION_ROLE_##role }

static const collective collectives[] = {
    COLLECTIVE(BARRIER, BARRIER),
    COLLECTIVE(BCAST, COLL_ONE2ALL),
    COLLECTIVE(SCATTER, COLL_ONE2ALL),
    COLLECTIVE(SCATTERV, COLL_ONE2ALL),
    COLLECTIVE(GATHER, COLL_ALL2ONE),
    COLLECTIVE(GATHERV, COLL_ALL2ONE),
    COLLECTIVE(REDUCE, COLL_ALL2ONE),
    COLLECTIVE(ALLGATHER, COLL_ALL2ALL),
    COLLECTIVE(ALLGATHERV, COLL_ALL2ALL),
    COLLECTIVE(ALLTOALL, COLL_ALL2ALL),
    COLLECTIVE(ALLTOALLV, COLL_ALL2ALL),
    COLLECTIVE(ALLTOALLW, COLL_ALL2ALL),
    COLLECTIVE(ALLREDUCE, COLL_ALL2ALL),
    COLLECTIVE(REDUCE_SCATTER, COLL_ALL2ALL),
    COLLECTIVE(REDUCE_SCATTER_BLOCK, COLL_ALL2ALL),
    COLLECTIVE(SCAN, COLL_OTHER),
    COLLECTIVE(EXSCAN, COLL_OTHER),
};

/* "Allreduce" for MPI_Allreduce, and "allreduce" for MPI_Iallreduce. */
static const char *blocking_name(const char *label) {
  if (strncmp(label, "MPI_", 4) != 0) {
    return label;
  }
  return label[4] == 'I' ? label + 5 : label + 4;
}

static const collective *find_collective(const char *label) {
  for (size_t i = 0; i < sizeof collectives / sizeof *collectives; i++) {
    if (strcasecmp(blocking_name(label), collectives[i].name) == 0) {
      return &collectives[i];
    }
  }
  return NULL;
}

bool kp_otf2_collective_of(const char *label, OTF2_CollectiveOp *operation) {
  const collective *found = find_collective(label);
  if (found) {
    *operation = found->operation;
  }
  return found != NULL;
}

static OTF2_RegionRole role_of_mpi_call(const char *label) {
  const collective *found = find_collective(label);
  if (found) {
    return found->role;
  }
  if (strcasestr(label, "send") || strcasestr(label, "recv") || strcasestr(label, "probe")) {
    return OTF2_REGION_ROLE_POINT2POINT;
  }
  return strstr(label, "MPI_File_") ? OTF2_REGION_ROLE_FILE_IO : OTF2_REGION_ROLE_FUNCTION;
}

kp_otf2_class kp_otf2_class_of(const char *label, unsigned kind) {
  const char *name = kp_kind_name(kind);
  switch (kind) {
  case KP_OTF2_SECTION:
    return (kp_otf2_class){"section", OTF2_REGION_ROLE_CODE, OTF2_PARADIGM_USER};
  case KP_OTF2_GPU_WORK:
    return (kp_otf2_class){"gpu", OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_CUDA};
  case KP_KIND_REGION:
    return (kp_otf2_class){name, OTF2_REGION_ROLE_CODE, OTF2_PARADIGM_USER};
  case KP_KIND_MARK:
    return (kp_otf2_class){name, OTF2_REGION_ROLE_ARTIFICIAL, OTF2_PARADIGM_USER};
  case KP_KIND_MPI:
    return (kp_otf2_class){name, role_of_mpi_call(label), OTF2_PARADIGM_MPI};
  case KP_KIND_COPY:
    return (kp_otf2_class){name, OTF2_REGION_ROLE_DATA_TRANSFER, OTF2_PARADIGM_KOKKOS};
  case KP_KIND_FENCE:
    return (kp_otf2_class){name, OTF2_REGION_ROLE_BARRIER, OTF2_PARADIGM_KOKKOS};
  default:
    return (kp_otf2_class){name, OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_KOKKOS};
  }
}
