#include "kpreport/render/otf2/definitions.h"

#include <stdlib.h>
#include <string.h>

#include "formats/model/label.h"
#include "kpreport/read/timeline/array.h"
#include "kpreport/render/otf2/archive.h"
#include "kpreport/render/otf2/regions.h"

/* The system tree is one machine, and beneath it the hosts. */
enum { MACHINE = 0 };

/* What a string is the name of. Each is a number plus one, or 0 for nothing. */
typedef struct {
  uint32_t regions[KP_OTF2_REGION_KINDS];
  uint32_t host;
  uint32_t memory_class;
} string_uses;

typedef struct {
  OTF2_StringRef name;
  unsigned kind;
} region;

typedef struct {
  OTF2_StringRef name;
  OTF2_SystemTreeNodeRef host;
  OTF2_LocationGroupRef creator; /* of a GPU */
} location_group;

typedef struct {
  OTF2_StringRef name;
  OTF2_LocationType type;
  OTF2_LocationGroupRef group;
  uint64_t events;
} location;

/* A class has the name of a space. An instance of it has a process and a recorder instead. */
typedef struct {
  bool is_class;
  OTF2_StringRef name;
  OTF2_MetricRef memory_class;
  OTF2_LocationGroupRef process;
  OTF2_LocationRef recorder;
} metric;

/* The buffers are arrays, of the types that their names say. */
struct kp_otf2_definitions {
  kp_profile *strings; /* only its strings are used */
  kp_buffer string_uses;
  kp_buffer regions;
  kp_buffer host_names;
  kp_buffer processes;
  kp_buffer gpus;
  kp_buffer locations;
  kp_buffer location_ids;
  kp_buffer metrics;
  OTF2_GlobalDefWriter *writer; /* once writing has begun */
  uint32_t strings_written;
};

#define COUNT(array, type) ((uint32_t)((array).size / sizeof(type)))
#define ITEM(array, type, index) (((const type *)(array).data)[index])

/* Returns the new item's index. */
static uint32_t append(kp_buffer *array, const void *item, size_t size) {
  kp_check_memory(kp_buffer_append(array, item, size));
  return (uint32_t)(array->size / size - 1);
}

kp_otf2_definitions *kp_otf2_definitions_new(void) {
  kp_otf2_definitions *definitions = kp_xcalloc(1, sizeof *definitions);
  definitions->strings = kp_allocated(kp_profile_new(&(kp_head){0}));
  return definitions;
}

void kp_otf2_definitions_free(kp_otf2_definitions *definitions) {
  kp_profile_free(definitions->strings);
  free(definitions->string_uses.data);
  free(definitions->regions.data);
  free(definitions->host_names.data);
  free(definitions->processes.data);
  free(definitions->gpus.data);
  free(definitions->locations.data);
  free(definitions->location_ids.data);
  free(definitions->metrics.data);
  free(definitions);
}

/* A string must be written before its first use, so while writing, each new one is written here. */
static OTF2_StringRef string(kp_otf2_definitions *all, const char *text) {
  uint32_t id = kp_intern_text(all->strings, text);
  kp_check_memory(!all->strings->failed);
  while (all->writer && all->strings_written < all->strings->strings.count) {
    OTF2_GlobalDefWriter_WriteString(all->writer, all->strings_written,
                                     kp_text(all->strings, all->strings_written));
    all->strings_written++;
  }
  return id;
}

static OTF2_StringRef numbered_string(kp_otf2_definitions *all, const char *word, uint32_t number) {
  char text[64];
  snprintf(text, sizeof text, "%s %u", word, number);
  return string(all, text);
}

static string_uses *uses_of(kp_otf2_definitions *all, OTF2_StringRef name) {
  return kp_array_at(&all->string_uses, name, sizeof(string_uses));
}

OTF2_RegionRef kp_otf2_define_region(kp_otf2_definitions *definitions, const char *label,
                                     unsigned kind) {
  region added = {string(definitions, label[0] ? label : KP_EMPTY_LABEL), kind};
  uint32_t *known = &uses_of(definitions, added.name)->regions[kind];
  if (!*known) {
    *known = append(&definitions->regions, &added, sizeof added) + 1;
  }
  return *known - 1;
}

