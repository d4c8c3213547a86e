#include "formats/kpt/writer.h"

#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "formats/kpt/descriptions.h"

enum {
  FLUSH_AT = 128 << 10,
  BUFFER_SIZE = FLUSH_AT + KP_MAX_STRING + 64,
  STAT_WIDTH = 7,
  SMALLEST_DEFLATED = 192,
  /* A larger payload costs less to hand over by itself than to copy behind its header. */
  LARGEST_JOINED = 8 << 10,
  ZLIB_ARENA_SIZE = 320 << 10,
  /* Room in front of a payload for its count of items, which is known last. */
  COUNT_SIZE = 3,
};

struct kp_writer {
  kp_origin *origin;
  kp_sink sink;
  void *context;
  bool deflate;
  bool failed;
  bool merged;
  uint32_t first_rank;
  uint32_t first_sequence;
  uint32_t type; /* of the chunk being filled, or 0 */
  uint32_t items;
  uint8_t *end;
  const kp_schema *schema;
  kp_table table;
  kp_key previous;
  bool in_row;
  uint64_t row_mask;
  size_t arena_used;
  struct cell {
    uint8_t size;
    uint8_t bytes[STAT_WIDTH * KP_VARINT_MAX];
  } row[KP_MAX_COLUMNS];
  uint8_t buffer[BUFFER_SIZE];
  uint8_t deflated[KP_CHUNK_HEADER_SIZE + BUFFER_SIZE];
  _Alignas(16) uint8_t arena[ZLIB_ARENA_SIZE];
};

_Static_assert((int)KP_MAX_DESCRIPTIONS_SIZE <= (int)BUFFER_SIZE, "a schema is one chunk");

size_t kp_writer_size(void) { return sizeof(kp_writer); }

kp_writer *kp_writer_open(void *memory, kp_origin *origin, bool deflate, kp_sink sink,
                          void *context) {
  kp_writer *writer = memory;
  memset(writer, 0, offsetof(kp_writer, row));
  writer->origin = origin;
  writer->deflate = deflate;
  writer->sink = sink;
  writer->context = context;
  return writer;
}

static voidpf arena_take(voidpf opaque, uInt items, uInt size) {
  kp_writer *writer = opaque;
  size_t bytes = ((size_t)items * size + 15) & ~(size_t)15;
  if (bytes > sizeof writer->arena - writer->arena_used) {
    return Z_NULL;
  }
  writer->arena_used += bytes;
  return writer->arena + writer->arena_used - bytes;
}

static void arena_keep(voidpf opaque, voidpf address) {
  (void)opaque;
  (void)address;
}

/* Returns the deflated size, or 0 if the chunk is better stored. */
static size_t deflate_payload(kp_writer *writer, const void *data, size_t size) {
  if (!writer->deflate || size < SMALLEST_DEFLATED || size > BUFFER_SIZE) {
    return 0;
  }
  z_stream stream = {.zalloc = arena_take, .zfree = arena_keep, .opaque = writer};
  writer->arena_used = 0;
  int memory_level = size < (16 << 10) ? 5 : 8;
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, 15, memory_level, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    return 0;
  }
  stream.next_in = data;
  stream.avail_in = (uInt)size;
  stream.next_out = writer->deflated + KP_CHUNK_HEADER_SIZE;
  stream.avail_out = (uInt)size - 1;
  return deflate(&stream, Z_FINISH) == Z_STREAM_END ? stream.total_out : 0;
}

static bool frame(kp_writer *writer, kp_chunk chunk) {
  if (writer->failed) {
    return false;
  }
  uint8_t *out = writer->deflated;
  chunk.origin = *writer->origin;
  writer->origin->sequence++;
  kp_chunk_write_header(&chunk, out);
  bool in_place = chunk.stored == out + KP_CHUNK_HEADER_SIZE;
  size_t joined = in_place || chunk.stored_size <= LARGEST_JOINED ? chunk.stored_size : 0;
  if (joined && !in_place) {
    memcpy(out + KP_CHUNK_HEADER_SIZE, chunk.stored, joined);
  }
  writer->failed = !writer->sink(writer->context, out, KP_CHUNK_HEADER_SIZE + joined) ||
                   (joined < chunk.stored_size &&
                    !writer->sink(writer->context, chunk.stored, chunk.stored_size));
  return !writer->failed;
}

bool kp_write_chunk(kp_writer *writer, uint32_t type, const void *data, size_t size) {
  size_t deflated = writer->failed ? 0 : deflate_payload(writer, data, size);
  return frame(writer,
               (kp_chunk){.type = type,
                          .version = KP_CHUNK_VERSION,
                          .flags = deflated ? KP_CHUNK_DEFLATED : 0,
                          .stored_size = (uint32_t)(deflated ? deflated : size),
                          .size = (uint32_t)size,
                          .stored = deflated ? writer->deflated + KP_CHUNK_HEADER_SIZE : data});
}

static void end_row(kp_writer *writer) {
  if (writer->in_row) {
    writer->end = kp_varint_put(writer->end, writer->row_mask);
    for (uint64_t left = writer->row_mask; left; left &= left - 1) {
      const struct cell *cell = &writer->row[__builtin_ctzll(left)];
      writer->end = mempcpy(writer->end, cell->bytes, cell->size);
    }
    writer->in_row = false;
  }
}

