/* The stand-ins for the application's MPI calls. Each has two entries: the MPI_ name, which leads
 * to another PMPI tool if there is one, and the PMPI_ name, which Fortran bindings call. A call
 * that passes through both is counted once, like any call that is made inside another. */
#include <stdatomic.h>

/* Libraries disagree about a const in these two, so their declarations are set aside. */
#define MPI_Psend_init declared_Psend_init
#define MPI_Pready_list declared_Pready_list
#include <mpi.h>
#undef MPI_Psend_init
#undef MPI_Pready_list

#include "libkpmpi/modules/mpi/rebind.h"
#include "libkpmpi/modules/mpi/shim/roles.h"

static _Thread_local bool inside __attribute__((tls_model("initial-exec")));

bool kp_inside_mpi(void) { return inside; }

/* Only what the host reads whatever the role is, since clearing it all takes a slow instruction. */
static void clear(kp_mpi_call *call, const char *name) {
  call->name = name;
  call->role = KP_ROLE_NONE;
  call->form = KP_FORM_BLOCKING;
  call->requests = call->statuses = NULL;
  call->succeeded = false;
  call->done = 0;
  call->indices = NULL;
  call->bytes = call->sent_bytes = call->made = 0;
}

static inline void enter(kp_mpi_call *call) {
  kp_host.call_begin(call);
  inside = true;
}

/* A cleanup, so that it also runs when an error handler throws a C++ exception. */
static void leave(kp_mpi_call *call) {
  kp_host.call_end(call);
  inside = false;
}

/* The shim also serves libraries that are newer than the mpi.h which it is built with. */
#if !defined(MPI_SESSION_NULL) && defined(OPEN_MPI)
typedef struct ompi_instance_t *MPI_Session;
#elif !defined(MPI_SESSION_NULL)
typedef int MPI_Session;
#endif

#define EXPAND(...) __VA_ARGS__

#define ENTRY(name, function, parameters, body)                                                    \
  static void *_Atomic target_##name;                                                              \
  static int wrap_##name parameters {                                                              \
    __typeof__(MPI_##function) *real = atomic_load_explicit(&target_##name, memory_order_acquire); \
    return body;                                                                                   \
  }

/* `body` calls `real`. */
#define ENTRIES(function, parameters, body)                                                        \
  ENTRY(MPI_##function, function, parameters, body)                                                \
  ENTRY(PMPI_##function, function, parameters, body)

/* The declaration holds the table to mpi.h, if that has the function. */
#define KP_CALL(function, label, parameters, arguments, size, ending, its_role)                    \
  int MPI_##function parameters;                                                                   \
  static int around_##function(EXPAND parameters, __typeof__(MPI_##function) *real) {              \
    kp_mpi_call call __attribute__((cleanup(leave)));                                              \
    clear(&call, "MPI_" #label);                                                                   \
    PLAN_##ending;                                                                                 \
    BEFORE_##its_role;                                                                             \
    enter(&call);                                                                                  \
    ADOPT_##ending;                                                                                \
    int result = real arguments;                                                                   \
    if (result == MPI_SUCCESS) {                                                                   \
      call.succeeded = true;                                                                       \
      call.bytes = (size);                                                                         \
      AFTER_##its_role;                                                                            \
    }                                                                                              \
    return result;                                                                                 \
  }                                                                                                \
  ENTRIES(function, parameters, inside ? real arguments : around_##function(EXPAND arguments, real))

#include "calls.inc"

/* The table cannot hold a call without arguments. */
int MPI_Buffer_flush(void);

static int around_Buffer_flush(__typeof__(MPI_Buffer_flush) *real) {
  kp_mpi_call call __attribute__((cleanup(leave))) = {.name = "MPI_Buffer_flush"};
  enter(&call);
  return real();
}

ENTRIES(Buffer_flush, (void), inside ? real() : around_Buffer_flush(real))

/* MPI's start and end are no nodes: they only tell the library. */
static int initialised(int result) {
  inside = false;
  if (result == MPI_SUCCESS) {
    kp_host.initialised();
  }
  return result;
}

static int around_Init(int *argc, char ***argv, __typeof__(MPI_Init) *real) {
  kp_host.initialising();
  inside = true;
  return initialised(real(argc, argv));
}

static int around_Init_thread(int *argc, char ***argv, int wanted, int *given,
                              __typeof__(MPI_Init_thread) *real) {
  kp_host.initialising();
  inside = true;
  return initialised(real(argc, argv, wanted, given));
}

static int around_Finalize(__typeof__(MPI_Finalize) *real) {
  kp_host.finalizing();
  inside = true;
  int result = real();
  inside = false;
  kp_host.finalized();
  return result;
}

/* Also inside a call: error handlers abort. */
static int around_Abort(MPI_Comm comm, int code, __typeof__(MPI_Abort) *real) {
  kp_host.aborting();
  return real(comm, code);
}

ENTRIES(Init, (int *argc, char ***argv), inside ? real(argc, argv) : around_Init(argc, argv, real))
ENTRIES(Init_thread, (int *argc, char ***argv, int wanted, int *given),
        inside ? real(argc, argv, wanted, given)
               : around_Init_thread(argc, argv, wanted, given, real))
ENTRIES(Finalize, (void), inside ? real() : around_Finalize(real))
ENTRIES(Abort, (MPI_Comm comm, int code), around_Abort(comm, code, real))

#undef KP_CALL
#define ROW(name) {#name, (void (*)(void))wrap_##name, &target_##name},
#define KP_CALL(function, ...) ROW(MPI_##function) ROW(PMPI_##function)

const kp_wrapper kp_wrappers[] = {
#include "calls.inc"
    KP_CALL(Buffer_flush, ) KP_CALL(Init, ) KP_CALL(Init_thread, ) KP_CALL(Finalize, )
        KP_CALL(Abort, ){NULL, NULL, NULL}};
_Static_assert(sizeof kp_wrappers / sizeof *kp_wrappers <= KP_MAX_WRAPPERS, "too many calls");
