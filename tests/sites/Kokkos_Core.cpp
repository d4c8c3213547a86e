// Shaped like the file of this name in Kokkos, some of whose functions are outside its namespace.
#include <cstdint>

using Hook = void (*)(const char *, uint32_t, uint64_t *);

#define KEPT_AS_A_FRAME __attribute__((noinline))

KEPT_AS_A_FRAME static void call_hook(Hook hook, const char *label, uint64_t *id) {
  hook(label, 0, id);
  asm volatile(""); // no tail call
}

namespace {
KEPT_AS_A_FRAME void fence_all(Hook hook, const char *label, uint64_t *id) {
  call_hook(hook, label, id);
  asm volatile("");
}

__attribute__((always_inline)) inline void fence_internal(Hook hook, const char *label,
                                                          uint64_t *id) {
  fence_all(hook, label, id);
  asm volatile("");
}
} // namespace

namespace Kokkos {
uint64_t begin_fence(Hook hook, const char *label) {
  uint64_t id = 0;
  fence_internal(hook, label, &id);
  return id;
}
} // namespace Kokkos
