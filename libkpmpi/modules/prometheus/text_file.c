#include "libkpmpi/modules/prometheus/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libkpmpi/base/clock.h"
#include "libkpmpi/base/phrase.h"
#include "libkpmpi/base/say.h"
#include "libkpmpi/core/identity.h"
#include "libkpmpi/record/facts.h"
#include "libkpmpi/record/process.h"
#include "libkpmpi/save/disk.h"
#include "libkpmpi/save/files.h"
#include "libkpmpi/save/host_board.h"
#include "libkpmpi/save/store.h"

enum { LONGEST_LINE = 2048, STALE_AFTER_SECONDS = 60 };

static char folder[PATH_MAX];
static char name_start[128]; /* of the files of all jobs on this host */
static char written_path[KP_PATH_SIZE];

static const char *host_name(void) { return kp_label_at(kp_process_host_label())->text; }

bool kp_text_file_prepare(const char *chosen) {
  snprintf(name_start, sizeof name_start, "kpmpi-%.100s-", host_name());
  kp_fit_for_file_name(name_start);
  snprintf(folder, sizeof folder, "%s", chosen);
  return (kp_make_folder_and_parents(folder) || errno == EEXIST) && realpath(chosen, folder);
}

static kp_phrase path_of(char path[KP_PATH_SIZE], const char *name) {
  kp_phrase phrase = kp_phrase_in(path, KP_PATH_SIZE);
  kp_phrase_add(&phrase, folder);
  kp_phrase_add(&phrase, "/");
  kp_phrase_add(&phrase, name);
  return phrase;
}

/* All ranks on a board have the same launch. A process on its own may share that with others. */
static uint64_t job_key(void) {
  return kp_board_roll() ? kp_self()->launch_key : kp_self()->writer;
}

static kp_phrase own_path(char path[KP_PATH_SIZE]) {
  kp_phrase phrase = path_of(path, name_start);
  kp_phrase_number(&phrase, job_key(), 16);
  kp_phrase_add(&phrase, ".prom");
  return phrase;
}

typedef struct {
  int file;
  bool has_failed;
  kp_phrase text;
  const char *labels; /* of every series */
  bool labels_have_rank;
} output;

static void flush(output *out) {
  out->has_failed |= !kp_write_all(out->file, out->text.text, out->text.length);
  out->text = kp_phrase_in(out->text.text, out->text.size);
}

static void add_label(kp_phrase *line, const char *name, const char *value) {
  char clean[2 * KP_NAME_SIZE];
  kp_utf8_escape(clean, sizeof clean, value, strlen(value), true);
  kp_phrase_add(line, name);
  kp_phrase_add(line, "=\"");
  for (const char *at = clean; *at; at++) {
    if (*at == '"' || *at == '\\') {
      kp_phrase_add(line, "\\");
    }
    kp_phrase_bytes(line, at, 1);
  }
  kp_phrase_add(line, "\"");
}

typedef struct {
  const char *name;
  const char *help;
} family;

static bool ends_with(const char *text, const char *end) {
  return strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static void begin_family(output *out, const family *metric) {
  const char *const parts[] = {"# HELP ",
                               metric->name,
                               " ",
                               metric->help,
                               "\n# TYPE ",
                               metric->name,
                               ends_with(metric->name, "_total") ? " counter\n" : " gauge\n"};
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
    kp_phrase_add(&out->text, parts[i]);
  }
}

static void begin_sample(output *out, const family *metric) {
  kp_phrase_add(&out->text, metric->name);
  kp_phrase_add(&out->text, "{");
  kp_phrase_add(&out->text, out->labels);
}

/* Times come in nanoseconds. printf would follow the program's locale. */
static void end_sample(output *out, const family *metric, uint64_t value) {
  kp_phrase_add(&out->text, "} ");
  if (strstr(metric->name, "_seconds")) {
    char thousandths[8];
    kp_phrase padded = kp_phrase_in(thousandths, sizeof thousandths);
    kp_phrase_number(&padded, 1000 + value % KP_SECOND / KP_MILLISECOND, 10);
    thousandths[0] = '.';
    kp_phrase_number(&out->text, value / KP_SECOND, 10);
    kp_phrase_add(&out->text, thousandths);
  } else {
    kp_phrase_number(&out->text, value, 10);
  }
  kp_phrase_add(&out->text, "\n");
  if (out->text.size - out->text.length < LONGEST_LINE) {
    flush(out);
  }
}

static void add_rank_label(kp_phrase *line, uint32_t rank) {
  kp_phrase_add(line, ",rank=\"");
  kp_phrase_number(line, rank, 10);
  kp_phrase_add(line, "\"");
}

static void write_single(output *out, const family *metric, uint64_t value) {
  begin_family(out, metric);
  begin_sample(out, metric);
  end_sample(out, metric, value);
}

