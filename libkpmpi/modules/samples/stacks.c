#include "libkpmpi/modules/samples/stacks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "libkpmpi/base/small_file.h"
#include "libkpmpi/modules/samples/code.h"
#include "libkpmpi/modules/sites/sites.h"

enum {
  MAX_NEW_CODE = 64,
  /* Looking for code that no file holds, such as a compiler's at run time, never ends otherwise. */
  ROUNDS_AFTER_FAILURES = 25,
  MAX_FAILURES = 4,
  SAVED_REGISTERS_SIZE = 64,
  OUTER_WORDS = 1024,
  FEWEST_STEADY_ROUNDS = 4,
  MOST_STEADY_ROUNDS = 1024,
  MAX_FRAME_SEARCH = 256 << 10,
};

static kp_unwinder unwinder;
static kp_unwound stack;
static uint32_t round_number;
static uint32_t failures;
static kp_record new_code[MAX_NEW_CODE];
static uint32_t new_code_count;

/* What is being unwound; without a ring, a thread that stands still. */
static const kp_ring *copy_ring;
static const kp_record *copy;
static const kp_node *open_node;

static const kp_loaded_binary *binary_at(uintptr_t address) {
  const kp_loaded_binary *binary = kp_binary_known(&unwinder.binaries, address);
  if (!binary && failures < MAX_FAILURES) {
    binary = kp_code_find(&unwinder.binaries, address);
    failures += binary == NULL;
  }
  return binary;
}

/* The frames beyond the copy belong to outer functions, which seldom return, but may have since the
 * sample. So a word of the live stack counts only once it has stayed the same for some rounds, and
 * for twice as many after each change. */
static struct {
  uintptr_t address;
  uintptr_t value;
  uint32_t since_round;
  uint32_t rounds_needed;
} outer_words[OUTER_WORDS];
static bool has_doubt;
static uint32_t sure_frames;

static bool read_outer_word(uintptr_t address, uintptr_t *word) {
  if (!kp_read_word_safely(address, word)) {
    return false;
  }
  __typeof__(outer_words[0]) *known =
      &outer_words[(address * 0x9e3779b97f4a7c15U >> 32) % OUTER_WORDS];
  if (known->address != address || known->value != *word) {
    uint32_t doubled = MIN(2 * known->rounds_needed, MOST_STEADY_ROUNDS);
    known->rounds_needed = known->address == address ? doubled : FEWEST_STEADY_ROUNDS;
    known->address = address;
    known->value = *word;
    known->since_round = round_number;
  }
  if (round_number - known->since_round < known->rounds_needed && !has_doubt) {
    has_doubt = true;
    sure_frames = stack.count;
  }
  return true;
}

static bool read_stack(uintptr_t address, uintptr_t *word) {
  if (!copy_ring) {
    return kp_read_word_safely(address, word);
  }
  uintptr_t offset = address - copy->registers.stack;
  if (address < copy->registers.stack && copy->registers.stack - address <= SAVED_REGISTERS_SIZE) {
    /* A function that is returning has taken the frame pointer back from there. */
    *word = copy->registers.frame;
    return true;
  }
  if (address < copy->registers.stack || offset % sizeof *word != 0) {
    return false;
  }
  if (offset + sizeof *word > copy->copy_size) {
    return (open_node && kp_stack_word_during(open_node, address, word)) ||
           read_outer_word(address, word);
  }
  *word = kp_ring_word(copy_ring, copy->copy_position + offset);
  return true;
}

static bool read_binary(const kp_loaded_binary *binary, uintptr_t address, uintptr_t *word) {
  (void)binary;
  return kp_read_word_safely(address, word);
}

void kp_stacks_begin_round(void) {
  unwinder.binary_at = binary_at;
  unwinder.read_binary = read_binary;
  unwinder.read_stack = read_stack;
  new_code_count = 0;
  if (++round_number % ROUNDS_AFTER_FAILURES == 0) {
    failures = 0;
  }
  kp_code_forget_words();
}

