#include "libkpmpi/rebind/stand_in.h"

#include <dlfcn.h>
#include <string.h>

#include "libkpmpi/base/loads.h"
#include "libkpmpi/rebind/imports.h"

typedef struct {
  const kp_wrapper *wrappers;
  const void *library; /* an address in the one object that defines the functions, or NULL */
  const void *caller;  /* an address in the one object to redirect, or NULL */
  bool change_symbols;
  unsigned long long settled; /* the load count up to which the loader has finished its work */
  const kp_object *object;    /* the one being redirected */
} request;

static void find_targets(const kp_object *object, void *context) {
  const request *asked = context;
  if (asked->library && !kp_object_holds(object, asked->library)) {
    return;
  }
  for (const kp_wrapper *it = asked->wrappers; it->name; it++) {
    if (!*it->target) {
      *it->target = kp_object_function(object, it->name);
      if (*it->target && asked->change_symbols) {
        kp_object_redefine(object, it->name, (void *)it->wrapper);
      }
    }
  }
}

static const kp_wrapper *wrapper_named(const kp_wrapper *wrappers, const char *name) {
  for (const kp_wrapper *it = wrappers; it->name; it++) {
    if (it->name[0] == name[0] && it->name[1] == name[1] && strcmp(it->name, name) == 0) {
      return it;
    }
  }
  return NULL;
}

static bool is_wrapped(const char *name, const void *wrappers) {
  return wrapper_named(wrappers, name) != NULL;
}

/* A slot that leads to any other function is left alone. So is one that the loader has not filled
 * yet, if the loader will find the stand-in by itself. */
static bool redirect_import(const kp_import *import, void *context) {
  const request *asked = context;
  const kp_wrapper *wrapper = wrapper_named(asked->wrappers, import->name);
  if (!wrapper || !*wrapper->target || kp_object_holds(asked->object, *wrapper->target)) {
    return true;
  }
  void *value = __atomic_load_n(import->slot, __ATOMIC_RELAXED);
  bool unfilled = import->may_be_lazy && kp_object_holds(asked->object, value);
  if (value == *wrapper->target || (unfilled && !asked->change_symbols)) {
    kp_slots_store(asked->object, &(kp_slot_change){import->slot, (void *)wrapper->wrapper}, 1);
  }
  return true;
}

static void redirect_object(const kp_object *object, void *context) {
  request *asked = context;
  bool is_wanted = asked->caller ? kp_object_holds(object, asked->caller)
                                 : !kp_object_holds(object, (void *)kp_stand_in);
  if (is_wanted && object->loads == asked->settled &&
      kp_object_imports(object, is_wrapped, asked->wrappers)) {
    asked->object = object;
    kp_each_import(object, redirect_import, asked);
  }
}

/* dladdr waits for a dlopen on another thread. Opening each object would do that too, but would run
 * its constructors out of turn if this thread is inside a constructor. */
static unsigned long long redirect(request *asked, unsigned long long since) {
  kp_each_object(0, find_targets, asked);
  do {
    asked->settled = kp_load_count();
    dladdr(asked, &(Dl_info){0});
  } while (kp_each_object(since, redirect_object, asked) != asked->settled);
  return asked->settled;
}

void kp_stand_in(const kp_wrapper *wrappers, const void *library) {
  redirect(&(request){.wrappers = wrappers, .library = library, .change_symbols = true}, 0);
}

unsigned long long kp_stand_in_since(const kp_wrapper *wrappers, unsigned long long since) {
  return redirect(&(request){.wrappers = wrappers}, since);
}

void kp_stand_in_for(const kp_wrapper *wrappers, const void *caller) {
  redirect(&(request){.wrappers = wrappers, .caller = caller}, 0);
}
