#include "kpreport/commands/cli/work_options.h"

#include "kpreport/read/work_file.h"

const kp_option kp_work_options[] = {
    {"work", "FILE",
     "The work of each kernel: a JSON object of labels, or a CSV from ncu. It may be repeated.", 0},
    {"ceilings", "FILE", "The machine's ceilings, from kpreport ceilings --format json.", 0},
    {0}};

bool kp_roofline_for(const kp_args *args, const kp_profile *profile, kp_roofline *roofline) {
  kp_error error;
  kp_ceilings ceilings = {0};
  kp_work_list files = {0};
  const char *path = kp_arg(args, "ceilings");
  bool ok = !path || kp_ceilings_read(&ceilings, path, &error);
  for (size_t i = 0; ok && (path = kp_arg_at(args, "work", i)); i++) {
    ok = kp_work_file_read(&files, path, &error);
  }
  if (ok) {
    *roofline = kp_roofline_of(profile, &files, &ceilings);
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
