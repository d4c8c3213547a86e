/* The slots through which a loaded ELF object calls functions of other objects. */
#ifndef KP_IMPORTS_H
#define KP_IMPORTS_H

#include <link.h>
#include <stdbool.h>

#if defined(__x86_64__) || defined(__aarch64__)
#define KP_CAN_REBIND true
#else
#define KP_CAN_REBIND false
#endif

/* The part of dl_phdr_info that is needed; valid while the object stays loaded. */
typedef struct {
  ElfW(Addr) base;
  const ElfW(Phdr) * headers;
  size_t header_count;
} kp_object;

typedef struct {
  const char *name;
  void **slot;
  bool may_be_lazy; /* a PLT slot */
} kp_import;

typedef bool (*kp_import_visitor)(const kp_import *import, void *context);

/* Visits the imports until `visit` returns false, and returns whether it never did. It reads no
 * slot, so the object need not be relocated yet. */
bool kp_each_import(const kp_object *object, kp_import_visitor visit, void *context);

typedef bool (*kp_name_test)(const char *name);

/* Much quicker than a visit of all. It may miss a function whose address a program takes. */
bool kp_library_imports(const kp_object *library, kp_name_test wanted);

bool kp_object_holds(const kp_object *object, const void *address);

typedef struct {
  void **slot;
  void *value;
} kp_slot_change;

/* Stores into slots, also those that the loader has made read-only; neighbours share the cost of
 * that. Returns how many it could change. */
size_t kp_slots_store(const kp_object *object, const kp_slot_change *changes, size_t count);

#endif
