#include "libkpmpi/core/identity.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "formats/base/hash.h"
#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/labels.h"
#include "libkpmpi/base/loads.h"
#include "libkpmpi/base/lock.h"
#include "libkpmpi/base/small_file.h"
#include "libkpmpi/core/static_mpi.h"

/* A changed identity is written beside the one in use, which other threads may be reading. */
enum { VERSIONS = 8, MAX_CANDIDATES = 16, MAX_ANCESTORS = 6 };
static kp_identity versions[VERSIONS] = {{.size = 1}};
static _Atomic unsigned version;

const kp_identity *kp_self(void) { return &versions[atomic_load(&version) % VERSIONS]; }

static void publish(const kp_identity *identity) {
  if (memcmp(identity->launch, kp_self()->launch, sizeof identity->launch) != 0 ||
      identity->rank != kp_self()->rank || identity->size != kp_self()->size) {
    versions[(atomic_load(&version) + 1) % VERSIONS] = *identity;
    atomic_fetch_add(&version, 1);
  }
}

/* The first of the variables that holds a number, or KP_NONE. */
static uint32_t number_in(const char *const *variables) {
  for (; *variables; variables++) {
    const char *text = getenv(*variables);
    if (text && *text >= '0' && *text <= '9' && kp_number_after(text, "") < KP_MAX_RANKS) {
      return (uint32_t)kp_number_after(text, "");
    }
  }
  return KP_NONE;
}

#define NUMBER_IN(...) number_in((const char *const[]){__VA_ARGS__, NULL})

static uint32_t launcher_rank(void) {
  /* A batch script has the variables of a first task too, but no step. */
  bool in_batch_script = getenv("SLURM_JOB_ID") && !getenv("SLURM_STEP_ID");
  return NUMBER_IN("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID", "FLUX_TASK_RANK",
                   in_batch_script ? NULL : "SLURM_PROCID");
}

typedef struct {
  const char *candidates[MAX_CANDIDATES];
  int count;
} library_scan;

static int note_candidate(struct dl_phdr_info *info, size_t size, void *context) {
  (void)size;
  library_scan *scan = context;
  const char *slash = strrchr(info->dlpi_name, '/');
  if (strncmp(slash ? slash + 1 : info->dlpi_name, "libmpi", 6) == 0 &&
      scan->count < MAX_CANDIDATES) {
    scan->candidates[scan->count++] = info->dlpi_name;
  }
  return 0;
}

static const char *library_that_defines_mpi(void *handle) {
  Dl_info info;
  struct link_map *map = NULL;
  void *function = dlsym(handle, "PMPI_Initialized");
  function = function ? function : dlsym(handle, "PMPI_Get_library_version");
  return function && dladdr1(function, &info, (void **)&map, RTLD_DL_LINKMAP) ? map->l_name : NULL;
}

/* Searching the program's own file takes time, so it is done once, and only under a launcher. */
static bool is_in_static_mpi_job(void) {
  static atomic_bool searched;
  return launcher_rank() != KP_NONE && !atomic_exchange(&searched, true) &&
         kp_program_contains_mpi();
}

static const char *search_for_mpi(void) {
  library_scan scan = {0};
  const char *path = NULL;
  /* By name first, since Python loads it RTLD_LOCAL. */
  dl_iterate_phdr(note_candidate, &scan);
  for (int i = 0; !path && i < scan.count; i++) {
    void *handle = dlopen(scan.candidates[i], RTLD_LAZY | RTLD_NOLOAD);
    path = handle ? library_that_defines_mpi(handle) : NULL;
  }
  path = path ? path : library_that_defines_mpi(RTLD_DEFAULT);
  dlerror();
  path = path || !is_in_static_mpi_job() ? path : "";
  const kp_label *copy = path ? kp_label_own(path) : NULL;
  return copy ? copy->text : NULL;
}

const char *kp_loaded_mpi(void) {
  static const char *_Atomic found;
  static _Atomic unsigned long long loads_seen;
  if (!atomic_load(&found)) {
    unsigned long long loads = kp_load_count();
    const char *path = atomic_exchange(&loads_seen, loads) != loads ? search_for_mpi() : NULL;
    if (path) {
      atomic_store(&found, path);
    }
  }
  return atomic_load(&found);
}

/* Hydra sets no id, but the proxy that starts the ranks is given a port that is the job's own. */
static bool hydra_port(char *port, size_t size) {
  pid_t pid = getppid();
  for (int i = 0; i < MAX_ANCESTORS && pid > 1; i++) {
    char path[64];
    char text[1024];
    snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    size_t length = kp_read_small_file(path, text, sizeof text);
    const char *option = memmem(text, length, "--control-port", sizeof "--control-port");
    if (option) {
      snprintf(port, size, "%s", option + sizeof "--control-port");
      return true;
    }
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    kp_read_small_file(path, text, sizeof text);
    pid = (pid_t)kp_number_after(text, "\nPPid:");
  }
  return false;
}

