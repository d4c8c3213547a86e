/* The process's binaries as the sampler finds them. It never enters the loader, whose lock a fork
 * would leave held in the child. It reads memory only through the kernel, since a library may be
 * unloaded at any moment. For one thread at a time. */
#ifndef KP_SAMPLED_CODE_H
#define KP_SAMPLED_CODE_H

#include "libkpmpi/modules/sites/binaries.h"

/* A kp_memory_reader that fails where a plain read would crash. */
bool kp_read_safely(void *to, uintptr_t from, size_t size);

/* Likewise for one word, through a cache that lasts until kp_code_forget_words. */
bool kp_read_word_safely(uintptr_t address, uintptr_t *word);
void kp_code_forget_words(void);

/* Adds the binary whose code lies at the address to the list, and returns it; NULL if there is
 * none. It reads /proc/self/maps if the last reading lacks the address, which is slow. */
const kp_loaded_binary *kp_code_find(kp_binaries *binaries, uintptr_t address);

/* For when code has been loaded, perhaps in the place of other code. */
void kp_code_forget_mappings(void);

#endif
