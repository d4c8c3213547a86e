/* Reads a View's elements, from the host or a CUDA device, in a way that cannot fault. For one
 * thread at a time. */
#ifndef KP_VIEW_CONTENTS_H
#define KP_VIEW_CONTENTS_H

#include "formats/base/error.h"
#include "libkpmpi/modules/debugging/views.h"

/* Takes the memory that reading needs. False, with the reason, if no View can be read here. */
bool kp_contents_start(kp_error *error);

/* Whether Views in the memory space of that name can be read, and if so, whether through CUDA. */
bool kp_contents_knows_space(const char *space, bool *is_cuda);

/* Gets `size` bytes that start `offset` bytes into the View. The offset is a multiple of 8, and
 * zeros fill the last word. The words last until it returns. False stops the reading. */
typedef bool kp_contents_visitor(const uint64_t *words, size_t size, uint64_t offset,
                                 void *context);

/* Hands all of the View to `visit`, piece by piece. For a CUDA View the device must be idle. False
 * if the visitor stopped it, or if the View could not be read, which `error` then explains. */
bool kp_contents_read(const kp_view *view, kp_contents_visitor *visit, void *context,
                      kp_error *error);

/* Whether the idle device has looked at the View itself, and found all its elements finite. If not,
 * the View has to be read. */
bool kp_contents_are_known_finite(const kp_view *view, unsigned element_size);

#endif
