/* Functions and lines from DWARF. It indexes each compilation unit once, when first needed: libdw's
 * own searches walk the whole unit for every address, and miss units without .debug_aranges. */
#ifndef KP_DEBUG_INFO_H
#define KP_DEBUG_INFO_H

#include <libelf.h>

#include "kpreport/query/sites/frame.h"

typedef struct kp_debug_info kp_debug_info;

/* NULL if the file has none. The file must outlive it. */
kp_debug_info *kp_debug_info_open(Elf *elf);
void kp_debug_info_close(kp_debug_info *info);

/* As kp_binary_frames. */
bool kp_debug_info_frames(kp_debug_info *info, uint64_t address, kp_frame_visitor *visit,
                          void *context);

#endif
