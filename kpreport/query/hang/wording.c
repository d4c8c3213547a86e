#include "kpreport/query/hang/wording.h"

#include <string.h>

#include "formats/base/units.h"
#include "formats/model/label.h"

enum { NAME_WIDTH = 60, PATH_WIDTH = 100, LIST_WIDTH = 40, LONGEST_CYCLE_TOLD = 6 };

typedef struct {
  const kp_rank_states *states;
  kp_sites *sites;
  const kp_hang_cause *cause;
  kp_line line;
} writer;

#define SAY(out, ...) kp_line_add(&(out)->line, __VA_ARGS__)

/* " at halo.cpp:31", " in exchange()", or nothing. */
static void say_site(writer *out, const char *stack) {
  kp_site site;
  if (!kp_sites_resolve(out->sites, stack, &site)) {
    return;
  }
  if (site.file) {
    SAY(out, " at %s:%u", kp_label_tail(basename(site.file), NAME_WIDTH).text, site.line);
  } else {
    SAY(out, " in %s", kp_label_short(site.function, NAME_WIDTH).text);
  }
}

static void say_call(writer *out, const char *name, const char *stack) {
  SAY(out, "%s", kp_label_shown(name, NAME_WIDTH).text);
  say_site(out, stack);
}

/* "Rank 2 has" or "Ranks 0-1 have". */
static void say_ranks(writer *out, const char *noun, kp_rank_numbers ranks, const char *singular,
                      const char *plural) {
  SAY(out, "%s%s %s%s", noun, ranks.count == 1 ? "" : "s",
      kp_rank_list(ranks.items, ranks.count, LIST_WIDTH).text,
      ranks.count == 1 ? singular : plural);
}

static void say_path(writer *out, uint32_t node) {
  if (node == KP_ROOT) {
    SAY(out, "outside any region");
  } else {
    SAY(out, "in %s", kp_label_path(out->states->profile, node, PATH_WIDTH).text);
  }
}

static void say_place(writer *out, const kp_rank_state *rank) {
  if (rank->activity == KP_STALL_FINALIZING) {
    SAY(out, "in MPI_Finalize");
    return;
  }
  if (rank->activity == KP_STALL_POLLING) {
    SAY(out, "polling ");
  } else if (rank->activity == KP_STALL_HOST_CODE) {
    SAY(out, "in host code, ");
  }
  say_path(out, rank->node);
  if (rank->activity == KP_STALL_DEVICE) {
    SAY(out, ", after launching %s", kp_label_shown(rank->name, NAME_WIDTH).text);
  }
  say_site(out, rank->stack);
}

kp_line kp_describe_place(const kp_rank_states *states, kp_sites *sites, uint32_t rank) {
  static const char *const standings[] = {[KP_RANK_ABSENT] = "no profile",
                                          [KP_RANK_NOT_STALLED] = "not stalled",
                                          [KP_RANK_FINISHED] = "finished"};
  writer out = {.states = states, .sites = sites};
  if (states->ranks[rank].standing == KP_RANK_STALLED) {
    say_place(&out, &states->ranks[rank]);
  } else {
    SAY(&out, "%s", standings[states->ranks[rank].standing]);
  }
  return out.line;
}

/* "waits in MPI_Recv at halo.cpp:31" */
static void say_wait(writer *out, const kp_rank_state *rank) {
  SAY(out, rank->activity == KP_STALL_POLLING ? "polls with " : "waits in ");
  say_call(out, rank->name, rank->stack);
}

/* " for a message with tag 7 from rank 0", and where it was posted if that is elsewhere. */
static void say_message(writer *out, const kp_rank_state *rank, const kp_awaited *message) {
  bool is_send = message->kind == KP_AWAITS_SEND;
  SAY(out, is_send ? " to send a message" : " for a message");
  if (message->tag != KP_STALL_ANY) {
    SAY(out, " with tag %u", message->tag);
  }
  if (message->peer == KP_STALL_ANY) {
    SAY(out, " from any rank");
  } else {
    SAY(out, " %s rank %u", is_send ? "to" : "from", message->peer);
  }
  kp_site site;
  if (strcmp(message->stack, rank->stack) != 0 &&
      kp_sites_resolve(out->sites, message->stack, &site)) {
    SAY(out, " (posted");
    say_site(out, message->stack);
    SAY(out, ")");
  }
}

/* What a rank that cannot help any more is doing instead. */
static void say_whereabouts(writer *out, const kp_rank_state *rank) {
  if (rank->standing == KP_RANK_FINISHED) {
    SAY(out, "has finished");
  } else if (rank->activity == KP_STALL_FINALIZING) {
    SAY(out, "is in MPI_Finalize");
  } else {
    say_wait(out, rank);
  }
}

