/* A shim's entry point: binding to the loaded MPI, its state, and the attribute. */
#include <stdio.h>

#include "libkpmpi/modules/mpi/shim/pmpi.h"

kp_pmpi_table kp_pmpi;
kp_shim_host kp_host;

static MPI_Errhandler world_handler;
static MPI_Errhandler self_handler;

static bool bind_to_library(const kp_shim_host *host, kp_error *error) {
  static const struct {
    const char *name;
    void *place;
  } symbols[] = {
#define FUNCTION(name) {"PMPI_" #name, &kp_pmpi.name},
#define OBJECT(name) {#name, &kp_pmpi.name},
      KP_PMPI_FUNCTIONS(FUNCTION) KP_PMPI_OBJECTS(OBJECT)};
  kp_host = *host;
  for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
    void *address = host->symbol(symbols[i].name);
    if (!address) {
      snprintf(error->text, sizeof error->text, "it lacks %s", symbols[i].name);
      return false;
    }
    __builtin_memcpy(symbols[i].place, &address, sizeof address);
  }
  return true;
}

kp_mpi_phase kp_mpi_phase_now(void) {
  int initialised = 0;
  int finalized = 0;
  kp_pmpi.Initialized(&initialised);
  kp_pmpi.Finalized(&finalized);
  return finalized ? KP_MPI_OVER : initialised ? KP_MPI_UP : KP_MPI_NOT_YET;
}

static kp_mpi_place place(void) {
  int rank = 0;
  int size = 1;
  kp_pmpi.Comm_rank(MPI_COMM_WORLD, &rank);
  kp_pmpi.Comm_size(MPI_COMM_WORLD, &size);
  return (kp_mpi_place){(uint32_t)rank, (uint32_t)size};
}

/* Under MPI_THREAD_SERIALIZED, another thread may be inside MPI at any time. */
static bool may_call(void) {
  int level = MPI_THREAD_SINGLE;
  int is_main = 0;
  kp_pmpi.Query_thread(&level);
  kp_pmpi.Is_thread_main(&is_main);
  return !kp_inside_mpi() &&
         (level == MPI_THREAD_MULTIPLE || (is_main && level != MPI_THREAD_SERIALIZED));
}

/* Errors that belong to no communicator go to MPI_COMM_WORLD before MPI 4, and to MPI_COMM_SELF
 * from then on. */
static void borrow(void) {
  kp_pmpi.Comm_get_errhandler(MPI_COMM_WORLD, &world_handler);
  kp_pmpi.Comm_get_errhandler(MPI_COMM_SELF, &self_handler);
  kp_pmpi.Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  kp_pmpi.Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

static void give_back(void) {
  kp_pmpi.Comm_set_errhandler(MPI_COMM_WORLD, world_handler);
  kp_pmpi.Comm_set_errhandler(MPI_COMM_SELF, self_handler);
  kp_pmpi.Errhandler_free(&world_handler);
  kp_pmpi.Errhandler_free(&self_handler);
}

static int copy_nothing(MPI_Comm comm, int key, void *state, void *value, void *copy, int *copied) {
  (void)comm, (void)key, (void)state, (void)value, (void)copy;
  *copied = 0;
  return MPI_SUCCESS;
}

static int on_delete(MPI_Comm comm, int key, void *value, void *state) {
  (void)comm, (void)key, (void)value, (void)state;
  kp_host.detached();
  return MPI_SUCCESS;
}

bool kp_mpi_on_free(MPI_Comm comm, MPI_Comm_delete_attr_function *function, void *value) {
  int key = MPI_KEYVAL_INVALID;
  if (kp_pmpi.Comm_create_keyval(copy_nothing, function, &key, NULL) != MPI_SUCCESS) {
    return false;
  }
  bool attached = kp_pmpi.Comm_set_attr(comm, key, value) == MPI_SUCCESS;
  kp_pmpi.Comm_free_keyval(&key);
  return attached;
}

static bool attach(void) { return kp_mpi_on_free(MPI_COMM_SELF, on_delete, NULL); }

__attribute__((visibility("default"))) const kp_shim kpmpi_shim = {
    .bind = bind_to_library,
    .phase = kp_mpi_phase_now,
    .place = place,
    .may_call = may_call,
    .borrow = borrow,
    .give_back = give_back,
    .attach = attach,
    .waiting = &kp_mpi_waiting,
    .names = &kp_mpi_names,
    .connect = kp_mpi_connect,
    .disconnect = kp_mpi_disconnect,
    .objects = &kp_objects,
    .wrappers = kp_wrappers,
};
