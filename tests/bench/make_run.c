/* Writes a synthetic run of any size, for benchmarks: make_run FOLDER RANKS NODES [merged]
 *
 * Every node has a label of its own, and every time is noisy. So that tens of thousands of ranks
 * take seconds, they take turns at up to 16 different trees; each has its own row of the ranks. */
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "formats/base/buffer.h"
#include "formats/kpt/encode.h"
#include "formats/model/cell.h"
#include "formats/model/derive.h"
#include "formats/model/merge.h"
#include "tests/support/check.h"

enum { MAX_TREES = 16, FAN_OUT = 8, RANKS_A_HOST = 64, NODES_AN_ALLOCATION = 20 };

static _Noreturn void fail(const char *what, const char *cause) {
  fprintf(stderr, "make_run: %s: %s\n", what, cause);
  exit(2);
}

static bool write_bytes(void *file, const void *data, size_t size) {
  return fwrite(data, 1, size, file) == size;
}

static FILE *create(const char *folder, const char *name, long number) {
  char path[4096];
  snprintf(path, sizeof path, number < 0 ? "%s/%s.kpt" : "%s/%s%ld.kpt", folder, name, number);
  FILE *file = fopen(path, "wb");
  if (!file) {
    fail(path, strerror(errno));
  }
  return file;
}

static void add_nodes(kp_profile *profile, uint32_t nodes) {
  for (uint32_t node = 1; node <= nodes; node++) {
    bool leaf = (uint64_t)node * FAN_OUT + 1 > nodes;
    char label[64];
    snprintf(label, sizeof label, leaf ? "Solver::Level%u::apply_kernel_%u" : "Stage%u::phase_%u",
             node % 7, node);
    kp_key key = {(node - 1) / FAN_OUT, kp_intern_text(profile, label),
                  leaf ? KP_KIND_FOR + node % 3 : KP_KIND_REGION};
    kp_row_add(profile, KP_TABLE_NODES, key);
    if (node % NODES_AN_ALLOCATION == 0) {
      snprintf(label, sizeof label, "view_%u", node);
      key = (kp_key){node, kp_intern_text(profile, label), kp_intern_text(profile, "Host")};
      uint32_t row = kp_row_add(profile, KP_TABLE_ALLOCS, key);
      kp_put(profile, KP_ALLOC_COUNT, row, 1);
      kp_put(profile, KP_ALLOC_BYTES, row, 8192);
      kp_put(profile, KP_ALLOC_REACHED, row, 8192 * ((uint64_t)row + 1));
      kp_put(profile, KP_ALLOC_AT_PEAK_BYTES, row, 8192);
      kp_put(profile, KP_ALLOC_AT_PEAK_COUNT, row, 1);
    }
  }
}

static kp_profile *make_tree(kp_head head, uint32_t nodes) {
  kp_profile *profile = kp_profile_new(&head);
  CHECK(profile);
  uint64_t seed = head.first_rank;
  kp_put(profile, KP_RUN_TIMING, 0, KP_TIMING_HOST);
  kp_put_text(profile, KP_RUN_PROGRAM, 0, "synthetic");
  add_nodes(profile, nodes);
  for (uint32_t node = nodes + 1; node-- > 0;) {
    uint64_t calls = node ? 10 + node % 90 : 1;
    uint64_t typical = 1000000 + node * 2654435761U % 4000000;
    kp_put(profile, KP_NODE_TIME, node, typical + next_random(&seed) % (typical / 10));
    uint64_t time = kp_get(profile, KP_NODE_TIME, node);
    uint64_t each = time / calls;
    kp_put(profile, KP_NODE_CALLS, node, calls);
    kp_put(profile, KP_NODE_CALL_MIN, node, each - next_random(&seed) % (each / 4 + 1));
    kp_put(profile, KP_NODE_CALL_MAX, node, each + next_random(&seed) % (each + 1));
    kp_put_squares(profile, KP_NODE_CALL_SQUARES, node, (kp_u128)time * (each + each / 100));
    kp_put(profile, KP_NODE_TIME, node ? kp_node_parent(profile, node) : KP_NONE, time);
  }
  CHECK(!profile->failed);
  return profile;
}

static const char *host_of(uint32_t rank) {
  static char host[32];
  snprintf(host, sizeof host, "node%05u", rank / RANKS_A_HOST);
  return host;
}

static uint64_t rss_of(uint32_t rank) {
  uint64_t seed = rank;
  return (500 << 20) + next_random(&seed) % 10000 * 4096;
}

/* The tree's chunks are compressed once, and only framed again for each rank. */
static void write_rank(FILE *file, const kp_profile *tree, const kp_buffer *chunks, uint32_t rank,
                       void *memory) {
  kp_head head = tree->head;
  head.first_rank = rank;
  kp_origin origin = {.writer = rank, .rank = rank};
  kp_writer *writer = kp_writer_open(memory, &origin, true, write_bytes, file);
  kp_write_head(writer, &head);
  kp_write_schema(writer, &tree->schema);
  for (size_t offset = 0; offset < chunks->size;) {
    kp_chunk chunk;
    uint8_t header[KP_CHUNK_HEADER_SIZE];
    CHECK(kp_chunk_next(chunks->data, chunks->size, &offset, &chunk) == KP_CHUNK_OK);
    if (chunk.type == KP_CHUNK_STRINGS || chunk.type == KP_CHUNK_ROWS) {
      chunk.origin = origin;
      origin.sequence++;
      kp_chunk_write_header(&chunk, header);
      CHECK(write_bytes(file, header, sizeof header));
      CHECK(write_bytes(file, chunk.stored, chunk.stored_size));
    }
  }
  kp_write_string(writer, host_of(rank), strlen(host_of(rank)));
  kp_write_table(writer, KP_TABLE_RANKS);
  kp_write_row(writer, (kp_key){KP_ROOT, tree->strings.count, rank});
  kp_write_value(writer, KP_RANK_RSS_PEAK, rss_of(rank));
  CHECK(kp_write_commit(writer));
}

