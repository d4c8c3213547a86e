#include "formats/model/demangle.h"

#include <demangle.h>
#include <pthread.h>
#include <safe-ctype.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/buffer.h"
#include "formats/model/cell.h"

enum {
  MEMO_BYTES = 4 << 20,
  /* The demangler works on the stack, which for longer names may pass what a thread has left. */
  LONGEST_ON_CALLERS_STACK = 1 << 10,
  OWN_STACK_BYTES = 1 << 20,
  OWN_STACK_BYTES_PER_CHARACTER = 512,
};

typedef struct {
  const char *mangled;
  kp_buffer name;
  bool is_whole;
  jmp_buf give_up;
} demangling;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Every rank file of a run repeats the same few names, so each is demangled once. An entry is the
 * mangled name and then, under the next id, "<that id> <readable name>", which keeps it unique. */
static kp_string_table memo;

static void remember(kp_string key, const char *name) {
  char *entry = NULL;
  int length = asprintf(&entry, "%u %s", memo.count, name ? name : "");
  if (length < 0) {
    return;
  }
  if (memo.bytes > MEMO_BYTES || kp_strings_intern(&memo, key) == KP_NONE ||
      kp_strings_intern(&memo, kp_string_key(entry, (size_t)length)) == KP_NONE) {
    kp_strings_free(&memo);
  }
  free(entry);
}

/* Back-references let a name of 400 bytes expand to terabytes, so this stops the demangler. */
static void append_piece(const char *piece, size_t length, void *context) {
  demangling *job = context;
  if (job->name.size + length > KP_MAX_STRING || !kp_buffer_append(&job->name, piece, length)) {
    longjmp(job->give_up, 1);
  }
}

static void *run_demangler(void *context) {
  enum { OPTIONS = DMGL_PARAMS | DMGL_TYPES | DMGL_NO_RECURSE_LIMIT };
  demangling *job = context;
  if (setjmp(job->give_up) == 0) {
    job->is_whole = cplus_demangle_v3_callback(job->mangled, OPTIONS, append_piece, job) &&
                    kp_buffer_append(&job->name, "", 1);
  }
  return NULL;
}

/* The thread blocks all signals, so that it takes none that is meant for the application. */
static void run_demangler_on_own_stack(demangling *job, size_t length) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, OWN_STACK_BYTES + length * OWN_STACK_BYTES_PER_CHARACTER);
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread;
  bool started = pthread_create(&thread, &attributes, run_demangler, job) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (started) {
    pthread_join(thread, NULL);
  }
  pthread_attr_destroy(&attributes);
}

static char *demangle(const char *mangled) {
  kp_string key = kp_string_key(mangled, strlen(mangled));
  char *name = NULL;
  if (strchr(mangled, ' ')) {
    return NULL;
  }
  pthread_mutex_lock(&lock);
  uint32_t id = kp_strings_find(&memo, key);
  if (id != KP_NONE) {
    const char *known = strchr(memo.items[id + 1].text, ' ') + 1;
    name = *known ? strdup(known) : NULL;
  } else {
    demangling job = {.mangled = mangled};
    if (strlen(mangled) <= LONGEST_ON_CALLERS_STACK) {
      run_demangler(&job);
    } else {
      run_demangler_on_own_stack(&job, strlen(mangled));
    }
    name = job.is_whole ? strdup((char *)job.name.data) : NULL;
    free(job.name.data);
    remember(key, name);
  }
  pthread_mutex_unlock(&lock);
  return name;
}

char *kp_demangle_symbol(const char *symbol) {
  return strncmp(symbol, "_Z", 2) == 0 ? demangle(symbol) : NULL;
}

/* "7Functor" is a class at global scope; "1D", "2nd" and "3DFT" are what somebody typed. */
static bool is_global_class(const char *text) {
  char *name = NULL;
  unsigned long length = strtoul(text, &name, 10);
  if (strlen(name) != length) {
    return strlen(name) > length && (name[length] == 'I' || name[length] == 'B');
  }
  bool dimension = (name[0] == 'D' || name[0] == 'd') && !ISLOWER(name[1]);
  return length > 3 || (length == 3 && !dimension);
}

static bool is_nested(const char *text) {
  return text[0] == 'N' || text[0] == 'Z' || (text[0] == 'S' && text[1] == 't');
}

static char *demangle_type(const char *text, bool is_part) {
  /* GCC starts the names of types with internal linkage with a star. */
  text += text[0] == '*';
  bool likely = ISDIGIT(text[0]) ? is_part || is_global_class(text)
                                 : is_nested(text) && strpbrk(text, "123456789") != NULL;
  return likely ? demangle(text) : NULL;
}

static char *demangle_pair(const char *label, const char *slash) {
  char *first = strndup(label, (size_t)(slash - label));
  char *functor = first ? demangle_type(first, true) : NULL;
  char *tag = functor ? demangle_type(slash + 1, true) : NULL;
  char *name = NULL;
  /* Two names of a letter or two, as in "1D/2nd", are not types. */
  if (!tag || (strlen(functor) < 3 && strlen(tag) < 3) ||
      asprintf(&name, "%s/%s", functor, tag) < 0) {
    name = NULL;
  }
  free(first);
  free(functor);
  free(tag);
  return name;
}

char *kp_demangle_label(const char *label) {
  if (label[0] == '_') {
    return kp_demangle_symbol(label);
  }
  if (!ISDIGIT(label[0]) && !is_nested(label) && label[0] != '*') {
    return NULL;
  }
  const char *slash = strchr(label, '/');
  return slash ? demangle_pair(label, slash) : demangle_type(label, false);
}

uint32_t kp_add_readable_node(kp_profile *profile, kp_key key) {
  bool is_kernel = kp_kind_is_kernel(key.tag);
  char *name = NULL;
  if ((is_kernel || key.tag == KP_KIND_DEVICE) && !profile->failed) {
    name = kp_demangle_label(kp_text(profile, key.label));
  }
  if (!name) {
    return kp_row_add(profile, KP_TABLE_NODES, key);
  }
  key.label = kp_intern_text(profile, name);
  free(name);
  uint32_t node = kp_row_add(profile, KP_TABLE_NODES, key);
  kp_put(profile, KP_NODE_FLAGS, node, is_kernel ? KP_NODE_UNNAMED : 0);
  return node;
}
