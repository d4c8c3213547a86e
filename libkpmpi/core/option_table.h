/* The library's options as data: parsing, --kokkos-tools-help and the man page come from it. */
#ifndef KP_OPTION_TABLE_H
#define KP_OPTION_TABLE_H

#include <stdbool.h>
#include <stddef.h>

enum { KP_SUMMARY_TOP, KP_SUMMARY_STS, KP_SUMMARY_NONE };
enum { KP_FILES_AUTO, KP_FILES_ALL, KP_FILES_MERGED };
enum { KP_FENCE_AUTO, KP_FENCE_ALWAYS, KP_FENCE_NEVER };
enum { KP_OFF, KP_ON, KP_AUTO, KP_EXACT };

typedef struct {
  const char *output;
  const char *run_id;
  const char *filter;
  const char *chain;
  const char *meta;
  const char *metrics;
  const char *counters;
  const char *check;
  const char *dump;
  const char *tune;
  double reduce_timeout; /* seconds */
  double checkpoint;     /* seconds */
  double sample;         /* samples a second */
  double stall;          /* seconds */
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

#define KP_SETTINGS_INTRODUCTION                                                                   \
  "Set an option as a variable, or as an argument in --kokkos-tools-args or KOKKOS_TOOLS_ARGS.\n"  \
  "Arguments win. Switches take 1/0, on/off, true/false or yes/no."

enum { KP_SETTING_NAME_SIZE = 48, KP_MAX_SETTINGS = 64 };

typedef enum {
  KP_SETTING_TEXT,
  KP_SETTING_NUMBER,
  KP_SETTING_CHOICE,
  KP_SETTING_PAIRS
} kp_setting_type;

typedef struct {
  const char *name; /* as an argument has it */
  kp_setting_type type;
  size_t offset;
  const char *values; /* the choices in the order of their numbers, or a word for the help */
  const char *fallback;
  const char *help;
} kp_setting;

extern const kp_setting kp_settings[];
extern const int kp_setting_count;

/* Writes and returns the name of its environment variable. */
const char *kp_setting_variable(const kp_setting *entry, char name[KP_SETTING_NAME_SIZE]);

#endif
