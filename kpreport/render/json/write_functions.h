/* The report's "functions". They follow from its samples, so no reader needs them. */
#ifndef KP_WRITE_FUNCTIONS_H
#define KP_WRITE_FUNCTIONS_H

#include "kpreport/render/json/writing.h"

/* Adds the list to the object that is open, unless the profile is from a tool without samples. */
void kp_write_functions(kp_writing *out);

#endif