static void say_who_waits(writer *out) {
  if (out->cause->others.count > 0) {
    say_ranks(out, " Rank", out->cause->others, " waits", " wait");
    SAY(out, " for %s.", out->cause->culprits.count == 1 ? "it" : "them");
  }
}

/* A rank that polls may give up, and another thread may yet send what is missing. */
static void say_if_deadlock(writer *out) {
  const kp_hang_cause *cause = out->cause;
  for (size_t i = 0; i < cause->cycle_length; i++) {
    uint32_t from = cause->cycle[i]->from;
    const kp_rank_state *rank = from < out->states->count ? &out->states->ranks[from] : NULL;
    if (rank && (rank->activity == KP_STALL_POLLING || rank->flags & KP_STALL_OTHER_THREADS)) {
      return;
    }
  }
  if (cause->cycle_length > 0) {
    SAY(out, " This is a deadlock.");
  }
}

static bool is_stuck_in(const kp_rank_state *rank, const kp_begun_collective *call) {
  return rank->activity == KP_STALL_MPI_CALL && rank->awaited_count == 1 &&
         rank->awaited->communicator == call->communicator && rank->awaited->number >= call->number;
}

static void say_other_collective(writer *out) {
  const kp_hang_cause *cause = out->cause;
  if (!cause->is_certain) {
    SAY(out, "The ranks disagree about a collective: ");
  }
  say_ranks(out, cause->is_certain ? "Rank" : "rank", cause->culprits, " has", " have");
  SAY(out, cause->is_certain ? " skipped the collective " : " not called ");
  say_call(out, cause->skipped->name, cause->skipped->stack);
  say_ranks(out, ", which rank", cause->others, " has", " have");
  SAY(out, " called, and went on to ");
  say_call(out, cause->instead->name, cause->instead->stack);
  SAY(out, " on the same communicator.");
  const kp_rank_state *ranks = out->states->ranks;
  if (is_stuck_in(&ranks[cause->instead->rank], cause->instead) &&
      is_stuck_in(&ranks[cause->skipped->rank], cause->skipped)) {
    SAY(out, " This is a deadlock.");
  }
}

static void say_not_entered(writer *out) {
  const kp_hang_cause *cause = out->cause;
  const kp_rank_state *culprit = &out->states->ranks[cause->culprits.items[0]];
  if (!cause->is_certain) {
    say_ranks(out, "Rank", cause->others, " has", " have");
    SAY(out, " called the collective ");
    say_call(out, cause->skipped->name, cause->skipped->stack);
    say_ranks(out, ". Rank", cause->culprits, " has", " have");
    SAY(out, " finished, and the profile does not say whether with or without calling it.");
    return;
  }
  say_ranks(out, "Rank", cause->culprits, " has", " have");
  SAY(out, cause->message ? " not entered the collective " : " skipped the collective ");
  say_call(out, cause->skipped->name, cause->skipped->stack);
  say_ranks(out, ", which rank", cause->others, " has", " have");
  SAY(out, " called. Rank %u ", cause->culprits.items[0]);
  say_whereabouts(out, culprit);
  if (cause->message) {
    say_message(out, culprit, cause->message);
    SAY(out, ", but rank %u is inside that collective", cause->message->peer);
  }
  SAY(out, ".");
  say_if_deadlock(out);
}

static void say_unmatched_message(writer *out) {
  const kp_hang_cause *cause = out->cause;
  const kp_awaited *message = cause->message;
  uint32_t rank = cause->culprits.items[0];
  SAY(out, "Rank %u ", rank);
  say_wait(out, &out->states->ranks[rank]);
  say_message(out, &out->states->ranks[rank], message);
  SAY(out,
      cause->kind == KP_CAUSE_UNSENT ? ", which nobody has sent." : ", which nobody receives.");
  if (cause->stray) {
    SAY(out, " Rank %u has sent it one with tag %u", cause->stray_sender, cause->stray->tag);
    say_site(out, cause->stray->send_stack);
    SAY(out, ", which it has not received.");
  }
  if (message->peer != KP_STALL_ANY) {
    SAY(out, " Rank %u ", message->peer);
    say_whereabouts(out, &out->states->ranks[message->peer]);
    SAY(out, ".");
  }
  say_who_waits(out);
  say_if_deadlock(out);
}

