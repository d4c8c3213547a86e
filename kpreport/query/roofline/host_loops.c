#include "kpreport/query/roofline/host_loops.h"

/* Enough independent chains to keep four units busy, and few enough to stay in 16 registers. */
enum { CHAINS = 14 };

/* The compiler must neither know the factor nor drop the result. */
static volatile double factor = 0.5;
static _Thread_local volatile double sink;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and attributes
#define ARITHMETIC(name, type, bytes, attributes)                                                  \
  attributes static double name(size_t rounds) {                                                   \
    typedef type vector __attribute__((vector_size(bytes)));                                       \
    vector half = (vector){0} + (type)factor;                                                      \
    vector sums[CHAINS];                                                                           \
    for (int chain = 0; chain < CHAINS; chain++) {                                                 \
      sums[chain] = half + (type)chain;                                                            \
    }                                                                                              \
    for (size_t round = 0; round < rounds; round++) {                                              \
      _Pragma("GCC unroll 14") for (int chain = 0; chain < CHAINS; chain++) {                      \
        sums[chain] = sums[chain] * half + half;                                                   \
      }                                                                                            \
    }                                                                                              \
    _Pragma("GCC unroll 14") for (int chain = 0; chain < CHAINS; chain++) { half += sums[chain]; } \
    for (size_t lane = 0; lane < (bytes) / sizeof(type); lane++) {                                 \
      sink = half[lane];                                                                           \
    }                                                                                              \
    return 2.0 * CHAINS * (double)rounds * (bytes) / sizeof(type);                                 \
  }

#define LOOPS(name, bytes, attributes)                                                             \
  attributes static void name##_triad(double *a, const double *b, const double *c, size_t count) { \
    typedef double vector __attribute__((vector_size(bytes), may_alias));                          \
    for (size_t i = 0; i < count * sizeof(double) / (bytes); i++) {                                \
      ((vector *)a)[i] = ((const vector *)b)[i] + 3.0 * ((const vector *)c)[i];                    \
    }                                                                                              \
  }                                                                                                \
  ARITHMETIC(name##_doubles, double, bytes, attributes)                                            \
  ARITHMETIC(name##_singles, float, bytes, attributes)                                             \
  static const kp_host_loops name = {name##_triad, name##_doubles, name##_singles};
// NOLINTEND(bugprone-macro-parentheses)

LOOPS(loops_128, 16, )
#ifdef __x86_64__
LOOPS(loops_256, 32, __attribute__((target("avx2,fma"))))
LOOPS(loops_512, 64, __attribute__((target("avx512f"))))
#endif

kp_host_loops kp_widest_host_loops(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) {
    return loops_512;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return loops_256;
  }
#endif
  return loops_128;
}