static void flush(kp_writer *writer) {
  end_row(writer);
  if (writer->type) {
    uint8_t count[KP_VARINT_MAX];
    size_t size = (size_t)(kp_varint_put(count, writer->items) - count);
    uint8_t *start = memcpy(writer->buffer + COUNT_SIZE - size, count, size);
    kp_write_chunk(writer, writer->type, start, (size_t)(writer->end - start));
    writer->type = 0;
  }
}

/* Counts one more item, and returns whether it starts a chunk. */
static bool begin_item(kp_writer *writer, uint32_t type) {
  end_row(writer);
  bool fresh = writer->type != type || writer->end - writer->buffer >= FLUSH_AT;
  if (fresh) {
    flush(writer);
    writer->type = type;
    writer->items = 0;
    writer->end = writer->buffer + COUNT_SIZE;
  }
  writer->items++;
  return fresh;
}

void kp_write_head(kp_writer *writer, const kp_head *head) {
  uint8_t *end = kp_varint_put_bytes(writer->buffer, head->run_id, strlen(head->run_id));
  end = kp_varint_put(end, head->started);
  end = kp_varint_put(end, head->run_ranks);
  end = kp_varint_put(end, head->ranks);
  end = kp_varint_put(end, head->first_rank);
  end = kp_varint_put(end, head->merged);
  writer->merged = head->merged;
  writer->first_rank = head->first_rank;
  writer->first_sequence = writer->origin->sequence;
  writer->origin->run = kp_run_key(head->run_id);
  kp_write_chunk(writer, KP_CHUNK_HEAD, writer->buffer, (size_t)(end - writer->buffer));
}

void kp_write_string(kp_writer *writer, const char *text, size_t length) {
  begin_item(writer, KP_CHUNK_STRINGS);
  writer->end =
      kp_varint_put_bytes(writer->end, text, length < KP_MAX_STRING ? length : KP_MAX_STRING);
}

void kp_write_schema(kp_writer *writer, const kp_schema *schema) {
  flush(writer);
  writer->schema = schema;
  uint8_t *end = kp_descriptions_write(writer->buffer, schema);
  kp_write_chunk(writer, KP_CHUNK_SCHEMA, writer->buffer, (size_t)(end - writer->buffer));
}

void kp_write_table(kp_writer *writer, kp_table table) {
  flush(writer);
  writer->table = table;
}

uint32_t kp_cell_width(kp_rule rule, bool merged) {
  if (merged && kp_rule_has_stat(rule)) {
    return STAT_WIDTH;
  }
  return merged && rule == KP_RULE_TEXT ? 2 : 1;
}

void kp_write_row(kp_writer *writer, kp_key key) {
  if (begin_item(writer, KP_CHUNK_ROWS)) {
    writer->end = kp_varint_put(writer->end, writer->table);
    const kp_table_info *table = &writer->schema->tables[writer->table];
    writer->end = kp_varint_put(writer->end, table->metric_count);
    for (uint32_t column = 0; column < table->metric_count; column++) {
      const kp_metric_info *metric = &writer->schema->metrics[table->metrics[column]];
      writer->end = kp_varint_put(writer->end, metric->id);
      writer->end = kp_varint_put(writer->end, kp_cell_width(metric->rule, writer->merged));
    }
    writer->previous = (kp_key){0};
  }
  writer->end = kp_varint_put(writer->end, kp_zigzag((int64_t)key.node - writer->previous.node));
  writer->end = kp_varint_put(writer->end, kp_zigzag((int64_t)key.label - writer->previous.label));
  writer->end = kp_varint_put(writer->end, key.tag);
  writer->previous = key;
  writer->in_row = true;
  writer->row_mask = 0;
}

static struct cell *add_cell(kp_writer *writer, kp_metric metric) {
  uint32_t column = writer->schema->metrics[metric].column;
  writer->row_mask |= (uint64_t)1 << column;
  return &writer->row[column];
}

void kp_write_value(kp_writer *writer, kp_metric metric, kp_u128 value) {
  if (value == 0 || metric == KP_NO_METRIC) {
    return;
  }
  bool is_text = writer->schema->metrics[metric].rule == KP_RULE_TEXT;
  struct cell *cell = add_cell(writer, metric);
  uint8_t *end = kp_varint_put_wide(cell->bytes, is_text ? (uint32_t)value : value);
  if (is_text && writer->merged) {
    end = kp_varint_put(end, (uint32_t)(value >> 32));
  }
  cell->size = (uint8_t)(end - cell->bytes);
}

void kp_write_stat(kp_writer *writer, kp_metric metric, const kp_stat *stat) {
  if (stat->sum == 0 && !stat->unknown && stat->min_rank == writer->first_rank) {
    return;
  }
  struct cell *cell = add_cell(writer, metric);
  uint8_t *end = kp_varint_put(cell->bytes, stat->unknown);
  end = kp_varint_put_wide(end, stat->sum);
  end = kp_varint_put_wide(end, stat->squares);
  end = kp_varint_put(end, stat->min);
  end = kp_varint_put(end, stat->max);
  end = kp_varint_put(end, stat->min_rank);
  end = kp_varint_put(end, stat->max_rank);
  cell->size = (uint8_t)(end - cell->bytes);
}

bool kp_write_commit(kp_writer *writer) {
  flush(writer);
  uint8_t *end = kp_varint_put(writer->buffer, writer->first_sequence);
  return kp_write_chunk(writer, KP_CHUNK_COMMIT, writer->buffer, (size_t)(end - writer->buffer));
}