OTF2_LocationGroupRef kp_otf2_define_process(kp_otf2_definitions *definitions, uint32_t rank,
                                             const char *host) {
  OTF2_StringRef host_name = string(definitions, host);
  uint32_t *host_node = &uses_of(definitions, host_name)->host;
  if (!*host_node) {
    *host_node = append(&definitions->host_names, &host_name, sizeof host_name) + 1;
  }
  location_group process = {numbered_string(definitions, "MPI Rank", rank), *host_node,
                            OTF2_UNDEFINED_LOCATION_GROUP};
  return append(&definitions->processes, &process, sizeof process);
}

OTF2_LocationGroupRef kp_otf2_define_gpu(kp_otf2_definitions *definitions,
                                         OTF2_LocationGroupRef process, uint32_t device,
                                         uint32_t process_count) {
  location_group gpu = {numbered_string(definitions, "GPU", device),
                        ITEM(definitions->processes, location_group, process).host, process};
  return process_count + append(&definitions->gpus, &gpu, sizeof gpu);
}

void kp_otf2_define_location(kp_otf2_definitions *definitions, OTF2_LocationRef id,
                             const char *name, OTF2_LocationType type, OTF2_LocationGroupRef group,
                             uint64_t events) {
  location added = {string(definitions, name), type, group, events};
  append(&definitions->locations, &added, sizeof added);
  append(&definitions->location_ids, &id, sizeof id);
}

OTF2_MetricRef kp_otf2_define_memory(kp_otf2_definitions *definitions, const char *space,
                                     OTF2_LocationGroupRef process, OTF2_LocationRef recorder) {
  char *name = kp_xasprintf("Memory in %s", space);
  metric added = {.is_class = true, .name = string(definitions, name)};
  free(name);
  uint32_t *known = &uses_of(definitions, added.name)->memory_class;
  if (!*known) {
    *known = append(&definitions->metrics, &added, sizeof added) + 1;
  }
  added = (metric){.memory_class = *known - 1, .process = process, .recorder = recorder};
  return append(&definitions->metrics, &added, sizeof added);
}

static void write_location_groups(const kp_otf2_definitions *all, const kp_buffer *groups,
                                  OTF2_LocationGroupType type, uint32_t first_id) {
  for (uint32_t i = 0; i < COUNT(*groups, location_group); i++) {
    location_group group = ITEM(*groups, location_group, i);
    OTF2_GlobalDefWriter_WriteLocationGroup(all->writer, first_id + i, group.name, type, group.host,
                                            group.creator);
  }
}

