/* The tool's own use of MPI: the name service, and messages on a communicator of its own. Waits
 * sleep, because MPI's own spin and would take the cores of ranks that are still working. */
#include <string.h>
#include <time.h>

#include "libkpmpi/modules/mpi/shim/pmpi.h"

/* In seconds. */
static const double LONGEST_NAP = 1e-3;
static const double SPIN = 100e-6;

/* The largest tag that every MPI has. */
enum { IDLE_TAG = 32767 };

static MPI_Comm own;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void nap(double seconds) {
  struct timespec time = {0, (long)((seconds < LONGEST_NAP ? seconds : LONGEST_NAP) * 1e9)};
  nanosleep(&time, NULL);
}

/* A buffered send, or one whose request was freed, may need this rank's help to arrive. A probe
 * gives it, and takes no message. */
static void pause_with_progress(double seconds) {
  double end = now() + seconds;
  while (seconds > 0) {
    int found = 0;
    nap(seconds);
    kp_pmpi.Iprobe(MPI_ANY_SOURCE, IDLE_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    seconds = end - now();
  }
}

const kp_waiting kp_mpi_waiting = {now, pause_with_progress};

/* Without a range, Open MPI 5 sends its launcher an uninitialised one. */
static MPI_Info new_range(void) {
  MPI_Info info = MPI_INFO_NULL;
  if (kp_pmpi.Info_create(&info) == MPI_SUCCESS) {
    kp_pmpi.Info_set(info, "range", "session");
  }
  return info;
}

static bool publish(const char *name) {
  MPI_Info range = new_range();
  int result = kp_pmpi.Publish_name(name, range, "1");
  kp_pmpi.Info_free(&range);
  return result == MPI_SUCCESS;
}

static bool is_published(const char *name) {
  /* MPI_MAX_PORT_NAME differs between the libraries of one family. */
  char value[8192] = "";
  MPI_Info range = new_range();
  int result = kp_pmpi.Lookup_name(name, range, value);
  kp_pmpi.Info_free(&range);
  return result == MPI_SUCCESS && strcmp(value, "1") == 0;
}

const kp_name_service kp_mpi_names = {publish, is_published};

/* Testing one request moves all of them. */
static bool complete(MPI_Request *request) {
  double start = now();
  int done = 0;
  while (kp_pmpi.Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS) {
    if (done) {
      return true;
    }
    double waited = now() - start;
    if (waited > SPIN) {
      nap(waited / 4);
    }
  }
  return false;
}

static bool send_to(uint32_t peer, const void *data, size_t size) {
  MPI_Request request;
  return kp_pmpi.Isend(data, (int)size, MPI_BYTE, (int)peer, 0, own, &request) == MPI_SUCCESS &&
         complete(&request);
}

static bool receive(const kp_transfer *transfers, uint32_t count) {
  MPI_Request requests[KP_MAX_TRANSFERS];
  uint32_t posted = 0;
  for (const kp_transfer *it = transfers; it < transfers + count; it++) {
    posted += kp_pmpi.Irecv(it->data, (int)it->size, MPI_BYTE, (int)it->peer, 0, own,
                            &requests[posted]) == MPI_SUCCESS;
  }
  bool all = posted == count;
  for (uint32_t i = 0; i < posted; i++) {
    all &= complete(&requests[i]);
  }
  return all;
}

/* MPI_Comm_dup would run the copy callbacks of the application's attributes. */
const kp_link *kp_mpi_connect(void) {
  static const kp_link link = {send_to, receive};
  MPI_Group everyone;
  kp_pmpi.Comm_group(MPI_COMM_WORLD, &everyone);
  int result = kp_pmpi.Comm_create(MPI_COMM_WORLD, everyone, &own);
  kp_pmpi.Group_free(&everyone);
  if (result != MPI_SUCCESS) {
    return NULL;
  }
  kp_pmpi.Comm_set_errhandler(own, MPI_ERRORS_RETURN);
  return &link;
}

void kp_mpi_disconnect(void) { kp_pmpi.Comm_free(&own); }
