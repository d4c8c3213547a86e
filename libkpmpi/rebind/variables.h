/* Redirects calls that an object makes through pointers of its own, which the loader knows nothing
 * of. */
#ifndef KP_VARIABLES_H
#define KP_VARIABLES_H

#include "libkpmpi/rebind/imports.h"
#include "libkpmpi/rebind/stand_in.h"

/* The wrapper whose target is `function`, or NULL. */
const kp_wrapper *kp_wrapper_of(const kp_wrapper *wrappers, const void *function);

/* Wherever a variable of the object that started as zero now holds a wrapper's target, puts the
 * wrapper there. Returns whether that happened for the first of the wrappers. */
bool kp_redirect_variables(const kp_object *object, const kp_wrapper *wrappers);

/* The first place at which the object's variables that started as zero hold these `count` pointers
 * in a row, or NULL. */
void **kp_find_variables(const kp_object *object, void *const *values, size_t count);

#endif
