/* Steers kpmpi from inside a program, in C, C++ or (through bind(C)) Fortran. Link with -lkpmpi.
 *
 * Any thread may call these, and none changes errno or the floating-point state. The first call
 * starts the profiler if Kokkos has not. A program without Kokkos ends its run with kpmpi_finalize,
 * or by exiting. */
#ifndef KPMPI_H
#define KPMPI_H

#include <stddef.h>

#define KPMPI_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* The version, such as "0.1.0". The text belongs to the library. */
KPMPI_API const char *kpmpi_version(void);

/* Stops and resumes recording on all threads of this rank, as around a warm-up. Calls are not
 * counted and open regions gain no time in between; memory is still followed, and wall time runs
 * on. */
KPMPI_API void kpmpi_stop(void);
KPMPI_API void kpmpi_resume(void);

/* Writes the profile so far to the rank's file, marked as a checkpoint. Returns 0 if it was
 * written. */
KPMPI_API int kpmpi_snapshot(void);

/* A region, in the same tree as Kokkos's own. The label is copied. */
KPMPI_API void kpmpi_push_region(const char *label);
KPMPI_API void kpmpi_pop_region(void);

/* For Fortran: the label has no NUL, and blanks at its end are dropped. */
KPMPI_API void kpmpi_push_region_n(const char *label, size_t length);

/* Declares the bytes that one call moves to and from memory, and its floating-point operations, for
 * `kpreport roofline`. They are added to the innermost open kernel or region, so call this inside
 * a host kernel, or inside a region that holds the launch. */
KPMPI_API void kpmpi_work(double bytes, double flops);

/* Stores a value with the run. Both texts are copied, and secrets in the value are masked. */
KPMPI_API void kpmpi_metadata(const char *key, const char *value);

/* Ends the run in a program that has no Kokkos to do so. Later work marks the profile as finalized
 * early. */
KPMPI_API void kpmpi_finalize(void);

/* The Kokkos hook of that name without its prefix, such as "begin_parallel_for"; NULL if there is
 * none. kpmpi_kokkos.hpp registers them all. */
typedef void (*kpmpi_function)(void);
KPMPI_API kpmpi_function kpmpi_hook(const char *name);

#ifdef __cplusplus
}
#endif

#endif
