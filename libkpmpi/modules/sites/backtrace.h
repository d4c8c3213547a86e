/* Backtraces of the calling thread, and a quick way to see that it has the same one again. */
#ifndef KP_BACKTRACE_H
#define KP_BACKTRACE_H

#include "libkpmpi/modules/sites/unwinder.h"

#define KP_READS_FOREIGN_FRAMES __attribute__((no_sanitize("address", "thread")))

/* The registers of the caller of the function in which it stands, which must not be inlined. */
#define KP_REGISTERS_OF_CALLER()                                                                   \
  ((kp_registers){.instruction = (uintptr_t)__builtin_return_address(0) - 1,                       \
                  .stack = (uintptr_t)__builtin_dwarf_cfa(),                                       \
                  .frame = *(const uintptr_t *)__builtin_frame_address(0)})

/* Unwinding is a function of the registers and words that it reads. While they are all the same, so
 * is the backtrace, and comparing them is many times quicker. */
typedef struct {
  uintptr_t instruction;
  uintptr_t stack;
  uintptr_t frame; /* 0 if it does not matter */
  uint32_t label;
  uint16_t count;
  uint16_t compared; /* the rest lead through the thread's start-up, which is always the same */
  struct kp_stack_word {
    uintptr_t address;
    uintptr_t value;
  } words[];
} kp_backtrace;

/* The id of the label that holds the backtrace from these registers, which are those of a frame of
 * the calling thread; 0 if there is none. Unless `kept` is NULL, it is set to a record that lasts
 * as long as the process, or to NULL if there is no memory. It takes a lock and enters the loader,
 * so it must run inside kp_caller_state_save. */
uint32_t kp_backtrace_take(kp_registers registers, const kp_backtrace **kept);

/* The words are compared in the order in which they were read, so each lies in a live frame. */
KP_READS_FOREIGN_FRAMES static inline bool kp_backtrace_repeats(const kp_backtrace *earlier,
                                                                kp_registers now) {
  if (earlier->stack != now.stack || earlier->instruction != now.instruction ||
      (earlier->frame && earlier->frame != now.frame)) {
    return false;
  }
  const struct kp_stack_word *end = earlier->words + earlier->compared;
  for (const struct kp_stack_word *word = earlier->words; word < end; word++) {
    if (*(const uintptr_t *)word->address != word->value) {
      return false;
    }
  }
  return true;
}

#endif
