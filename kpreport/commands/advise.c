/* kpreport advise: what to fix, most costly first. */
#include <stdlib.h>
#include <string.h>

#include "analysis/advice/advice.h"
#include "analysis/status.h"
#include "formats/base/units.h"
#include "formats/model/cost.h"
#include "formats/model/label.h"
#include "kpreport/base/messages.h"
#include "kpreport/commands/cli/output.h"
#include "kpreport/commands/cli/selection.h"
#include "kpreport/query/sites/sites.h"
#include "kpreport/render/json/write_path.h"
#include "kpreport/render/text/heading.h"

enum { INDENT = 11, NAME_WIDTH = 100 };

typedef struct {
  const kp_profile *profile;
  kp_findings findings;
  kp_sites *sites;
  uint32_t gpu_kernel; /* KP_NONE if there is none */
  char *nsight;
} advice;

static void print_place(const kp_screen *screen, const advice *all, uint32_t node,
                        const char *backtrace) {
  if (node != KP_ROOT) {
    kp_screen_item(screen, "   path", INDENT, KP_PLAIN,
                   kp_label_path(all->profile, node, KP_LABEL_MAX_WIDTH).text);
  }
  kp_site site;
  if (kp_sites_resolve(all->sites, backtrace, &site)) {
    kp_line line = {""};
    if (site.file) {
      kp_line_add(&line, "%s:%u in ", kp_label_tail(site.file, KP_LABEL_MAX_WIDTH).text, site.line);
    }
    kp_line_add(&line, "%s", kp_label_short(site.function, NAME_WIDTH).text);
    kp_screen_item(screen, "   source", INDENT, KP_CYAN, line.text);
  }
}

static void print_finding(const kp_screen *screen, const advice *all, size_t index) {
  const kp_finding *finding = &all->findings.items[index];
  if (finding->cost_ns > 0) {
    kp_screen_heading(screen, "%zu. %s: %s at stake, %s of the run", index + 1, finding->code,
                      kp_duration(finding->cost_ns).text,
                      kp_percent(100 * finding->cost_ns / kp_wall_ns(all->profile)).text);
  } else {
    kp_screen_heading(screen, "%zu. %s", index + 1, finding->code);
  }
  kp_screen_say(screen, KP_PLAIN, "   %s", finding->evidence);
  print_place(screen, all, finding->node, finding->site);
  kp_screen_item(screen, "   remedy", INDENT, KP_GREEN, finding->remedy);
}

static int print_text(const advice *all, const kp_args *args) {
  kp_screen screen;
  if (!kp_screen_open(&screen, args)) {
    return KP_EXIT_ERROR;
  }
  kp_print_heading(&screen, all->profile);
  for (size_t i = 0; i < all->findings.caveat_count; i++) {
    kp_screen_say(&screen, KP_YELLOW, "%s", all->findings.caveats[i]);
  }
  for (size_t i = 0; i < all->findings.count; i++) {
    print_finding(&screen, all, i);
  }
  if (all->findings.count == 0) {
    kp_screen_heading(&screen, "No findings.");
  }
  if (all->nsight) {
    kp_screen_heading(&screen, "The costliest GPU kernel");
    print_place(&screen, all, all->gpu_kernel,
                kp_get_text(all->profile, KP_NODE_SITE, all->gpu_kernel));
    kp_screen_say(&screen, KP_PLAIN, "   To look inside it with Nsight Compute:");
    /* On one line however long, so that it can be pasted. */
    fputs("     ", screen.out);
    kp_screen_write(&screen, KP_PLAIN, all->nsight, strlen(all->nsight));
    fputc('\n', screen.out);
  }
  return KP_EXIT_OK;
}

static void write_finding(kp_json *json, const advice *all, const kp_finding *finding) {
  kp_line message = {""};
  kp_line_add(&message, "%s %s", finding->evidence, finding->remedy);
  kp_json_object(json, NULL);
  kp_json_string(json, "code", finding->code);
  kp_json_path(json, all->profile, finding->node);
  kp_json_string(json, "subject", finding->subject);
  kp_json_seconds(json, "cost_s", finding->cost_ns);
  kp_json_string(json, "message", message.text);
  kp_json_site(json, all->sites, finding->site);
  kp_json_end_object(json);
}

static int print_json(const advice *all, const kp_args *args) {
  kp_json json = {.out = kp_output(args), .line_depth = 3};
  if (!json.out) {
    return KP_EXIT_ERROR;
  }
  kp_json_object(&json, NULL);
  kp_json_array(&json, "findings");
  for (size_t i = 0; i < all->findings.count; i++) {
    write_finding(&json, all, &all->findings.items[i]);
  }
  kp_json_end_array(&json);
  kp_json_array(&json, "caveats");
  for (size_t i = 0; i < all->findings.caveat_count; i++) {
    kp_json_string(&json, NULL, all->findings.caveats[i]);
  }
  kp_json_end_array(&json);
  if (all->nsight) {
    kp_json_object(&json, "gpu_kernel");
    kp_json_path(&json, all->profile, all->gpu_kernel);
    kp_json_string(&json, "command", all->nsight);
    kp_json_site(&json, all->sites, kp_get_text(all->profile, KP_NODE_SITE, all->gpu_kernel));
    kp_json_end_object(&json);
  }
  kp_json_end_object(&json);
  return KP_EXIT_OK;
}

static int run(const kp_args *args) {
  kp_profile *profile = kp_load_selected(args);
  if (!profile) {
    return KP_EXIT_ERROR;
  }
  advice all = {.profile = profile,
                .sites = kp_sites_open(profile),
                .gpu_kernel = kp_costliest_gpu_kernel(profile)};
  bool ready = kp_advise(profile, &all.findings) &&
               (all.gpu_kernel == KP_NONE ||
                (all.nsight = kp_nsight_command(profile, all.gpu_kernel)) != NULL);
  const char *format = kp_arg(args, "format");
  int status = !ready                                  ? kp_complain("out of memory")
               : format && strcmp(format, "json") == 0 ? print_json(&all, args)
                                                       : print_text(&all, args);
  free(all.nsight);
  kp_findings_free(&all.findings);
  kp_sites_close(all.sites);
  kp_profile_free(profile);
  return status;
}

static const kp_option options[] = {
    {"format", "text|json", "How to write the findings (default text).", 0},
    {0},
};

const kp_command kp_command_advise = {
    .name = "advise",
    .summary = "Say what to fix, most costly first",
    .description = "Lists findings by the seconds at stake, each with its evidence, path, source "
                   "line and remedy: allocation-churn, imbalance, moving-imbalance, "
                   "outside-kernels, tiny-kernels, repeated-copy, fence-wait, bad-binding, "
                   "never-freed and unnamed-kernel. With device timing it also prints the Nsight "
                   "Compute command for the costliest kernel. Source lines need the binaries that "
                   "ran; KPREPORT_DEBUG_PATH lists further folders to look in.",
    .order = 70,
    .options = {options, kp_output_options},
    .examples = {{"kpreport advise", "What to fix in the newest run."},
                 {"kpreport advise --format json | jq '.findings[0]'", "The first, for a script."}},
    .run = run,
};
