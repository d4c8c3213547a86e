/* Each truncation and each changed byte of real files gives an error or a warning, and whatever
 * figures are still reported are the file's own. */
#include <fcntl.h>
#include <unistd.h>

#include "analysis/run_facts.h"
#include "formats/model/tree.h"
#include "kpreport/base/file.h"
#include "kpreport/load/input.h"
#include "tests/support/check.h"

static char scratch[] = "every-byte-XXXXXX";

static kp_profile *load(const uint8_t *data, size_t size) {
  int file = open(scratch, O_WRONLY);
  CHECK(write(file, data, size) == (ssize_t)size && ftruncate(file, (off_t)size) == 0);
  close(file);
  kp_run_list list;
  kp_error error = {""};
  kp_profile *profile = NULL;
  if (kp_find_newest_silently((const char *[]){scratch}, 1, &list, &error)) {
    profile = kp_run_load(list.runs[0], NULL, &error);
    kp_run_list_free(&list);
  }
  CHECK(profile || strstr(error.text, scratch));
  return profile;
}

/* Returns whether anything was saved. */
static bool check_damaged(const kp_profile *whole, const uint8_t *data, size_t size) {
  kp_profile *part = load(data, size);
  if (!part) {
    return false;
  }
  CHECK(kp_run_has_warning(part, "bad-file") && !kp_run_is_complete(part));
  CHECK(kp_row_count(part, KP_TABLE_NODES) == kp_row_count(whole, KP_TABLE_NODES));
  for (uint32_t node = 0; node < kp_row_count(part, KP_TABLE_NODES); node++) {
    CHECK_TEXT(kp_node_label(part, node), kp_node_label(whole, node));
    CHECK(kp_get_stat(part, KP_NODE_TIME, node).sum == kp_get_stat(whole, KP_NODE_TIME, node).sum);
  }
  kp_profile_free(part);
  return true;
}

static void check_file(const char *path) {
  kp_bytes bytes;
  kp_error error;
  CHECK(kp_bytes_read(&bytes, path, &error));
  uint8_t *data = bytes.block;
  kp_profile *whole = load(data, bytes.size);
  CHECK(whole && !kp_run_has_warning(whole, "bad-file"));
  bool saved = false;
  for (size_t at = 0; at < bytes.size; at++) {
    bool cut_is_saved = check_damaged(whole, data, at);
    CHECK(cut_is_saved || !saved);
    saved = cut_is_saved;
    data[at] ^= (uint8_t)(1 << at % 8);
    CHECK(check_damaged(whole, data, bytes.size) == saved);
    data[at] ^= (uint8_t)(1 << at % 8);
  }
  CHECK(saved);
  kp_profile_free(whole);
  kp_bytes_free(&bytes);
}

int main(void) {
  CHECK(close(mkstemp(scratch)) == 0);
  check_file(DATA "/rank0.kpt");
  check_file(DATA "/merged.kpt");
  check_file(DATA "/described/rank0.kpt");
  unlink(scratch);
  return 0;
}
