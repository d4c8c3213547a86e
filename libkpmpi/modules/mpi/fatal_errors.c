#include "libkpmpi/modules/mpi/fatal_errors.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libkpmpi/rebind/stand_in.h"
#include "libkpmpi/save/dying.h"

static long launcher_socket;
static void *_Atomic real_write;

/* The request starts with its command, in PMI 2 after six characters for its length. */
static ssize_t stand_in_write(int descriptor, const void *data, size_t size) {
  static const char command[] = "cmd=abort";
  enum { LENGTH = sizeof command - 1, REACH = 6 + LENGTH };
  if (descriptor == launcher_socket && memmem(data, size < REACH ? size : REACH, command, LENGTH)) {
    kp_save_before_abrupt_end();
  }
  return ((__typeof__(write) *)real_write)(descriptor, data, size);
}

void kp_watch_fatal_errors(void *library) {
  static const kp_wrapper stand_ins[] = {{"write", (void (*)(void))stand_in_write, &real_write},
                                         {0}};
  const char *socket = getenv("PMI_FD");
  const void *in_library = dlsym(library, "PMPI_Init");
  if (socket && in_library) {
    launcher_socket = strtol(socket, NULL, 10);
    kp_stand_in_for(stand_ins, in_library);
  }
}
