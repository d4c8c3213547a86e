#include "libkpmpi/modules/mpi/shim/bytes.h"

uint64_t kp_bytes_of_any_type(MPI_Count count, MPI_Datatype type) {
  MPI_Count size = 0;
  if (count <= 0 || type == MPI_DATATYPE_NULL) {
    return 0;
  }
  kp_pmpi.Type_size_x(type, &size);
  return size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}

int kp_rank_in(MPI_Comm comm) {
  int rank = 0;
  kp_pmpi.Comm_rank(comm, &rank);
  return rank;
}

unsigned kp_group_size(MPI_Comm comm) {
  int size = 0;
  kp_pmpi.Comm_size(comm, &size);
  return (unsigned)size;
}

unsigned kp_peers(MPI_Comm comm) {
  int is_inter = 0;
  int size = 0;
  kp_pmpi.Comm_test_inter(comm, &is_inter);
  (is_inter ? kp_pmpi.Comm_remote_size : kp_pmpi.Comm_size)(comm, &size);
  return (unsigned)size;
}

unsigned kp_neighbours(MPI_Comm comm) {
  int topology = MPI_UNDEFINED;
  int count = 0;
  kp_pmpi.Topo_test(comm, &topology);
  if (topology == MPI_CART) {
    kp_pmpi.Cartdim_get(comm, &count);
    count *= 2;
  } else if (topology == MPI_GRAPH) {
    kp_pmpi.Graph_neighbors_count(comm, kp_rank_in(comm), &count);
  } else if (topology == MPI_DIST_GRAPH) {
    int sources = 0;
    int weighted = 0;
    kp_pmpi.Dist_graph_neighbors_count(comm, &sources, &count, &weighted);
  }
  return (unsigned)count;
}

static MPI_Count count_at(const void *counts, size_t width, unsigned index) {
  return width == sizeof(int) ? ((const int *)counts)[index] : ((const MPI_Count *)counts)[index];
}

uint64_t kp_bytes_of_all(const void *counts, size_t width, unsigned length, MPI_Datatype type) {
  MPI_Count total = 0;
  for (unsigned i = 0; i < length; i++) {
    total += count_at(counts, width, i);
  }
  return kp_bytes(total, type);
}

uint64_t kp_bytes_of_each(const void *counts, size_t width, unsigned length,
                          const MPI_Datatype *types) {
  uint64_t total = 0;
  for (unsigned i = 0; i < length; i++) {
    MPI_Count count = count_at(counts, width, i);
    total += count ? kp_bytes(count, types[i]) : 0;
  }
  return total;
}
