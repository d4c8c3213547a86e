#include "libkpmpi/modules/debugging/contents.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "libkpmpi/base/loads.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/modules/debugging/cuda_memory.h"

enum { PIECE_SIZE = 1 << 20 };

static uint64_t *piece;

bool kp_contents_start(kp_error *error) {
  if (kp_is_loaded("libamdhip64")) {
    return KP_FAIL(error,
                   "in a build for AMD GPUs, the place of a View's first element is not known");
  }
  if (!piece) {
    piece = kp_pages_take(PIECE_SIZE);
  }
  if (!piece) {
    return KP_FAIL(error, "out of memory");
  }
  return true;
}

bool kp_contents_knows_space(const char *space, bool *is_cuda) {
  *is_cuda = strncmp(space, "Cuda", strlen("Cuda")) == 0;
  return *is_cuda || strcmp(space, "Host") == 0;
}

/* Through the kernel, because Kokkos::Tools::Experimental::pause_tools() can hide a free. */
static bool read_host(void *to, uint64_t from, size_t size, kp_error *error) {
  struct iovec local = {to, size};
  struct iovec remote = {(void *)from, size};
  errno = EFAULT;
  if (process_vm_readv(getpid(), &local, 1, &remote, 1, 0) != (ssize_t)size) {
    return KP_FAIL(error, "%s", kp_error_text(errno));
  }
  return true;
}

/* Memory that was taken from a space directly has no header, which only CUDA's driver can tell. */
static uint64_t first_element(const kp_view *view) {
  uint64_t room = view->is_cuda ? kp_cuda_bytes_from(view->block) : 0;
  bool has_header = room == 0 || room >= KP_VIEW_HEADER_SIZE + view->bytes;
  return view->block + (has_header ? KP_VIEW_HEADER_SIZE : 0);
}

bool kp_contents_are_known_finite(const kp_view *view, unsigned element_size) {
  kp_error unused;
  return view->is_cuda && kp_cuda_memory_open(&unused) &&
         kp_cuda_are_finite(first_element(view), view->bytes / element_size, element_size);
}

bool kp_contents_read(const kp_view *view, kp_contents_visitor *visit, void *context,
                      kp_error *error) {
  if (view->is_cuda && !kp_cuda_memory_open(error)) {
    return false;
  }
  uint64_t first = first_element(view);
  bool (*read_piece)(void *, uint64_t, size_t, kp_error *) =
      view->is_cuda ? kp_cuda_read : read_host;
  for (uint64_t offset = 0; offset < view->bytes; offset += PIECE_SIZE) {
    size_t size = view->bytes - offset < PIECE_SIZE ? view->bytes - offset : PIECE_SIZE;
    piece[(size - 1) / sizeof *piece] = 0;
    if (!read_piece(piece, first + offset, size, error) || !visit(piece, size, offset, context)) {
      return false;
    }
  }
  return true;
}
