#include "formats/model/demangle.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/model/string_table.h"

enum { MEMO_BYTES = 4 << 20 };

typedef char *(*demangler)(const char *, char *, size_t *, int *);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Every rank file of a run repeats the same few names, so each is demangled once. An entry is the
 * mangled name and then, under the next id, "<that id> <readable name>", which keeps it unique. */
static kp_string_table memo;

static demangler find_demangler(void) {
  static const char *const runtimes[] = {"libstdc++.so.6", "libc++abi.so.1"};
  static demangler found;
  static bool searched;
  if (!searched) {
    searched = true;
    found = (demangler)dlsym(RTLD_DEFAULT, "__cxa_demangle");
    for (size_t i = 0; !found && i < sizeof runtimes / sizeof *runtimes; i++) {
      void *runtime = dlopen(runtimes[i], RTLD_LAZY | RTLD_LOCAL);
      found = runtime ? (demangler)dlsym(runtime, "__cxa_demangle") : NULL;
    }
  }
  return found;
}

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

/* Back-references (S0_, T_, Dp) let a name of 400 bytes expand to terabytes. Each can repeat only
 * earlier ones of a lower number, which bounds the growth; Trilinos's types stay below 2^18. */
static bool may_explode(const char *mangled) {
  enum { MAX_REFERENCES = 512, MAX_GROWTH = 1 << 20 };
  long numbers[MAX_REFERENCES];
  double sizes[MAX_REFERENCES];
  size_t count = 0;
  double total = 1;
  double parameters = 1;
  for (const char *at = mangled; *at && total * parameters <= MAX_GROWTH; at++) {
    size_t digits = *at == 'S' ? strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") : 0;
    if (*at == 'S' && at[1 + digits] == '_') {
      if (count == MAX_REFERENCES) {
        return true;
      }
      numbers[count] = digits ? strtol(at + 1, NULL, 36) : -1;
      sizes[count] = 1;
      for (size_t i = 0; i < count; i++) {
        sizes[count] += numbers[i] < numbers[count] ? sizes[i] : 0;
      }
      total += sizes[count++];
    } else if ((*at == 'T' && at[1 + strspn(at + 1, "0123456789")] == '_') ||
               (*at == 'D' && at[1] == 'p')) {
      parameters *= 1.45;
    }
  }
  return total * parameters > MAX_GROWTH;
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
  } else if (find_demangler()) {
    int status = 0;
    name = may_explode(mangled) ? NULL : find_demangler()(mangled, NULL, NULL, &status);
    remember(key, name);
  }
  pthread_mutex_unlock(&lock);
  return name;
}

char *kp_demangle_symbol(const char *symbol) {
  return strncmp(symbol, "_Z", 2) == 0 ? demangle(symbol) : NULL;
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* "7Functor" is a class at global scope; "1D", "2nd" and "3DFT" are what somebody typed. */
static bool is_global_class(const char *text) {
  char *name = NULL;
  unsigned long length = strtoul(text, &name, 10);
  if (strlen(name) != length) {
    return strlen(name) > length && (name[length] == 'I' || name[length] == 'B');
  }
  bool dimension = (name[0] == 'D' || name[0] == 'd') && !(name[1] >= 'a' && name[1] <= 'z');
  return length > 3 || (length == 3 && !dimension);
}

static bool is_nested(const char *text) {
  return text[0] == 'N' || text[0] == 'Z' || (text[0] == 'S' && text[1] == 't');
}

static char *demangle_type(const char *text, bool is_part) {
  /* GCC starts the names of types with internal linkage with a star. */
  text += text[0] == '*';
  bool likely = is_digit(text[0]) ? is_part || is_global_class(text)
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
  if (!is_digit(label[0]) && !is_nested(label) && label[0] != '*') {
    return NULL;
  }
  const char *slash = strchr(label, '/');
  return slash ? demangle_pair(label, slash) : demangle_type(label, false);
}
