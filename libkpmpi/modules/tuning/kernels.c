#include "libkpmpi/modules/tuning/kernels.h"

#include <stdlib.h>

#include "formats/base/hash.h"
#include "libkpmpi/base/map.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/record/facts.h"

static kp_map kernels;
static bool tiles_are_safe;

/* Before 5.1, MDRangePolicy::impl_change_tile_size multiplies the new number of tiles by the old
 * one. The kernel then runs over its range many times, or not at all if the product overflows. */
void kp_tuned_kernels_note_version(const char *version) {
  char *rest = NULL;
  long major = strtol(version, &rest, 10);
  long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
  tiles_are_safe = major > 5 || (major == 5 && minor >= 1);
}

kp_tuned_kernel *kp_tuned_kernel_of(const kp_label *label) {
  uint64_t hash = kp_hash_mix(label->id, 0);
  uint64_t probe = hash;
  kp_tuned_kernel *kernel;
  do {
    kernel = kp_map_next(&kernels, hash, &probe);
  } while (kernel && kernel->label != label);
  return kernel;
}

static kp_tuned_kernel *find_or_add(const kp_label *label) {
  kp_tuned_kernel *kernel = kp_tuned_kernel_of(label);
  if (!kernel && kp_map_reserve(&kernels) && (kernel = kp_keep(sizeof *kernel, sizeof(void *)))) {
    kernel->label = label;
    kp_map_insert(&kernels, kp_hash_mix(label->id, 0), kernel);
  }
  return kernel;
}

kp_tuned_kernel *kp_tuned_kernel_declare(const kp_label *label, const char *variable) {
  static atomic_bool warned;
  if (strncmp(variable, label->text, label->length) != 0) {
    return NULL;
  }
  const char *ending = variable + label->length;
  bool is_tile = strncmp(ending, "_tile_size_", strlen("_tile_size_")) == 0;
  bool is_team = strcmp(ending, "_team_size") == 0 || strcmp(ending, "_vector_length") == 0;
  bool is_occupancy = !*ending;
  kp_tuned_kernel *kernel = is_tile || is_team || is_occupancy ? find_or_add(label) : NULL;
  if (kernel && is_tile && !tiles_are_safe) {
    kernel->is_left_alone = true;
    kp_fact_limit(&warned, NULL, "tiles-not-tuned",
                  "MDRangePolicy kernels keep their default tiles, since Kokkos before 5.1 gives "
                  "wrong results with tuned ones");
  }
  return kernel;
}
