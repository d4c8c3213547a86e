/* Plays a script of Kokkos hook calls and process events against the tool in KOKKOS_TOOLS_LIBS, one
 * step an argument:
 *
 *   play 'push solve' 'repeat 3' 'for step{} 10' done pop 'rank 1 raise 11'
 *
 * The steps are in play_hooks.c, play_process.c and play_mpi.c. In a word, %XX is a byte, %- is
 * nothing, {} is the count of the innermost repeat, and a word *N:TEXT is TEXT N times over. Here:
 *
 *   repeat N ... done     thread ... done (started; `join` waits for all)     fork ... done (waited
 * for) rank R STEP           not-rank R STEP
 *
 * A script with no `init` is put between init and finalize, and in play-<mpi> one with no
 * `mpi-init` between mpi-init and mpi-finalize. A hook that changes errno ends the program with
 * status 98. */
#include "tests/support/play.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/fork.h"

typedef struct {
  char **first;
  char **end;
  uint64_t count;
} block;

enum { MAX_THREADS = 256 };
static pthread_t threads[MAX_THREADS];
static block thread_blocks[MAX_THREADS];
static int thread_count;

bool play_is(step_words words, const char *name) { return strcmp(words[0], name) == 0; }

uint64_t play_number(const char *word) { return strtoull(word, NULL, 0); }

void play_sleep(const char *milliseconds) {
  int saved = errno;
  uint64_t ms = play_number(milliseconds);
  struct timespec left = {(time_t)(ms / 1000), (long)(ms % 1000) * 1000000};
  while (ms && nanosleep(&left, &left) != 0) {
  }
  errno = saved;
}

static char *expand(const char *word, size_t length, uint64_t count) {
  char *after = NULL;
  size_t times = word[0] == '*' ? strtoul(word + 1, &after, 10) : 1;
  const char *end = word + length;
  word = after ? after + 1 : word;
  char *text = malloc(times * (length + 20) + 1);
  char *out = text;
  for (size_t i = 0; i < times; i++) {
    for (const char *in = word; in < end; in++) {
      if (in[0] == '{' && in[1] == '}') {
        out += sprintf(out, "%llu", (unsigned long long)count);
        in++;
      } else if (in[0] == '%' && in[1] == '-') {
        in++;
      } else if (in[0] == '%') {
        *out++ = (char)strtoul((char[]){in[1], in[2], 0}, NULL, 16);
        in += 2;
      } else {
        *out++ = *in;
      }
    }
  }
  *out = '\0';
  return text;
}

static uint64_t own_rank(void) {
  static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"};
  for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
    const char *rank = getenv(variables[i]);
    if (rank) {
      return play_number(rank);
    }
  }
  return 0;
}

static void run_step(const char *step, uint64_t count) {
  char *words[2 * MAX_WORDS];
  int used = 0;
  for (; *step && used < MAX_WORDS; step += *step == ' ') {
    size_t length = strcspn(step, " ");
    words[used++] = expand(step, length, count);
    step += length;
  }
  for (int i = used; i < 2 * MAX_WORDS; i++) {
    words[i] = "";
  }
  bool conditional = play_is(words, "rank") || play_is(words, "not-rank");
  step_words own = conditional ? words + 2 : words;
  bool skipped = conditional && (play_number(words[1]) == own_rank()) != play_is(words, "rank");
  if (!skipped && !play_hook(own) && !play_process(own) && !play_mpi(own) && !play_views(own)) {
    fprintf(stderr, "play: no step '%s'\n", own[0]);
    _exit(99);
  }
  while (used > 0) {
    free(words[--used]);
  }
}

static bool opens_block(const char *step) {
  return strncmp(step, "repeat ", 7) == 0 || !strcmp(step, "thread") || !strcmp(step, "fork");
}

static void *run_block(void *argument) {
  block script = *(block *)argument;
  for (char **step = script.first; step < script.end; step++) {
    block inner = {step + 1, step + 1, script.count};
    for (int depth = opens_block(*step); depth > 0 && inner.end<script.end; inner.end += depth> 0) {
      depth += opens_block(*inner.end) - (strcmp(*inner.end, "done") == 0);
    }
    if (strcmp(*step, "thread") == 0) {
      thread_blocks[thread_count] = inner;
      pthread_create(&threads[thread_count], NULL, run_block, &thread_blocks[thread_count]);
      thread_count++;
    } else if (strcmp(*step, "join") == 0) {
      while (thread_count > 0) {
        pthread_join(threads[--thread_count], NULL);
      }
    } else if (strcmp(*step, "fork") == 0) {
      pid_t child = fork_for_test();
      if (child == 0) {
        run_block(&inner);
        exit(0);
      }
      int status = 0;
      waitpid(child, &status, 0);
      dprintf(STDOUT_FILENO, "child %d\n",
              WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
    } else if (opens_block(*step)) {
      uint64_t times = play_number(*step + 7);
      for (inner.count = 0; inner.count < times; inner.count++) {
        run_block(&inner);
      }
    } else {
      run_step(*step, script.count);
    }
    step = opens_block(*step) ? inner.end : step;
  }
  return NULL;
}

static bool mentions(int argc, char **argv, const char *name) {
  for (int i = 1; i < argc; i++) {
    const char *last = strrchr(argv[i], ' ');
    if (strcmp(argv[i], name) == 0 ||
        (last && strstr(argv[i], "rank ") && !strcmp(last + 1, name))) {
      return true;
    }
  }
  return false;
}

int main(int argc, char **argv) {
  bool wrap_mpi = play_mpi((char *[]){"mpi-present"}) && !mentions(argc, argv, "mpi-init");
  bool wrap_kokkos = !mentions(argc, argv, "init");
  if (wrap_mpi) {
    run_step("mpi-init", 0);
  }
  if (wrap_kokkos) {
    run_step("init", 0);
  }
  run_block(&(block){argv + 1, argv + argc, 0});
  if (wrap_kokkos) {
    run_step("finalize", 0);
  }
  if (wrap_mpi) {
    run_step("mpi-finalize", 0);
  }
  return 0;
}
