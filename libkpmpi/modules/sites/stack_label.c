#include "libkpmpi/modules/sites/stack_label.h"

#include "formats/base/hash.h"
#include "formats/model/samples.h"
#include "libkpmpi/base/labels.h"
#include "libkpmpi/base/lock.h"

/* A frame takes at most a space, a binary's name, a plus and an offset. */
enum { FRAME_TEXT = KP_BINARY_NAME_LENGTH + 18 };

/* The place of the hook or MPI wrapper that the program was in, or else 0. kpmpi also stands in for
 * the start of a thread and of a parallel region, and what lies beneath those is the program's. */
static uint32_t find_entry_to_kpmpi(const kp_unwound *stack) {
  uint32_t entry = 0;
  for (uint32_t i = 0; i < stack->count; i++) {
    const kp_loaded_binary *binary = stack->frames[i].binary;
    if (!binary->is_runtime || binary->is_openmp) {
      return entry;
    }
    if (binary->is_kpmpi) {
      entry = i;
    }
  }
  return stack->is_whole ? 0 : entry;
}

/* A thread starts in the C library, and the main one in the program's _start before that. */
static void drop_start_up(kp_unwound *stack) {
  uint32_t count = stack->count;
  if (!stack->is_whole || count < 2 || !stack->frames[count - 2].binary->is_runtime) {
    return;
  }
  stack->count = --count;
  while (count > 0 && stack->frames[count - 1].binary->is_runtime) {
    count--;
  }
  if (count > 0) {
    stack->count = count;
  }
}

uint32_t kp_stack_simplify(kp_unwound *stack) {
  uint32_t first = find_entry_to_kpmpi(stack);
  uint32_t kept = 0;
  uint32_t all_frames = stack->count;
  drop_start_up(stack);
  uint32_t start_up_frames = all_frames - stack->count;
  for (uint32_t i = first; i < stack->count; i++) {
    kp_unwound_frame frame = stack->frames[i];
    if (frame.binary->is_kpmpi && i > first) {
      continue;
    }
    if (frame.binary->is_runtime) {
      if (!frame.binary->is_kpmpi && i + 1 < stack->count &&
          stack->frames[i + 1].binary == frame.binary) {
        continue;
      }
      frame.address = frame.function + 1;
    }
    stack->frames[kept++] = frame;
  }
  stack->count = kept;
  return start_up_frames;
}

uint64_t kp_stack_hash(const kp_unwound_frame *frames, uint32_t count, bool is_whole) {
  uint64_t hash = is_whole;
  for (uint32_t i = 0; i < count; i++) {
    uint64_t name;
    memcpy(&name, frames[i].binary->name, sizeof name);
    hash = kp_hash_mix(hash ^ name, frames[i].address - frames[i].binary->bias);
  }
  return hash | 1;
}

static char *put_hexadecimal(char *out, uint64_t number) {
  for (int shift = (63 - __builtin_clzll(number | 1)) / 4 * 4; shift >= 0; shift -= 4) {
    *out++ = "0123456789abcdef"[number >> shift & 15];
  }
  return out;
}

uint32_t kp_stack_label(const kp_unwound_frame *frames, uint32_t count, bool is_whole) {
  static kp_lock lock;
  static char text[KP_MAX_FRAMES * FRAME_TEXT + sizeof KP_STACK_CUT]; /* too big for a fibre */
  if (count == 0) {
    return 0;
  }
  kp_lock_take(&lock);
  char *out = text;
  for (uint32_t i = 0; i < count; i++) {
    if (i > 0 && frames[i].binary == frames[i - 1].binary) {
      *out++ = ',';
    } else {
      out = stpcpy(stpcpy(stpcpy(out, i > 0 ? " " : ""), frames[i].binary->name), "+");
    }
    out = put_hexadecimal(out, frames[i].address - frames[i].binary->bias);
  }
  stpcpy(out, is_whole ? "" : KP_STACK_CUT);
  const kp_label *label = kp_label_own(text);
  kp_lock_drop(&lock);
  return label ? label->id : 0;
}
