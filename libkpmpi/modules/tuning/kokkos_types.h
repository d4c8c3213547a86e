/* The types of Kokkos's tuning hooks, laid out as in Kokkos_Profiling_C_Interface.h. */
#ifndef KP_KOKKOS_TYPES_H
#define KP_KOKKOS_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Kokkos copies at most 63 bytes of a text, and leaves the last byte unset. */
enum { KP_KOKKOS_TEXT_SIZE = 64 };

typedef union {
  int64_t integer;
  double real;
  char text[KP_KOKKOS_TEXT_SIZE];
} kp_kokkos_datum;

typedef struct {
  size_t type_id;
  kp_kokkos_datum value;
  void *metadata;
} kp_kokkos_value;

typedef struct {
  size_t type_id;
  int direction;
} kp_kokkos_goal;

typedef enum { KP_KOKKOS_REAL, KP_KOKKOS_INTEGER, KP_KOKKOS_TEXT } kp_kokkos_type;

typedef struct {
  kp_kokkos_type type;
  enum { KP_KOKKOS_CATEGORICAL, KP_KOKKOS_ORDINAL, KP_KOKKOS_INTERVAL, KP_KOKKOS_RATIO } category;
  enum { KP_KOKKOS_SET, KP_KOKKOS_RANGE, KP_KOKKOS_UNBOUNDED } quantity;
  union {
    struct {
      size_t size;
      const void *values; /* of 8 bytes each, or KP_KOKKOS_TEXT_SIZE for texts */
    } set;
    struct {
      kp_kokkos_datum lower;
      kp_kokkos_datum upper;
      kp_kokkos_datum step;
      bool excludes_lower;
      bool excludes_upper;
    } range;
  };
  void *for_tool;
} kp_kokkos_variable;

#endif
