#include "analysis/advice/late_ranks.h"

#include <stdlib.h>

#include "analysis/run_facts.h"
#include "analysis/status.h"
#include "analysis/waits/late_kernel.h"
#include "formats/model/wait_tables.h"

enum { MOST_FINDINGS = 3 };

/* The shares of the run from which waiting is a finding. Ranks on a busy machine are always a
 * little late in turn. */
static const double FIXED_SHARE = 0.05;
static const double MOVING_SHARE = 0.1;

const char *kp_noun_for_work(const kp_adviser *adviser, uint32_t node) {
  switch (kp_node_kind(adviser->profile, node)) {
  case KP_KIND_REGION:
    return "The code outside kernels in region";
  case KP_KIND_COPY:
    return "Copy";
  case KP_KIND_FENCE:
    return "Fence";
  default:
    return "Kernel";
  }
}

static const char *name_of(const kp_adviser *adviser, const kp_late_work *cause) {
  if (cause->function) {
    return cause->function->function;
  }
  return cause->node == KP_ROOT ? "the top level" : kp_node_label(adviser->profile, cause->node);
}

static kp_line describe_work(const kp_adviser *adviser, const kp_late_work *cause) {
  kp_line line = {""};
  kp_shown_label name = kp_mention(name_of(adviser, cause));
  if (cause->function) {
    kp_line_add(&line, "The function %s", kp_function_shown(cause->function->function, 60).text);
  } else if (cause->node == KP_ROOT) {
    kp_line_add(&line, "The code outside all regions and kernels");
  } else {
    kp_line_add(&line, "%s \"%s\"", kp_noun_for_work(adviser, cause->node), name.text);
  }
  return line;
}

/* `rest` is the waiting for smaller causes on the same rank, or on changing ranks. */
static kp_line evidence_for(const kp_adviser *adviser, kp_late_work *cause, double rest) {
  uint32_t waited_in = cause->node;
  uint32_t kernel = kp_late_kernel_of(adviser->profile, cause).node;
  cause->node = kernel == KP_NONE ? waited_in : kernel;
  kp_line line = describe_work(adviser, cause);
  if (kp_is_done_in_turn(cause)) {
    kp_line_add(&line,
                " runs on one rank after another, while others have none of it to do and wait.");
  } else if (cause->rank == KP_NONE) {
    kp_line_add(&line, " takes longer now on one rank and now on another: the late rank changes "
                       "from step to step.");
  } else if (cause->rank_share < KP_MOSTLY_ONE_RANK) {
    kp_line_add(&line, " takes longer on several ranks than on the others. One of them is %s.",
                kp_rank_and_host(adviser->profile, cause->rank).text);
  } else {
    kp_line_add(&line, " takes longer on %s than on the others.",
                kp_rank_and_host(adviser->profile, cause->rank).text);
  }
  if (cause->node != waited_in) {
    kp_line_add(&line, " The host waits for that GPU in \"%s\".",
                kp_mention(kp_node_label(adviser->profile, waited_in)).text);
  }
  kp_line_add(&line, " The average rank waits %s%s for it in MPI",
              cause->is_bound ? "at least " : "", kp_duration(cause->wait_ns).text);
  if (rest >= 0.1 * cause->wait_ns) {
    kp_line_add(&line, ", and %s for smaller delays%s", kp_duration(rest).text,
                cause->rank == KP_NONE ? "" : " of the same rank");
  }
  kp_line_add(&line, ".");
  return line;
}

/* Work that moves from rank to rank looks just like a sweep, so the first remedy serves both. */
static const char *remedy_for(const kp_adviser *adviser, const kp_late_work *cause) {
  if (kp_is_done_in_turn(cause)) {
    return "If the work moves from rank to rank, spread each step's work evenly or synchronise "
           "less often. If each rank needs the result of the one before, pass that on in smaller "
           "pieces, so that the next can start sooner.";
  }
  if (cause->rank != KP_NONE && cause->rank_share < KP_MOSTLY_ONE_RANK) {
    return "Move some of that work to the ranks that have less of it.";
  }
  if (cause->rank != KP_NONE) {
    return kp_is_host_code(adviser->profile, cause)
               ? "Share that work among the ranks, do it less often, or let the others go on "
                 "meanwhile."
               : "Give that rank less of the work or, if its share is already even, check its "
                 "host.";
  }
  if (!kp_is_host_code(adviser->profile, cause) && kp_ranks_share_a_gpu(adviser->profile)) {
    return "Ranks that share a GPU take turns on it. Give each its own or use NVIDIA's MPS and, if "
           "this remains, spread each step's work evenly.";
  }
  if (adviser->oversubscribed || adviser->contention_found) {
    return "Give each rank a core of its own and, if this remains, spread each step's work evenly.";
  }
  return "Spread each step's work evenly over the ranks, or synchronise less often.";
}

/* Ranks that never meet the late one do not wait for it, and end sooner instead. */
static double early_end(const kp_adviser *adviser, const kp_late_work *cause, double rest) {
  if (cause->rank == KP_NONE || !adviser->complete) {
    return 0;
  }
  double early = fmin(kp_get_max(adviser->profile, KP_NODE_TIME, KP_ROOT) - adviser->wall,
                      cause->above_mean_ns - kp_estimated_wait(cause) - rest);
  return early >= 0.1 * cause->wait_ns ? early : 0;
}

/* A rank can hold others up and still wait for a busier one. The run then gains at most that one's
 * time in MPI, and what it may have of the same work beyond the mean. A rank that hardly anybody
 * waits for may only seem busy, as when it sleeps between polls until the others are done. */
