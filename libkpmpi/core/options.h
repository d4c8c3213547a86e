/* The library's options, from KPMPI_* variables and the tool's arguments. They are final when
 * modules start. Texts are never NULL, and last as long as the process. */
#ifndef KP_OPTIONS_H
#define KP_OPTIONS_H

#include <stdbool.h>
#include <stdio.h>

enum { KP_SUMMARY_TOP, KP_SUMMARY_STS, KP_SUMMARY_NONE };
enum { KP_FILES_AUTO, KP_FILES_ALL, KP_FILES_MERGED };
enum { KP_FENCE_AUTO, KP_FENCE_ALWAYS, KP_FENCE_NEVER };
enum { KP_OFF, KP_ON, KP_AUTO };

typedef struct {
  const char *output;
  const char *run_id;
  const char *filter;
  const char *chain;
  const char *meta;
  double reduce_timeout; /* seconds */
  double checkpoint;     /* seconds */
  double timeline_limit; /* MiB */
  double threshold;      /* percent, for SUMMARY=sts */
  int summary;
  int files;
  int fence;
  int reduce;
  int signals;
  int gpu;
  int mpi_calls;
  int sites;
  int timeline;
  int log;
  int nvtx;
  bool export_sts_json; /* KOKKOS_PROFILE_EXPORT_JSON */
} kp_option_values;

extern kp_option_values kp_options;

void kp_options_read_environment(void);

/* With `shared`, arguments that are not options are taken to be a chained tool's. */
void kp_options_read_arguments(int argc, char **argv, bool shared);
bool kp_options_is_own_argument(const char *argument);

/* Prints the warnings about bad names and values that reading has collected. */
void kp_options_warn(void);

void kp_options_print_help(FILE *out);

#endif
