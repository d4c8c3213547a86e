/* From the PATHs on a command line to profiles. Warnings are printed as they arise and also added
 * to the profile; errors name the file and the cause. The caller frees lists and profiles. */
#ifndef KP_INPUT_H
#define KP_INPUT_H

#include "formats/base/error.h"
#include "formats/kpt/scan.h"
#include "formats/model/cell.h"
#include "kpreport/base/rank_set.h"

/* One run: its rank files and merged file, a JSON report, or a peer's output. */
typedef struct kp_run kp_run;

typedef struct {
  kp_run **runs; /* oldest first, as far as that is known before they are loaded */
  size_t count;
  struct kp_catalog *catalog;
} kp_run_list;

/* The folder that the library writes runs to: KPMPI_OUTPUT, or else kpmpi-out. */
const char *kp_output_folder(void);

/* Fills `list` with the runs in `count` files and folders; no path means kp_output_folder. Finding
 * none is an error, and leaves the list empty. The caller frees it with kp_run_list_free. */
bool kp_find_runs(const char *const *paths, size_t count, kp_run_list *list, kp_error *error);

/* The same where only the last run will be read, which spares opening the others' rank files. */
bool kp_find_newest(const char *const *paths, size_t count, kp_run_list *list, kp_error *error);

/* The same for a library: neither this nor loading the run prints anything. */
bool kp_find_newest_silently(const char *const *paths, size_t count, kp_run_list *list,
                             kp_error *error);
void kp_run_list_free(kp_run_list *list);

/* The folder or file to call it by in messages. The run owns the text. */
const char *kp_run_name(const kp_run *run);

/* How many ranks its job had; 0 for a report or a log, where that is not known before loading. */
uint32_t kp_run_size(const kp_run *run);

/* Whether it comes from .kpt files, rather than from a report or another tool. */
bool kp_run_is_kpt(const kp_run *run);

/* Whether it is read rank by rank, rather than from a merged file or a report. */
bool kp_run_has_ranks(const kp_run *run);

typedef struct {
  /* The ranks to read, or NULL for all. An error where the run has no rank files. */
  const kp_rank_set *ranks;
  /* Runs on each rank's profile before ranks are merged, on several threads at once; or once on the
   * whole, where there are no ranks to read. It takes the profile, and returns it or another in its
   * place, or NULL when out of memory. */
  kp_profile *(*transform)(kp_profile *profile, void *context);
  void *context;
  /* `transform` removes nodes. */
  bool removes_nodes;
  /* For a second pass over a run: print no warnings. */
  bool quiet;
  /* The profile may be merged with others later, so missing ranks are not noted in it. */
  bool may_gain_ranks;
} kp_load_options;

/* The run's ranks merged into one profile, which the caller frees, or NULL with an error. `options`
 * may be NULL. */
kp_profile *kp_run_load(const kp_run *run, const kp_load_options *options, kp_error *error);

/* One rank as it is read. All is borrowed for the length of the visit. */
typedef struct {
  const kp_profile *profile; /* after options->transform */
  const char *path;
  const uint8_t *data; /* the file, mapped, for chunks other than the profile's */
  size_t size;
  bool mapped; /* `data` starts a file mapping, whose pages may be dropped */
  const kp_entry *entry;
} kp_rank_visit;

/* Visits the ranks one at a time, in rising order, until `visit` returns false with an error. It
 * is an error if the run has no rank files. */
bool kp_run_each_rank(const kp_run *run, const kp_load_options *options,
                      bool (*visit)(const kp_rank_visit *rank, void *context, kp_error *error),
                      void *context, kp_error *error);

#endif
