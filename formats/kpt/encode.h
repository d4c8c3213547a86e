/* Writes a profile of the model as .kpt chunks. */
#ifndef KP_ENCODE_H
#define KP_ENCODE_H

#include "formats/kpt/writer.h"

/* `origin` gives the chunks' writer and rank. False if memory ran out or the sink failed. */
bool kp_profile_encode(const kp_profile *profile, kp_origin origin, bool deflate, kp_sink sink,
                       void *context);

#endif