static void write_rank_files(const char *folder, kp_head head, uint32_t nodes) {
  void *memory = malloc(kp_writer_size());
  CHECK(memory);
  for (; head.first_rank < MAX_TREES && head.first_rank < head.run_ranks; head.first_rank++) {
    kp_profile *tree = make_tree(head, nodes);
    kp_buffer chunks = {0};
    CHECK(kp_profile_encode(tree, (kp_origin){0}, true, kp_buffer_append, &chunks));
    for (uint32_t rank = head.first_rank; rank < head.run_ranks; rank += MAX_TREES) {
      FILE *file = create(folder, "rank", rank);
      write_rank(file, tree, &chunks, rank, memory);
      CHECK(fclose(file) == 0);
    }
    free(chunks.data);
    kp_profile_free(tree);
  }
  free(memory);
}

/* Turns a profile of the first ranks into one in which each of them comes `copies` times. */
static void repeat_ranks(kp_profile *all, uint32_t copies) {
  uint32_t trees = all->head.ranks;
  for (kp_metric metric = 0; metric < KP_METRIC_COUNT; metric++) {
    void *cells = all->columns[metric];
    for (uint32_t row = 0; cells && row < kp_row_count(all, kp_metrics[metric].table); row++) {
      if (kp_metric_has_stat(metric)) {
        ((kp_stat *)cells)[row].sum *= copies;
        ((kp_stat *)cells)[row].squares *= copies;
      } else if (kp_metrics[metric].rule == KP_RULE_SQUARES) {
        ((kp_u128 *)cells)[row] *= copies;
      } else if (kp_metrics[metric].rule == KP_RULE_SUM) {
        ((uint64_t *)cells)[row] *= copies;
      }
    }
  }
  for (; all->head.ranks < trees * copies; all->head.ranks++) {
    uint32_t rank = all->head.ranks;
    kp_row_add(all, KP_TABLE_RANKS, (kp_key){KP_ROOT, kp_intern_text(all, host_of(rank)), rank});
    KP_EACH_METRIC (metric, all, KP_TABLE_RANKS) {
      kp_put(all, metric, rank,
             metric == KP_RANK_RSS_PEAK ? rss_of(rank) : kp_get(all, metric, rank % trees));
    }
  }
}

static void write_merged_file(const char *folder, kp_head head, uint32_t nodes) {
  uint32_t trees = MAX_TREES;
  while (head.run_ranks % trees != 0 && trees != head.run_ranks) {
    trees--;
  }
  kp_profile *all = kp_profile_new(&(kp_head){0});
  for (; head.first_rank < trees; head.first_rank++) {
    kp_profile *tree = make_tree(head, nodes);
    kp_key key = {KP_ROOT, kp_intern_text(tree, host_of(head.first_rank)), head.first_rank};
    kp_put(tree, KP_RANK_RSS_PEAK, kp_row_add(tree, KP_TABLE_RANKS, key), rss_of(head.first_rank));
    CHECK(all && kp_profile_derive(tree) && kp_profile_merge(all, tree));
    kp_profile_free(tree);
  }
  repeat_ranks(all, head.run_ranks / trees);
  FILE *file = create(folder, "merged", -1);
  CHECK(kp_profile_encode(all, (kp_origin){.rank = KP_ALL_RANKS}, true, write_bytes, file));
  CHECK(!all->failed && fclose(file) == 0);
  kp_profile_free(all);
}

static uint32_t count_from(const char *text, const char *what, uint32_t most) {
  char *end = NULL;
  long count = strtol(text, &end, 10);
  if (*end || count < 1 || count > most) {
    char cause[80];
    snprintf(cause, sizeof cause, "%s must be a whole number from 1 to %u", what, most);
    fail(text, cause);
  }
  return (uint32_t)count;
}

/* Files of an earlier run would be read as part of this one. */
static void make_empty_folder(const char *path) {
  DIR *folder = mkdir(path, 0777) == 0 || errno == EEXIST ? opendir(path) : NULL;
  if (!folder) {
    fail(path, strerror(errno));
  }
  for (const struct dirent *entry; (entry = readdir(folder));) {
    if (entry->d_name[0] != '.') {
      fail(path, "the folder is not empty");
    }
  }
  closedir(folder);
}

int main(int argc, char **argv) {
  bool merged = argc == 5 && strcmp(argv[4], "merged") == 0;
  if (argc != 4 && !merged) {
    fputs("usage: make_run FOLDER RANKS NODES [merged]\n", stderr);
    return 2;
  }
  uint32_t ranks = count_from(argv[2], "RANKS", KP_MAX_RANKS);
  uint32_t nodes = count_from(argv[3], "NODES", KP_MAX_NAMED_ROWS);
  make_empty_folder(argv[1]);
  kp_head head = {"synthetic-1", 1700000000000000000, ranks, 1, 0, false};
  (merged ? write_merged_file : write_rank_files)(argv[1], head, nodes);
  return 0;
}
