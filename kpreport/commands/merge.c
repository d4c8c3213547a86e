/* kpreport merge: the reduction that the job did not do, or of some of its ranks. */
#include <unistd.h>

#include "formats/base/hash.h"
#include "formats/kpt/encode.h"
#include "kpreport/base/memory.h"
#include "kpreport/commands/cli/request.h"

static const kp_option options[] = {{"ranks", "LIST", "Merge only these ranks, such as 0,4-7.", 0},
                                    {0}};

static bool write_bytes(void *file, const void *data, size_t size) {
  return fwrite(data, 1, size, file) == size;
}

/* The same for the same ranks, so that merging twice gives the same bytes, and different for other
 * ranks, so that files of parts of a run can be concatenated. */
static uint64_t writer_of(const kp_profile *profile) {
  uint64_t writer = kp_run_key(profile->head.run_id);
  for (uint32_t row = 0; row < kp_row_count(profile, KP_TABLE_RANKS); row++) {
    writer += kp_hash_mix(kp_row_key(profile, KP_TABLE_RANKS, row).tag,
                          kp_get(profile, KP_RANK_WALL, row));
  }
  return writer;
}

static int write_merged(const kp_args *args, kp_profile *profile) {
  FILE *out = kp_output(args);
  if (!out) {
    return KP_EXIT_ERROR;
  }
  if (isatty(fileno(out))) {
    return kp_complain("merge writes a binary file: name it with -o FILE");
  }
  kp_origin origin = {.writer = writer_of(profile), .rank = KP_ALL_RANKS};
  if (profile->head.run_ranks > 1) {
    kp_check_memory(kp_profile_promote(profile));
  }
  /* A failed write is reported when the output is closed. */
  kp_check_memory(kp_profile_encode(profile, origin, true, write_bytes, out) || ferror(out));
  return KP_EXIT_OK;
}

static int merge(const kp_args *args, kp_selection *selection) {
  if (!kp_run_is_kpt(selection->run)) {
    return kp_complain("%s: merge needs .kpt files", kp_run_name(selection->run));
  }
  kp_error error;
  selection->options.may_gain_ranks = true;
  kp_profile *profile = kp_run_load(selection->run, &selection->options, &error);
  int status = profile ? write_merged(args, profile) : kp_complain("%s", error.text);
  kp_profile_free(profile);
  return status;
}

static int run(const kp_args *args) {
  kp_selection selection;
  int status = kp_select_run(&selection, args) ? merge(args, &selection) : KP_EXIT_ERROR;
  kp_selection_close(&selection);
  return status;
}

const kp_command kp_command_merge = {
    .name = "merge",
    .summary = "Merge a run's rank files into one .kpt file",
    .description = "Gives what the reduction at the end of the job gives, for a run that crashed "
                   "or had no reduction. The merged file is small and quick to read, but has no "
                   "timeline and no single rank's tree. Merged files of different ranks of a run "
                   "can be merged again.",
    .order = 100,
    .options = {options, kp_output_options},
    .examples = {{"kpreport merge -o merged.kpt", "Merge the newest run."},
                 {"kpreport merge node*/kpmpi-out -o all.kpt",
                  "Merge a run that is spread over node-local folders."}},
    .run = run,
};
