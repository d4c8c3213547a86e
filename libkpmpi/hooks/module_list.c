/* Hands the recorder the modules that were built: one for each kp_module() in modules/. */
#include "libkpmpi/record/modules.h"

#define KP_ENTRY(symbol) extern const kp_module symbol;
#include "modules.inc"
#undef KP_ENTRY

__attribute__((constructor)) static void register_modules(void) {
#define KP_ENTRY(symbol) &(symbol),
  static const kp_module *const modules[] = {
#include "modules.inc"
      NULL};
  _Static_assert(sizeof modules / sizeof(void *) <= KP_MAX_MODULES, "threads have a slot for each");
  kp_modules_register(modules);
}
