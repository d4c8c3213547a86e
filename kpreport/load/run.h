/* Inside the loader: the files that were found, the profiles in them, and the runs they make up.
 * The catalog owns all of it, and lasts as long as the list of runs. */
#ifndef KP_RUN_H
#define KP_RUN_H

#include "kpreport/load/input.h"
#include "kpreport/read/document.h"

typedef struct {
  char *path;
  char *problem; /* what is wrong with it, or NULL */
  kp_bytes kept; /* what came through a pipe, which can be read only once */
  uint64_t stamp;
  uint64_t folder; /* equal for the files of one folder */
  kp_format format;
  bool is_one_rank;     /* a document that holds one rank of the run in its folder */
  uint32_t stated_rank; /* as in kp_document */
  bool surveyed;
  bool named; /* on the command line, rather than found in a folder */
} kp_input_file;

/* A profile in a .kpt file: a kp_entry with its run's id shared. Or a whole file of another kind.
 */
typedef struct {
  const kp_input_file *file;
  const char *run_id;
  kp_origin origin;
  uint64_t started;
  uint64_t digest;
  size_t begin;
  size_t end;
  uint32_t run_ranks;
  uint32_t ranks;
  uint32_t first_rank;
  bool merged;
  bool committed;
} kp_source;

struct kp_run {
  char *name;
  char *conflict; /* why it cannot be read, or NULL */
  kp_format format;
  uint64_t started;
  uint32_t run_ranks;
  /* Rank files by rising rank, one a rank; then merged files, the best first. */
  const kp_source **sources;
  size_t rank_count;              /* of the sources that are rank files */
  size_t count;                   /* of all sources */
  const kp_input_file **troubled; /* files of this run, or beside them, that have a problem */
  size_t troubled_count;
  bool silent;
};

typedef struct kp_catalog {
  kp_input_file *files;
  size_t file_count;
  kp_source *sources;
  size_t source_count;
  kp_string_table run_ids;
  bool silent;
} kp_catalog;

/* Fills the catalog's files from the paths, without opening them. */
bool kp_list_files(kp_catalog *catalog, const char *const *paths, size_t count, kp_error *error);

/* Fills the catalog's sources from its files. With `newest_only`, rank files that cannot belong to
 * the newest run are not opened. */
void kp_survey_files(kp_catalog *catalog, bool newest_only);

/* Whether the file's name says that it is a .kpt file, whatever it holds. */
bool kp_is_named_kpt(const kp_input_file *file);

/* Sorts the catalog's sources into runs, and adds those to the list. */
void kp_group_runs(kp_catalog *catalog, kp_run_list *list);

/* The file's bytes, inflated. The error gives the cause alone. */
bool kp_input_open(const kp_input_file *file, kp_bytes *bytes, kp_error *error);

/* Opens the source's file and decodes it. The caller frees `bytes`, whatever this returns.
 * Takes `spare`, as kp_profile_decode does. */
kp_profile *kp_source_read(const kp_run *run, const kp_source *source, kp_profile *spare,
                           kp_bytes *bytes, kp_entry *entry, kp_error *error);

#endif
