/* Fast, non-cryptographic hashing for the tables of the model and the recorder. */
#ifndef KP_HASH_H
#define KP_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t kp_hash_mix(uint64_t a, uint64_t b) {
  unsigned __int128 product =
      (unsigned __int128)(a ^ 0x9e3779b97f4a7c15U) * (b ^ 0xd6e8feb86659fd93U);
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t kp_load_word(const char *bytes) {
  uint64_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

static inline uint64_t kp_hash_bytes(const char *bytes, size_t length, uint64_t seed) {
  uint64_t hash = seed + length;
  if (length < 8) {
    uint64_t word = 0;
    for (size_t i = 0; i < length; i++) {
      word = word << 8 | (unsigned char)bytes[i];
    }
    return kp_hash_mix(word, hash);
  }
  const char *end = bytes + length;
  for (; end - bytes > 16; bytes += 16) {
    hash = kp_hash_mix(kp_load_word(bytes), kp_load_word(bytes + 8) ^ hash);
  }
  const char *tail = length > 16 ? end - 16 : bytes;
  return kp_hash_mix(kp_load_word(tail), kp_load_word(end - 8) ^ hash);
}

#endif
