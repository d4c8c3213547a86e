/* The variables that Kokkos and the program have declared, with the values that are worth trying.
 * They last as long as the process. For one thread at a time. */
#ifndef KP_TUNING_VARIABLES_H
#define KP_TUNING_VARIABLES_H

#include "libkpmpi/base/labels.h"
#include "libkpmpi/modules/tuning/kokkos_types.h"

typedef struct {
  const kp_label *name;
  uint64_t signature; /* of its name and values; a variable that is declared again has the same */
  kp_kokkos_type type;
  bool is_magnitude;    /* an input such as a size, whose nearby values make one context */
  uint32_t level_count; /* 0 if it has no candidates */
  kp_kokkos_datum levels[];
} kp_variable;

/* Copies what it needs, since Kokkos does not keep the candidates alive. Of more than KP_MAX_LEVELS
 * candidates it takes that many, evenly spaced. Past the limits the variable stays unknown. */
void kp_variable_declare(const char *name, size_t id, const kp_kokkos_variable *info);

/* The variable with Kokkos's id, or NULL. */
const kp_variable *kp_variable_of(size_t id);

typedef struct {
  char text[KP_KOKKOS_TEXT_SIZE];
} kp_value_text;

/* A value as text, the same in every locale. */
kp_value_text kp_variable_text(const kp_variable *variable, const kp_kokkos_datum *value);

/* The context that an input's value stands for, as a hash and as text. For a magnitude it is the
 * span up to the next power of two, such as "1024..2048". */
uint64_t kp_input_hash(const kp_variable *variable, const kp_kokkos_datum *value);
kp_value_text kp_input_text(const kp_variable *variable, const kp_kokkos_datum *value);

#endif