static void write_ranks(output *out, const kp_host_figures *host) {
  static const family families[KP_RANK_FIGURES] = {
      [KP_FIGURE_WALL] = {"kpmpi_wall_seconds_total", "Time since the rank started Kokkos."},
      [KP_FIGURE_KERNEL_TIME] = {"kpmpi_kernel_seconds_total", "Host time in kernels and copies."},
      [KP_FIGURE_MPI_TIME] = {"kpmpi_mpi_seconds_total", "Time in MPI calls."},
      [KP_FIGURE_LAUNCHES] = {"kpmpi_kernel_launches_total", "Kernels launched."},
      [KP_FIGURE_RESIDENT] = {"kpmpi_resident_bytes", "Resident memory of the rank."},
      [KP_FIGURE_VIEWS] = {"kpmpi_view_bytes", "Live Views, in all memory spaces."},
      [KP_FIGURE_STALLED] = {"kpmpi_stalled_seconds",
                             "Time without progress once that exceeds KPMPI_STALL, else 0."}};
  for (int figure = 0; figure < KP_RANK_FIGURES; figure++) {
    if (figure == KP_FIGURE_MPI_TIME && !(kp_fact(KP_RUN_FLAGS) & KP_RUN_MPI_TIMED)) {
      continue;
    }
    begin_family(out, &families[figure]);
    for (uint32_t i = 0; i < host->ranks_joined && i < KP_MOST_HOST_RANKS; i++) {
      if (host->ranks[i].is_ready) {
        begin_sample(out, &families[figure]);
        if (!out->labels_have_rank) {
          add_rank_label(&out->text, host->ranks[i].rank);
        }
        end_sample(out, &families[figure], host->ranks[i].values[figure]);
      }
    }
  }
}

static void write_names(output *out, const kp_host_figures *host) {
  enum { CALLS, TIME, DEVICE_TIME, FAMILIES };
  static const family families[FAMILIES] = {
      [CALLS] = {"kpmpi_calls_total", "Calls of a costly label, summed over the host's ranks."},
      [TIME] = {"kpmpi_call_seconds_total", "Host time in those calls."},
      [DEVICE_TIME] = {"kpmpi_call_device_seconds_total", "GPU time of those calls."}};
  for (int i = 0; i < FAMILIES; i++) {
    begin_family(out, &families[i]);
    for (const kp_named_figures *named = host->names; named < host->names + KP_NAME_SLOTS;
         named++) {
      const uint64_t values[FAMILIES] = {named->calls, named->time_ns, named->device_ns};
      if (named->is_ready && (i != DEVICE_TIME || values[i] > 0)) {
        begin_sample(out, &families[i]);
        add_label(&out->text, ",kind", kp_kind_name(named->kind));
        add_label(&out->text, ",name", named->name);
        end_sample(out, &families[i], values[i]);
      }
    }
  }
}

/* The name of the run's folder. Until there is one, the launch stands for it. */
static void add_run_label(kp_phrase *labels) {
  if (kp_store_enter(-1)) {
    add_label(labels, "run", kp_run_id[0] ? kp_run_id : kp_self()->launch);
    kp_store_leave(true);
  }
}

static bool write_figures(int file, const kp_host_figures *host) {
  static const family updated = {"kpmpi_updated_timestamp_seconds", "When this file was written."};
  static const family limit = {"kpmpi_memory_limit_bytes", "The job's memory limit on the host."};
  static char buffer[32 << 10];
  char label_text[LONGEST_LINE / 2];
  kp_phrase labels = kp_phrase_in(label_text, sizeof label_text);
  add_run_label(&labels);
  add_label(&labels, ",host", host_name());
  output out = {.file = file, .text = kp_phrase_in(buffer, sizeof buffer), .labels = label_text};
  /* The collector refuses a series that two files hold. */
  out.labels_have_rank = kp_self()->size > 1 && !kp_board_roll();
  if (out.labels_have_rank) {
    add_rank_label(&labels, kp_self()->rank);
  }
  write_single(&out, &updated, kp_clock_ns(CLOCK_REALTIME));
  write_single(&out, &limit, kp_fact(KP_RANK_MEMORY_LIMIT));
  write_ranks(&out, host);
  write_names(&out, host);
  flush(&out);
  return !out.has_failed;
}

/* The collector reads only names that end in .prom. It runs as a user of its own, so the file is
 * made readable whatever the job's umask. */
bool kp_text_file_write(const kp_host_figures *host) {
  static char temporary[KP_PATH_SIZE];
  kp_phrase phrase = own_path(temporary);
  kp_phrase_add(&phrase, ".");
  kp_phrase_number(&phrase, kp_self()->writer, 16);
  int file = kp_store_open(temporary, O_CREAT | O_EXCL);
  if (file < 0) {
    return false;
  }
  fchmod(file, 0644);
  bool written = write_figures(file, host);
  written &= close(file) == 0;
  if (written && rename(temporary, own_path(written_path).text) == 0) {
    return true;
  }
  int error = errno;
  unlink(temporary);
  errno = error;
  return false;
}

void kp_text_file_remove(void) {
  static char path[KP_PATH_SIZE];
  unlink(written_path[0] ? written_path : own_path(path).text);
  written_path[0] = '\0';
}

static void remove_if_stale(const char *name, void *now) {
  static char path[KP_PATH_SIZE];
  struct stat status;
  if (strncmp(name, name_start, strlen(name_start)) != 0) {
    return;
  }
  const char *key = name + strlen(name_start);
  if (strncmp(key + strspn(key, "0123456789abcdef"), ".prom", strlen(".prom")) == 0 &&
      lstat(path_of(path, name).text, &status) == 0 && status.st_uid == geteuid() &&
      status.st_mtime + STALE_AFTER_SECONDS < *(const time_t *)now) {
    unlink(path);
  }
}

void kp_text_file_remove_stale(void) {
  time_t now = time(NULL);
  kp_disk_list(folder, remove_if_stale, &now);
}
