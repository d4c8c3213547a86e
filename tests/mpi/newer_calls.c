/* Makes, on two ranks, the calls of MPI 4 that its mpi.h has and those that start other jobs.
 * Usage: newer_calls PART...; each part is a region. */
#include <mpi.h>
#include <string.h>

#include "tests/mpi/profiled.h"

#define WORLD MPI_COMM_WORLD

static char *program;
static int rank;
static int out[8];
static int in[8];
static char room[4096];

static void buffered(void) {
  void *address = NULL;
  int size = 0;
  MPI_Buffer_attach(room, sizeof room);
  MPI_Bsend(out, 2, MPI_INT, 1 - rank, 0, WORLD);
  MPI_Recv(in, 2, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Buffer_detach(&address, &size);
}

static void spawning(void) {
  MPI_Comm children;
  MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, WORLD, &children,
                 MPI_ERRCODES_IGNORE);
  MPI_Comm_disconnect(&children);
}

static void connecting(void) {
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm other;
  if (rank == 0) {
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Publish_name("service", MPI_INFO_NULL, port);
    MPI_Barrier(WORLD);
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other);
    MPI_Unpublish_name("service", MPI_INFO_NULL, port);
    MPI_Close_port(port);
  } else {
    MPI_Barrier(WORLD);
    MPI_Lookup_name("service", MPI_INFO_NULL, port);
    MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other);
  }
  MPI_Comm_disconnect(&other);
}

#ifdef MPI_SESSION_NULL
static void finish(MPI_Request *request) {
  MPI_Wait(request, MPI_STATUS_IGNORE); /* NOLINT: the checker knows no call of MPI 4 */
}

static void version_4(void) {
  MPI_Request request;
  MPI_Allreduce_init(out, in, 3, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  finish(&request);
  MPI_Request_free(&request);

  MPI_Isendrecv(out, 2, MPI_INT, 1 - rank, 0, in, 3, MPI_INT, 1 - rank, 0, WORLD, &request);
  finish(&request);

  if (rank == 0) {
    MPI_Psend_init(out, 2, 4, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Pready(0, request);
    MPI_Pready_range(1, 1, request);
  } else {
    int arrived = 0;
    MPI_Precv_init(in, 2, 4, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Parrived(request, 0, &arrived);
  }
  finish(&request);
  MPI_Request_free(&request);
}

static void sessions(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Bcast(out, 2, MPI_INT, 0, comm);
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
}
#endif

#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
static void version_4_1(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status;
  void *address = NULL;
  int size = 0;
  int done = 0;
  MPI_Request_get_status_all(1, &request, &done, &status);
  MPI_Request_get_status_any(1, &request, &size, &done, &status);
  MPI_Request_get_status_some(1, &request, &size, &done, &status);
  MPI_Buffer_attach(room, sizeof room);
  MPI_Buffer_flush();
  MPI_Buffer_detach(&address, &size);
  MPI_Comm_attach_buffer(WORLD, room, sizeof room);
  MPI_Comm_flush_buffer(WORLD);
  MPI_Comm_detach_buffer(WORLD, &address, &size);
}
#endif

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*act)(void);
  } parts[] = {
    {"buffered", buffered},
    {"spawning", spawning},
    {"connecting", connecting},
#ifdef MPI_SESSION_NULL
    {"version-4", version_4},
    {"sessions", sessions},
#endif
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    {"version-4.1", version_4_1},
#endif
  };
  MPI_Comm parent;
  program = argv[0];
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) {
    MPI_Comm_disconnect(&parent);
    return MPI_Finalize();
  }
  begin_profile();
  for (int word = 1; word < argc; word++) {
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
      if (strcmp(argv[word], parts[i].name) == 0) {
        push(parts[i].name);
        parts[i].act();
        pop();
      }
    }
  }
  end_profile();
  return MPI_Finalize();
}
