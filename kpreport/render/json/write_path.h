/* A node's path, as every JSON document of kpreport has it. */
#ifndef KP_WRITE_PATH_H
#define KP_WRITE_PATH_H

#include "formats/base/json_writer.h"
#include "formats/model/tree.h"

/* Adds the member "path" to the object that is open. */
static inline void kp_json_path(kp_json *json, const kp_profile *profile, uint32_t node) {
  uint32_t path[KP_MAX_PATH];
  kp_json_array(json, "path");
  for (uint32_t i = 0, depth = kp_node_path(profile, node, path); i < depth; i++) {
    kp_json_string(json, NULL, kp_node_label(profile, path[i]));
  }
  kp_json_end_array(json);
}

#endif