static void write_system(kp_otf2_definitions *all) {
  OTF2_GlobalDefWriter *writer = all->writer;
  OTF2_StringRef machine = string(all, "machine");
  OTF2_StringRef node = string(all, "node");
  OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, MACHINE, machine, machine,
                                           OTF2_UNDEFINED_SYSTEM_TREE_NODE);
  OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(writer, MACHINE, OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
  for (uint32_t i = 0; i < COUNT(all->host_names, OTF2_StringRef); i++) {
    OTF2_GlobalDefWriter_WriteSystemTreeNode(
        writer, i + 1, ITEM(all->host_names, OTF2_StringRef, i), node, MACHINE);
    OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(writer, i + 1,
                                                   OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
  }
  write_location_groups(all, &all->processes, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0);
  write_location_groups(all, &all->gpus, OTF2_LOCATION_GROUP_TYPE_ACCELERATOR,
                        COUNT(all->processes, location_group));
  for (uint32_t i = 0; i < COUNT(all->locations, location); i++) {
    location each = ITEM(all->locations, location, i);
    OTF2_GlobalDefWriter_WriteLocation(writer, ITEM(all->location_ids, OTF2_LocationRef, i),
                                       each.name, each.type, each.events, each.group);
  }
}

static void write_regions(kp_otf2_definitions *all) {
  for (uint32_t i = 0; i < COUNT(all->regions, region); i++) {
    region each = ITEM(all->regions, region, i);
    kp_otf2_class class = kp_otf2_class_of(kp_text(all->strings, each.name), each.kind);
    OTF2_GlobalDefWriter_WriteRegion(all->writer, i, each.name, each.name,
                                     string(all, class.description), class.role, class.paradigm,
                                     OTF2_REGION_FLAG_NONE, OTF2_UNDEFINED_STRING, 0, 0);
  }
}

static void write_metrics(kp_otf2_definitions *all) {
  OTF2_MetricMemberRef member = 0;
  for (uint32_t i = 0; i < COUNT(all->metrics, metric); i++) {
    metric each = ITEM(all->metrics, metric, i);
    if (each.is_class) {
      OTF2_StringRef description = string(all, "The size of the live Views in this space");
      OTF2_GlobalDefWriter_WriteMetricMember(
          all->writer, member, each.name, description, OTF2_METRIC_TYPE_OTHER,
          OTF2_METRIC_ABSOLUTE_NEXT, OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0, string(all, "bytes"));
      OTF2_GlobalDefWriter_WriteMetricClass(all->writer, i, 1, &member, OTF2_METRIC_ASYNCHRONOUS,
                                            OTF2_RECORDER_KIND_ABSTRACT);
      member++;
    } else {
      OTF2_GlobalDefWriter_WriteMetricInstance(all->writer, i, each.memory_class, each.recorder,
                                               OTF2_SCOPE_LOCATION_GROUP, each.process);
    }
  }
}

/* Members are places in MPI_COMM_WORLD, which are also the ids of the ranks' main threads. */
static void write_group(kp_otf2_definitions *all, OTF2_GroupRef id, OTF2_GroupType type,
                        const kp_communicator *world, const kp_communicator *communicator) {
  uint64_t *members = kp_xcalloc(communicator->rank_count, sizeof *members);
  for (uint32_t i = 0; i < communicator->rank_count; i++) {
    members[i] = kp_place_in_communicator(world, communicator->ranks[i]);
  }
  OTF2_GlobalDefWriter_WriteGroup(all->writer, id, string(all, ""), type, OTF2_PARADIGM_MPI,
                                  OTF2_GROUP_FLAG_NONE, communicator->rank_count, members);
  free(members);
}

static void write_communicators(kp_otf2_definitions *all, const kp_pairing *pairing) {
  const kp_communicator *world = kp_pairing_communicator(pairing, 0);
  write_group(all, 0, OTF2_GROUP_TYPE_COMM_LOCATIONS, world, world);
  for (uint32_t i = 0; i < kp_pairing_communicator_count(pairing); i++) {
    write_group(all, i + 1, OTF2_GROUP_TYPE_COMM_GROUP, world, kp_pairing_communicator(pairing, i));
    OTF2_StringRef name =
        i == 0 ? string(all, "MPI_COMM_WORLD") : numbered_string(all, "Communicator", i);
    OTF2_GlobalDefWriter_WriteComm(all->writer, i, name, i + 1, OTF2_UNDEFINED_COMM,
                                   OTF2_COMM_FLAG_NONE);
  }
}

static void write_attribute(kp_otf2_definitions *all, OTF2_AttributeRef id, const char *name,
                            const char *description, OTF2_Type type) {
  OTF2_StringRef name_string = string(all, name);
  OTF2_GlobalDefWriter_WriteAttribute(all->writer, id, name_string, string(all, description), type);
}

void kp_otf2_write_definitions(kp_otf2_definitions *definitions, OTF2_Archive *archive,
                               const kp_pairing *pairing, kp_otf2_clock clock) {
  definitions->writer =
      kp_otf2_archive_define(archive, (const OTF2_LocationRef *)definitions->location_ids.data,
                             COUNT(definitions->location_ids, OTF2_LocationRef));
  OTF2_GlobalDefWriter_WriteClockProperties(definitions->writer, 1000000000, clock.events.from,
                                            clock.events.to - clock.events.from, clock.real_ns);
  OTF2_GlobalDefWriter_WriteParadigm(definitions->writer, OTF2_PARADIGM_MPI,
                                     string(definitions, "MPI"), OTF2_PARADIGM_CLASS_PROCESS);
  write_attribute(definitions, KP_OTF2_BYTES, "bytes", "The size of a copy or an MPI call",
                  OTF2_TYPE_UINT64);
  write_attribute(definitions, KP_OTF2_UNFINISHED, "unfinished",
                  "The timeline ended before this call did", OTF2_TYPE_UINT8);
  write_system(definitions);
  write_regions(definitions);
  write_metrics(definitions);
  write_communicators(definitions, pairing);
}
