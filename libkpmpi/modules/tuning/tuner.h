/* TUNE: answers Kokkos's tuning hooks. Each function belongs to the hook of the same name, is
 * called only while TUNE is set, and keeps the caller's state. Kokkos's tuning interface is not for
 * several threads at once; a call that meets another does nothing.
 *
 * Kokkos gives up its own team sizes and tiles as soon as a tool has the hook that asks for values.
 * So some functions return whether Kokkos should see that hook from now on. */
#ifndef KP_TUNER_H
#define KP_TUNER_H

#include "libkpmpi/modules/tuning/kokkos_types.h"

/* Says that a chained tool does the tuning. No other function is called afterwards. */
void kp_tuner_step_aside(void);

/* Takes the text of the metadata "Kokkos Version". */
void kp_tuner_note_version(const char *version);

void kp_tuner_declare_input(const char *name, size_t id, const kp_kokkos_variable *info);
bool kp_tuner_declare_output(const char *name, size_t id, const kp_kokkos_variable *info);
bool kp_tuner_begin_context(size_t context);
bool kp_tuner_end_context(size_t context);
void kp_tuner_declare_goal(size_t context);

/* Changes the values of the outputs that it tunes. */
void kp_tuner_request_values(size_t context, size_t input_count, const kp_kokkos_value *inputs,
                             size_t output_count, kp_kokkos_value *outputs);

#endif