void kp_stacks_note_new_code(const kp_record *record) {
  kp_code_forget_mappings();
  for (size_t i = 0; i < unwinder.binaries.count; i++) {
    const kp_loaded_binary *known = &unwinder.binaries.known[i];
    if (known->start < record->start + record->length && record->start < known->end) {
      kp_unwinder_forget(&unwinder);
    }
  }
  /* Of several at one place, the latest decides. */
  uint32_t place = 0;
  while (place < new_code_count && new_code[place].start != record->start) {
    place++;
  }
  if (place < MAX_NEW_CODE) {
    new_code[place] = *record;
    new_code_count += place == new_code_count;
  }
}

static void cut_at(uint32_t count) {
  if (count < stack.count) {
    stack.count = count;
    stack.is_whole = false;
  }
}

/* What lies at such an address now is not what the sample ran. */
static void cut_at_later_code(uint64_t ns) {
  for (const kp_record *code = new_code; code < new_code + new_code_count; code++) {
    for (uint32_t i = 0; code->ns > ns && i < stack.count; i++) {
      if (stack.frames[i].address - code->start < code->length) {
        cut_at(i);
      }
    }
  }
}

kp_unwound *kp_stack_of_sample(const kp_ring *ring, const kp_record *sample,
                               const kp_node *own_node) {
  open_node = own_node;
  copy_ring = ring;
  copy = sample;
  has_doubt = false;
  kp_unwind(&unwinder, sample->registers, KP_MAX_FRAMES, &stack);
  if (has_doubt) {
    cut_at(sure_frames);
  }
  cut_at_later_code(sample->ns);
  return &stack;
}

/* Whether the instruction before the return address could have called the frame's function. */
static bool could_have_called(uintptr_t address, const kp_unwound_frame *callee) {
  const kp_loaded_binary *caller = kp_binary_known(&unwinder.binaries, address);
  if (!caller) {
    return false;
  }
#ifdef __x86_64__
  enum { DIRECT_CALL = 0xe8 };
  uint8_t code[5];
  int32_t distance;
  if (!kp_read_safely(code, address - sizeof code, sizeof code)) {
    return false;
  }
  memcpy(&distance, code + 1, sizeof distance);
  uintptr_t target = address + (uintptr_t)distance;
  if (code[0] != DIRECT_CALL || target < caller->start || target >= caller->end) {
    return true; /* perhaps through a pointer */
  }
  /* A call to another binary goes to a stub, and a runtime has none for the program's functions. */
  return caller == callee->binary ? target == callee->function
                                  : !caller->is_runtime || callee->binary->is_runtime;
#else
  (void)callee;
  return true;
#endif
}

/* The kernel does not tell a blocked thread's frame pointer. It points at a saved one with a return
 * address after it, and only the right one leads through the rest of the stack. */
static void search_frame_pointer(kp_registers registers) {
  uint32_t known = stack.count;
  kp_unwound_frame last = stack.frames[known - 1];
  uintptr_t address = 0;
  uintptr_t lowest = stack.last_stack;
  for (uintptr_t frame = lowest;
       frame < lowest + MAX_FRAME_SEARCH && kp_read_word_safely(frame + sizeof frame, &address);
       frame += sizeof frame) {
    if (frame % 16 == 0 && could_have_called(address, &last)) {
      registers.frame = frame;
      kp_unwind(&unwinder, registers, KP_MAX_FRAMES, &stack);
      if (stack.is_whole && stack.count > known + 1 &&
          stack.frames[stack.count - 1].address != address) {
        return;
      }
    }
  }
  cut_at(known);
  stack.is_whole = false;
}

kp_unwound *kp_stack_of_blocked_thread(pid_t thread) {
  char text[256];
  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%d/syscall", thread);
  kp_read_small_file(path, text, sizeof text);
  /* The line ends with the stack pointer and the next instruction, or is "running". */
  char *instruction = strrchr(text, ' ');
  if (!instruction) {
    return NULL;
  }
  *instruction++ = '\0';
  const char *stack_pointer = strrchr(text, ' ');
  kp_registers registers = {.instruction = strtoull(instruction, NULL, 16),
                            .stack = stack_pointer ? strtoull(stack_pointer, NULL, 16) : 0};
  copy_ring = NULL;
  kp_code_forget_words();
  kp_unwind(&unwinder, registers, KP_MAX_FRAMES, &stack);
  if (stack.lacks_frame_register && stack.count > 0) {
    /* The search goes by the binaries that are known, and the first function is the C library's. */
    binary_at((uintptr_t)strtoull);
    search_frame_pointer(registers);
  }
  return &stack;
}
