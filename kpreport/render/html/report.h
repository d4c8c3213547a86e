/* All that the page of `kpreport html` shows, loaded before anything is written. */
#ifndef KP_HTML_REPORT_H
#define KP_HTML_REPORT_H

#include "analysis/advice/advice.h"
#include "kpreport/query/sites/sites.h"
#include "kpreport/query/timeline/usage.h"
#include "kpreport/render/html/changes.h"
#include "kpreport/render/html/heat.h"
#include "kpreport/render/html/listing.h"

typedef struct {
  const kp_args *args;
  kp_profile *profile;
  kp_profile *base; /* NULL without --base */
  bool read_by_rank;
  kp_sites *sites;
  kp_findings findings;
  uint32_t gpu_kernel; /* the costliest, or KP_NONE */
  char *nsight;        /* the command that profiles it */
  kp_path_changes changes;
  kp_heat heat;
  kp_usage usage;
  kp_outline top_down;
  kp_outline bottom_up;
  kp_listing top_down_rows;
  kp_listing bottom_up_rows;
  uint32_t *places; /* by node: its place in top_down_rows, or KP_NONE */
} kp_html_report;

/* False after printing an error. Free the report either way. */
bool kp_html_report_load(kp_html_report *report, const kp_args *args);
void kp_html_report_free(kp_html_report *report);

/* False when out of memory. Failed writes show in the stream's error flag. */
bool kp_html_report_write(FILE *out, const kp_html_report *report);

#endif
