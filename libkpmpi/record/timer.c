#include "libkpmpi/record/timer.h"

#include "libkpmpi/modules.h"

kp_node *kp_timer_find_child(kp_thread *thread, kp_node *parent, kp_kind kind, const char *label) {
  if (parent->depth >= KP_MAX_DEPTH) {
    return NULL;
  }
  bool added = false;
  kp_node *node = kp_node_child(&thread->children, parent, thread, kind, label, &added);
  if (node) {
    parent->doubt = *parent->guess == node
                        ? 0
                        : (uint8_t)(parent->doubt + (parent->doubt < KP_GIVE_UP_GUESSING));
    *parent->guess = node;
    parent->guess = &node->next;
  }
  if (added) {
    kp_modules_node_added(node);
  }
  return node;
}
