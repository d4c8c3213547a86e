#include "kpreport/commands/cli/work_options.h"

#include "kpreport/read/work_file.h"

const kp_option kp_work_options[] = {
    {"work", "FILE",
     "The work of each kernel: a JSON object of labels, or a CSV from ncu. It may be repeated.", 0},
    {"ceilings", "FILE", "The machine's ceilings, from kpreport ceilings --format json.", 0},
    {0}};

/* Ranks that --ranks leaves out have had their share of the host too. 0 with an error. */
static uint32_t ranks_per_host(const kp_request *request, kp_error *error) {
  if (!request->selection.given.ranks || !kp_arg(request->args, "ceilings")) {
    return kp_ranks_per_host(request->profile);
  }
  kp_profile *all = kp_run_load(request->selection.run, &(kp_load_options){.quiet = true}, error);
  uint32_t count = all ? kp_ranks_per_host(all) : 0;
  kp_profile_free(all);
  return count;
}

bool kp_roofline_for(const kp_request *request, kp_roofline *roofline) {
  const kp_args *args = request->args;
  const kp_profile *profile = request->profile;
  kp_error error;
  kp_ceilings ceilings = {0};
  kp_work_list files = {0};
  const char *path = kp_arg(args, "ceilings");
  bool ok = !path || kp_ceilings_read(&ceilings, path, &error);
  for (size_t i = 0; ok && (path = kp_arg_at(args, "work", i)); i++) {
    ok = kp_work_file_read(&files, path, &error);
  }
  uint32_t sharers = ok ? ranks_per_host(request, &error) : 0;
  ok = sharers > 0;
  if (ok) {
    *roofline = kp_roofline_of(profile, &files, &ceilings, sharers);
    roofline->is_of_a_period = kp_period_is_part(&request->selection.given.period);
  } else {
    kp_complain("%s", error.text);
  }
  for (size_t i = 0; ok && i < files.count; i++) {
    if (files.items[i].launches == 0 && !kp_has_label(profile, files.items[i].label)) {
      kp_warn("--work names \"%s\", but the run has no such label", files.items[i].label);
    }
  }
  kp_work_list_free(&files);
  return ok;
}