static double most_saving(const kp_adviser *adviser, const kp_late_work *cause) {
  const kp_profile *profile = adviser->profile;
  kp_wait_tables tables = kp_wait_tables_of(&profile->schema);
  kp_stat useful = kp_get_stat(profile, tables.useful, 0);
  kp_stat time = kp_get_stat(profile, kp_metric_of_work(profile, cause), cause->node);
  if (cause->rank == KP_NONE || useful.max_rank == cause->rank || time.max_rank != cause->rank ||
      time.unknown || useful.unknown ||
      kp_waiting_charged_to(profile, useful.max_rank) / profile->head.ranks <
          kp_estimated_wait(cause) / 2) {
    return INFINITY;
  }
  double second_most =
      (double)time.sum - (double)time.max - (adviser->ranks - 2) * (double)time.min;
  return kp_get_max(profile, tables.elapsed, 0) - (double)useful.max +
         fmax(second_most - (double)time.sum / adviser->ranks, 0);
}

static double saving_of(const kp_adviser *adviser, const kp_late_work *cause, double rest) {
  return fmin(cause->wait_ns + rest + early_end(adviser, cause, rest), most_saving(adviser, cause));
}

static void report(kp_adviser *adviser, kp_late_work cause, double rest) {
  double saving = saving_of(adviser, &cause, rest);
  double early = early_end(adviser, &cause, rest);
  bool may_save_more = cause.is_bound && saving < most_saving(adviser, &cause);
  kp_line evidence = evidence_for(adviser, &cause, rest);
  if (early > 0) {
    kp_line_add(&evidence, " It also ends %s before the late one.", kp_duration(early).text);
  }
  char *subject = NULL;
  char *site = cause.function ? kp_site_as_backtrace(cause.function) : NULL;
  if (cause.rank != KP_NONE &&
      asprintf(&subject, "%s on rank %u", name_of(adviser, &cause), cause.rank) < 0) {
    subject = NULL;
    adviser->failed = true;
  }
  kp_finding finding = {.code = cause.rank == KP_NONE ? "moving-imbalance" : "imbalance",
                        .node = cause.node,
                        .site = site,
                        .cost_ns = saving,
                        .subject = subject ? subject : name_of(adviser, &cause),
                        .remedy = remedy_for(adviser, &cause),
                        .function = cause.function ? cause.function->function : NULL,
                        .may_save_more = may_save_more};
  kp_add_finding(adviser, finding, "%s", evidence.text);
  kp_explain_waiting(adviser, cause.wait_ns + rest);
  free(subject);
  free(site);
}

static bool is_same_work(const kp_adviser *adviser, const kp_late_work *a, const kp_late_work *b) {
  if (a->function || b->function) {
    return a->function && b->function && a->function->function == b->function->function;
  }
  kp_key a_key = kp_row_key(adviser->profile, KP_TABLE_NODES, a->node);
  kp_key b_key = kp_row_key(adviser->profile, KP_TABLE_NODES, b->node);
  return a_key.label == b_key.label && a_key.tag == b_key.tag;
}

/* Takes the later causes of the same rank out of the list: the same work on other paths joins the
 * first, and the result is the sum of those too small for a finding of their own. */
static double gather(const kp_adviser *adviser, kp_late_work *first, const kp_late_work *end,
                     double share) {
  double rest = 0;
  for (kp_late_work *other = first + 1; other < end; other++) {
    if (other->rank != first->rank) {
      continue;
    }
    if (is_same_work(adviser, first, other)) {
      first->wait_ns += other->wait_ns;
      first->error_ns += other->error_ns;
      first->in_turn_ns += other->in_turn_ns;
      first->above_mean_ns += other->above_mean_ns;
      other->wait_ns = 0;
    } else if (!kp_matters(adviser, other->wait_ns, share)) {
      rest += other->wait_ns;
      other->wait_ns = 0;
    }
  }
  return rest;
}

/* Returns whether the measured waiting matters, or gave a finding. A little waiting can give one
 * where the other ranks also end early. */
static bool report_causes(kp_adviser *adviser, bool moving, double *waiting) {
  kp_late_works causes;
  if (!kp_find_late_work(adviser->profile, &adviser->sampled, adviser->symbols, 0, &causes)) {
    adviser->failed = true;
    return false;
  }
  *waiting = causes.is_measured ? causes.wait_ns + causes.no_core_ns + causes.unsplit_ns
                                : adviser->tree.nodes[KP_ROOT].mpi_ns / adviser->ranks;
  double share = moving ? MOVING_SHARE : FIXED_SHARE;
  uint32_t reported = 0;
  for (uint32_t i = 0; i < causes.count && reported < MOST_FINDINGS; i++) {
    kp_late_work *cause = &causes.items[i];
    if (cause->wait_ns == 0 || (cause->rank == KP_NONE) != moving) {
      continue;
    }
    double rest = gather(adviser, cause, causes.items + causes.count, share);
    if (!moving && kp_rank_lost_core(adviser, cause->rank)) {
      kp_explain_waiting(adviser, cause->wait_ns + rest);
    } else if (kp_matters(adviser, saving_of(adviser, cause, rest), share)) {
      report(adviser, *cause, rest);
      reported++;
    }
  }
  free(causes.items);
  return reported > 0 || (causes.count > 0 && kp_matters(adviser, causes.wait_ns, FIXED_SHARE));
}

bool kp_advise_late_ranks(kp_adviser *adviser, double *waiting) {
  return report_causes(adviser, false, waiting);
}

void kp_advise_moving_imbalance(kp_adviser *adviser) {
  if (adviser->ranks > 1 && !adviser->bad_binding_found) {
    double waiting = 0;
    report_causes(adviser, true, &waiting);
  }
}
