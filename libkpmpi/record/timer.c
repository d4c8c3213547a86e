#include "libkpmpi/record/timer.h"

#include "libkpmpi/record/modules.h"
#include "libkpmpi/record/setup_time.h"

kp_long_call_observer kp_long_calls = {.least_ticks = UINT64_MAX};

static inline void remember(kp_node *parent, kp_node *node) {
  if (*parent->guess == node) {
    parent->failed_guesses = 0;
  } else if (parent->failed_guesses < KP_GIVE_UP_GUESSING) {
    parent->failed_guesses++;
    /* A call that breaks the usual order is the most likely to come from another line. */
    kp_doubt_call_site(node);
  }
  *parent->guess = node;
  parent->guess = &node->next;
}

__attribute__((noinline)) static kp_node *add_child(kp_thread *thread, kp_node *parent,
                                                    kp_kind kind, const char *label) {
  uint64_t since = kp_ticks();
  bool added = false;
  kp_node *node = parent->depth < KP_MAX_DEPTH
                      ? kp_node_add_child(&thread->children, parent, thread, kind, label, &added)
                      : NULL;
  if (node) {
    remember(parent, node);
  }
  if (added) {
    kp_modules_node_added(node);
  }
  kp_note_setup(parent, since);
  return node;
}

kp_node *kp_timer_find_child(kp_thread *thread, kp_node *parent, kp_kind kind, const char *label) {
  kp_node *node = kp_children_find(&thread->children, parent, kind, label, kp_label_length(label));
  if (!node) {
    return add_child(thread, parent, kind, label);
  }
  remember(parent, node);
  return node;
}
