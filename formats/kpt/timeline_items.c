#include "formats/kpt/timeline_items.h"

const char *kp_timeline_end_cause(kp_timeline_end end) {
  switch (end) {
  case KP_TIMELINE_OPEN:
  case KP_TIMELINE_FINISHED:
    return NULL;
  case KP_TIMELINE_LIMIT:
    return "the file reached KPMPI_TIMELINE_LIMIT";
  case KP_TIMELINE_DISK_FULL:
    return "little room was left for the file";
  case KP_TIMELINE_STALLED:
    return "the disk kept the job waiting";
  case KP_TIMELINE_UNWRITABLE:
    return "the file could not be written";
  default:
    return "the rest of it is damaged";
  }
}