static void say_cycle(writer *out) {
  const kp_hang_cause *cause = out->cause;
  SAY(out, "There is a cycle of %zu waiting rank%s:", cause->culprits.count,
      cause->culprits.count == 1 ? "" : "s");
  size_t told = 0;
  for (size_t i = 0; i < cause->cycle_length && told < LONGEST_CYCLE_TOLD; i++) {
    const kp_wait_edge *edge = cause->cycle[i];
    if (edge->from >= out->states->count) {
      continue;
    }
    SAY(out, "%s rank %u ", told++ ? ";" : "", edge->from);
    say_wait(out, &out->states->ranks[edge->from]);
    if (edge->operation->kind == KP_AWAITS_COLLECTIVE) {
      SAY(out, " for rank %u to enter the collective", cause->cycle[i + 1]->to);
      if (edge->operation->communicator != KP_STALL_WORLD) {
        SAY(out, " on a communicator other than MPI_COMM_WORLD");
      }
    } else {
      say_message(out, &out->states->ranks[edge->from], edge->operation);
    }
  }
  SAY(out, told < cause->culprits.count ? "; and so on." : ".");
  say_who_waits(out);
  say_if_deadlock(out);
}

static void say_busy(writer *out) {
  const kp_rank_state *rank = &out->states->ranks[out->cause->culprits.items[0]];
  say_ranks(out, "Rank", out->cause->culprits, " has", " have");
  SAY(out, " spent %s ", kp_duration(rank->time_ns).text);
  if (rank->activity == KP_STALL_KERNEL) {
    bool is_kernel = kp_kind_is_kernel(kp_node_kind(out->states->profile, rank->node));
    SAY(out, "in one call of %s", is_kernel ? "the kernel " : "");
    say_call(out, rank->name, rank->stack);
    if (rank->usual_ns > 0) {
      SAY(out, ", whose earlier calls took %s on average", kp_duration(rank->usual_ns).text);
    }
  } else if (rank->activity == KP_STALL_DEVICE) {
    SAY(out, "waiting for the device, on which the last kernel launched is ");
    say_call(out, rank->name, rank->stack);
  } else {
    say_place(out, rank);
  }
  SAY(out, ".");
  say_who_waits(out);
  if (kp_kernel_is_as_usual(rank)) {
    SAY(out, " Its calls are always long, so nothing points to a hang yet.");
  } else {
    SAY(out, " kpmpi cannot tell whether that work is endless or only long.");
  }
}

static void say_running(writer *out) {
  const kp_hang_cause *cause = out->cause;
  say_ranks(out, "Rank", cause->others, " waits", " wait");
  say_ranks(out, " for rank", cause->culprits, "", "");
  const kp_rank_state *first = &out->states->ranks[cause->culprits.items[0]];
  if (first->standing == KP_RANK_ABSENT) {
    SAY(out, ". There is no profile of rank %u.", cause->culprits.items[0]);
    return;
  }
  SAY(out, ". Rank %u had not stalled when it was last seen, ", cause->culprits.items[0]);
  say_path(out, first->node);
  SAY(out, ", so it may only be slow.");
}

kp_line kp_describe_cause(const kp_rank_states *states, kp_sites *sites,
                          const kp_hang_cause *cause) {
  static void (*const sayers[])(writer *) = {[KP_CAUSE_OTHER_COLLECTIVE] = say_other_collective,
                                             [KP_CAUSE_NOT_ENTERED] = say_not_entered,
                                             [KP_CAUSE_UNSENT] = say_unmatched_message,
                                             [KP_CAUSE_UNRECEIVED] = say_unmatched_message,
                                             [KP_CAUSE_CYCLE] = say_cycle,
                                             [KP_CAUSE_BUSY] = say_busy,
                                             [KP_CAUSE_RUNNING] = say_running};
  writer out = {.states = states, .sites = sites, .cause = cause};
  if (cause->kind == KP_CAUSE_UNKNOWN) {
    SAY(&out, "The profile does not show which rank they wait for.");
  } else {
    sayers[cause->kind](&out);
  }
  return out.line;
}

const char *kp_remedy_for(const kp_hang_cause *cause) {
  switch (cause->kind) {
  case KP_CAUSE_OTHER_COLLECTIVE:
  case KP_CAUSE_NOT_ENTERED:
    return "Every rank of a communicator must call the same collectives in the same order. Look "
           "for a branch or an early return that only some ranks take.";
  case KP_CAUSE_UNSENT:
  case KP_CAUSE_UNRECEIVED:
    return "Make the two ranks agree on the peer, the tag and the communicator, and on whether the "
           "message comes before or after a collective.";
  case KP_CAUSE_CYCLE:
    return "Post the receives with MPI_Irecv before the sends and wait afterwards, or use "
           "MPI_Sendrecv. Call collectives in the same order on all ranks.";
  default:
    return "Look for a loop that does not end on this rank's data. If the work is meant to take "
           "this long, raise KPMPI_STALL.";
  }
}
