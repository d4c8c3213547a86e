/* The steps of `play` for Views with real memory. A View's header, and the page after its last
 * byte, cannot be read.
 *
 *   view SLOT SPACE LABEL BYTES FILL   allocates one whose bytes are all FILL
 *   f64 SLOT INDEX VALUE | f32 SLOT INDEX VALUE
 *   drop SLOT        frees it, and fills its memory with NaNs
 *   lose SLOT        unmaps it without a hook, as under pause_tools()
 *   driver LIBRARY   loads a CUDA driver */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/debugging/mock_driver.h"
#include "tests/support/check.h"
#include "tests/support/play.h"
#include "tests/support/tool.h"

enum { SLOTS = 64, HEADER_SIZE = 128 };

typedef struct {
  kp_kokkos_space space;
  char label[256];
  char *data;
  size_t bytes;
} view;

static view views[SLOTS];

static void call_hook(const char *name, const view *it) {
  __typeof__(kokkosp_allocate_data) *hook = play_tool_function(name);
  uintptr_t block = (uintptr_t)it->data - HEADER_SIZE;
  if (strncmp(it->space.name, "Cuda", 4) == 0) {
    block |= MOCK_DEVICE_BIT;
  }
  hook(it->space, it->label, (const void *)block, it->bytes);
}

static void allocate(view *it, step_words words) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  it->space = space_named(words[2]);
  snprintf(it->label, sizeof it->label, "%s", words[3]);
  it->bytes = play_number(words[4]);
  char *pages = mmap(NULL, it->bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pages != MAP_FAILED && mprotect(pages + page, it->bytes, PROT_READ | PROT_WRITE) == 0);
  it->data = memset(pages + page, (int)play_number(words[5]), it->bytes);
  call_hook("kokkosp_allocate_data", it);
}

bool play_views(step_words words) {
  view *it = &views[play_number(words[1]) % SLOTS];
  if (play_is(words, "view")) {
    allocate(it, words);
  } else if (play_is(words, "f64")) {
    ((double *)it->data)[play_number(words[2])] = strtod(words[3], NULL);
  } else if (play_is(words, "f32")) {
    ((float *)it->data)[play_number(words[2])] = strtof(words[3], NULL);
  } else if (play_is(words, "drop")) {
    call_hook("kokkosp_deallocate_data", it);
    memset(it->data, 0xff, it->bytes);
  } else if (play_is(words, "lose")) {
    CHECK(mprotect(it->data, it->bytes, PROT_NONE) == 0);
  } else if (play_is(words, "driver")) {
    CHECK(dlopen(words[1], RTLD_NOW) != NULL);
  } else {
    return false;
  }
  return true;
}
