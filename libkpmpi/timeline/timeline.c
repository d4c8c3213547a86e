#include "libkpmpi/timeline/timeline.h"

#include "libkpmpi/module.h"

void kp_timeline_device(const kp_node *node, uint32_t device, uint32_t stream, uint64_t start_ns,
                        uint64_t end_ns) {
  (void)node, (void)device, (void)stream, (void)start_ns, (void)end_ns;
}

void kp_timeline_set_offset(int64_t offset_ns, uint64_t error_ns) {
  (void)offset_ns, (void)error_ns;
}

const kp_module kp_module_timeline = {0};