/* mpirun comes before the batch system, whose step may cover only some of its ranks. */
static bool launcher_id(char *id, size_t size) {
  const char *key = getenv("OMPI_MCA_orte_precondition_transports");
  const char *step = getenv("SLURM_STEP_ID");
  const char *space = getenv("PMIX_NAMESPACE");
  const char *job = NULL;
  char port[80];
  if (key && getenv("OMPI_COMM_WORLD_RANK")) {
    snprintf(id, size, "ompi-%08x", (uint32_t)kp_hash_bytes(key, strlen(key), 0));
  } else if (space && getenv("OMPI_COMM_WORLD_RANK")) {
    snprintf(id, size, "%s", space);
  } else if (getenv("PMI_RANK") && hydra_port(port, sizeof port)) {
    snprintf(id, size, "hydra-%s", port);
  } else if ((job = getenv("PALS_APID")) != NULL) {
    snprintf(id, size, "pals-%s", job);
  } else if ((job = getenv("FLUX_JOB_ID")) != NULL) {
    snprintf(id, size, "flux-%s", job);
  } else if ((job = getenv("SLURM_JOB_ID")) != NULL && step) {
    snprintf(id, size, "slurm-%s.%s", job, step);
  } else {
    snprintf(id, size, "%s", space ? space : "");
  }
  return id[0] != '\0';
}

void kp_fit_for_file_name(char *name) {
  for (char *c = name; *c; c++) {
    bool plain = (*c >= 'a' && *c <= 'z') || (*c >= 'A' && *c <= 'Z') || (*c >= '0' && *c <= '9') ||
                 *c == '_' || (c > name && strchr(".+=-", *c));
    *c = (char)(plain ? *c : '_');
  }
}

/* The date and time in UTC, without gmtime, which would load the time zone. */
static void name_by_time(char *id, size_t size) {
  uint64_t seconds = kp_clock_origin().real_ns / KP_SECOND;
  uint64_t day = seconds / 86400;
  unsigned year = 1970;
  unsigned month = 1;
  for (;; year += month == 12, month = month % 12 + 1) {
    unsigned leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    unsigned days = month == 2 ? 28 + leap : 30 + (month + month / 8) % 2;
    if (day < days) {
      break;
    }
    day -= days;
  }
  unsigned time = (unsigned)(seconds % 86400);
  snprintf(id, size, "%u%02u%02u-%02u%02u%02u-%d", year, month, (unsigned)day + 1, time / 3600,
           time / 60 % 60, time % 60, getpid());
}

static void describe(uint32_t rank, uint32_t size, bool by_launcher) {
  kp_identity identity = {.rank = rank, .size = size, .writer = kp_self()->writer};
  if (!identity.writer && getrandom(&identity.writer, sizeof identity.writer, GRND_NONBLOCK) < 0) {
    identity.writer = kp_hash_mix(kp_clock_origin().real_ns, (uint64_t)getpid());
  }
  uint32_t local = NUMBER_IN("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "PALS_LOCAL_RANKID",
                             "FLUX_TASK_LOCAL_ID", "SLURM_LOCALID");
  identity.first_on_host = rank == 0 || local == 0;
  identity.launch_is_named = by_launcher && launcher_id(identity.launch, sizeof identity.launch);
  if (!identity.launch_is_named) {
    if (size > 1) {
      snprintf(identity.launch, sizeof identity.launch, "np%u", size);
    } else {
      name_by_time(identity.launch, sizeof identity.launch);
    }
  }
  kp_fit_for_file_name(identity.launch);
  publish(&identity);
}

static bool launched;
static bool told_by_mpi;

void kp_identity_detect(void) {
  if (launched || told_by_mpi) {
    return;
  }
  uint32_t rank = launcher_rank();
  uint32_t size = NUMBER_IN("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "FLUX_JOB_SIZE",
                            "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS");
  launched = rank != KP_NONE && kp_loaded_mpi();
  if (launched) {
    describe(rank, size != KP_NONE && size > rank ? size : rank + 1, true);
  } else if (!kp_self()->writer) {
    describe(0, 1, false);
  }
}

void kp_identity_set_rank(uint32_t rank, uint32_t size) {
  kp_identity_detect();
  told_by_mpi = true;
  if (rank != kp_self()->rank || size != kp_self()->size) {
    describe(rank, size, size > 1);
  }
}
