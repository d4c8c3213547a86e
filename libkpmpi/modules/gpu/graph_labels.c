#include "libkpmpi/modules/gpu/graph_labels.h"

#include "formats/base/hash.h"
#include "libkpmpi/base/map.h"
#include "libkpmpi/base/pages.h"
#include "libkpmpi/modules/gpu/device_time.h"
#include "libkpmpi/record/group.h"
#include "libkpmpi/record/recorder.h"

/* A program may build a graph in every step, so a new node takes the place of an old one. */
enum { REMEMBERED_NODES = 1 << 16, NODES_OF_A_GRAPH = 1021 };

typedef struct {
  uint64_t node;
  const kp_label *label;
} labelled_node;

/* What is known of a function or of a group of allocations, by a hash that is taken to be unique.
 */
typedef struct {
  const kp_label *label; /* of all graph nodes that run the function; NULL if they differ */
  uint64_t allocations;  /* of the group, when it last named a node */
} note;

static kp_lock lock;
static labelled_node *nodes;
static kp_map notes;

static note *find_note(uint64_t hash) {
  uint64_t probe = hash;
  return kp_map_next(&notes, hash, &probe);
}

static note *add_note(uint64_t hash) {
  note *added = kp_map_reserve(&notes) ? kp_keep(sizeof *added, _Alignof(note)) : NULL;
  if (added) {
    kp_map_insert(&notes, hash, added);
  }
  return added;
}

static uint64_t hash_of_function(const char *function) {
  return kp_hash_bytes(function, strlen(function), 0);
}

/* The upper half of an id numbers the graph, and the lower the node in it. */
static labelled_node *place_of(uint64_t node) {
  return &nodes[((node >> 32) * NODES_OF_A_GRAPH + (uint32_t)node) % REMEMBERED_NODES];
}

static const kp_label *label_of_node(uint64_t node) {
  return nodes && place_of(node)->node == node ? place_of(node)->label : NULL;
}

static void remember(uint64_t node, const kp_label *label) {
  if (label && !nodes) {
    nodes = kp_pages_take(REMEMBERED_NODES * sizeof *nodes);
  }
  if (label && nodes) {
    *place_of(node) = (labelled_node){node, label};
  }
}

static const kp_label *label_of_captured_kernel(const kp_node *open) {
  return open && open->kind != KP_KIND_COPY && kp_is_kokkos_launch(open) ? open->label : NULL;
}

/* Kokkos allocates this memory just before it adds the kernel's node. */
static const kp_label *label_of_functor_memory(const kp_node *open) {
  static const char ending[] = " - GraphNodeKernel global memory functor storage";
  static const char no_label[] = "[unlabeled]";
  const kp_group *group = open ? open->last_group : NULL;
  if (!group || group->label->length < sizeof ending) {
    return NULL;
  }
  const char *text = group->label->text;
  size_t length = group->label->length - (sizeof ending - 1);
  if (strcmp(text + length, ending) != 0 || strncmp(text, no_label, sizeof no_label - 1) == 0) {
    return NULL;
  }
  uint64_t hash = kp_hash_mix(group->id, 0);
  note *seen = find_note(hash);
  if (!seen) {
    seen = add_note(hash);
  }
  if (!seen || seen->allocations == group->now.count) {
    return NULL;
  }
  seen->allocations = group->now.count;
  return kp_label_intern(text, length);
}

void kp_graph_node_added(uint64_t node) {
  const kp_node *open = kp_current_node();
  const kp_label *label = label_of_captured_kernel(open);
  kp_lock_take(&lock);
  remember(node, label ? label : label_of_functor_memory(open));
  kp_lock_drop(&lock);
}

void kp_graph_node_copied(uint64_t node, uint64_t original) {
  kp_lock_take(&lock);
  remember(node, label_of_node(original));
  kp_lock_drop(&lock);
}

void kp_graph_function_added(const char *function) {
  const kp_label *label = label_of_captured_kernel(kp_current_node());
  uint64_t hash = hash_of_function(function);
  kp_lock_take(&lock);
  note *known = find_note(hash);
  if (known && known->label != label) {
    known->label = NULL;
  } else if (!known && (known = add_note(hash))) {
    known->label = label;
  }
  kp_lock_drop(&lock);
}

/* The driver renumbers the nodes of a graph inside another without saying so. Those can be known
 * only by their function. */
const char *kp_graph_label_of(const kp_gpu_work *work) {
  kp_lock_take(&lock);
  const kp_label *label = label_of_node(work->graph_node);
  const note *known = label ? NULL : find_note(hash_of_function(work->name));
  if (known) {
    label = known->label;
  }
  kp_lock_drop(&lock);
  return label ? label->text : NULL;
}
