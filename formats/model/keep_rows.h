/* Thins out a described table. */
#ifndef KP_KEEP_ROWS_H
#define KP_KEEP_ROWS_H

#include "formats/model/profile.h"

/* Removes the rows whose mark in `kept` is false. The others keep their order. */
void kp_keep_rows(kp_profile *profile, kp_table table, const bool *kept);

#endif
