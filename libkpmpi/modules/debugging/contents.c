#include "libkpmpi/modules/debugging/contents.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "libkpmpi/base/loads.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/base/say.h"

/* The hooks give the address of Kokkos's SharedAllocationHeader, and the size of what follows it.
 */
enum { HEADER_SIZE = 128, PIECE_SIZE = 1 << 20 };

static uint64_t *piece;

static struct {
  int (*copy)(uint64_t to, uint64_t from, size_t bytes);
  int (*block_at)(uint64_t *block, size_t *bytes, uint64_t address);
} driver;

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
static bool read_host(uintptr_t from, size_t size, kp_error *error) {
  struct iovec local = {piece, size};
  struct iovec remote = {(void *)from, size};
  errno = EFAULT;
  if (process_vm_readv(getpid(), &local, 1, &remote, 1, 0) != (ssize_t)size) {
    return KP_FAIL(error, "%s", kp_error_text(errno));
  }
  return true;
}

static bool find_driver(void) {
  void *library = driver.copy ? NULL : dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (library) {
    driver.block_at = dlsym(library, "cuMemGetAddressRange_v2");
    driver.copy = dlsym(library, "cuMemcpy");
  }
  return driver.copy && driver.block_at;
}

static bool read_cuda(uintptr_t from, size_t size, kp_error *error) {
  int status = driver.copy((uintptr_t)piece, from, size);
  if (status != 0) {
    return KP_FAIL(error, "the CUDA driver gave error %d", status);
  }
  return true;
}

/* Memory that was taken from a space directly has no header, and so no room for one. */
static size_t cuda_header_size(const kp_view *view) {
  uint64_t start = 0;
  size_t size = 0;
  bool is_known = driver.block_at(&start, &size, view->block) == 0;
  return is_known && start + size < view->block + HEADER_SIZE + view->bytes ? 0 : HEADER_SIZE;
}

bool kp_contents_read(const kp_view *view, kp_contents_visitor *visit, void *context,
                      kp_error *error) {
  if (view->is_cuda && !find_driver()) {
    return KP_FAIL(error, "no CUDA driver (libcuda.so.1) is loaded");
  }
  uintptr_t first = view->block + (view->is_cuda ? cuda_header_size(view) : HEADER_SIZE);
  bool (*read_piece)(uintptr_t, size_t, kp_error *) = view->is_cuda ? read_cuda : read_host;
  for (uint64_t offset = 0; offset < view->bytes; offset += PIECE_SIZE) {
    size_t size = view->bytes - offset < PIECE_SIZE ? view->bytes - offset : PIECE_SIZE;
    piece[(size - 1) / sizeof *piece] = 0;
    if (!read_piece(first + offset, size, error) || !visit(piece, size, offset, context)) {
      return false;
    }
  }
  return true;
}
