/* A neighbour for tests/bench/gate_rates.py. Until it is ended, it takes a core and memory
 * bandwidth for 20 ms to 1 s at a time, and rests as long on average in between. */
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/noise.h"

enum { PIECE = 4 << 20, PIECES = 32 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(void) {
  static char memory[2][PIECES][PIECE];
  uint64_t seed = (uint64_t)getpid();
  memset(memory, 1, sizeof memory);
  for (pid_t parent = getppid(); getppid() == parent;) {
    double until = now() + next_uniform(&seed, 0.02, 1);
    for (size_t piece = 0; now() < until; piece++) {
      memcpy(memory[0][piece % PIECES], memory[1][piece % PIECES], PIECE);
      __asm__ volatile("" : : "r"(memory) : "memory");
    }
    usleep((useconds_t)next_uniform(&seed, 2e4, 1e6));
  }
  return 0;
}
