#include "kpreport/read/work_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kpreport/base/json_span.h"
#include "kpreport/base/json_value.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/text_file.h"
#include "kpreport/read/ncu_csv.h"

static bool read_amount(const cJSON *entry, const char *key, double *amount, kp_error *error) {
  long double figure = NAN;
  bool ok = kp_member_figure(entry, key, 0, &figure, error);
  *amount = isnan(figure) ? 0 : (double)figure;
  return ok;
}

static bool read_entry(const cJSON *labels, const cJSON *entry, kp_work *work, kp_error *error) {
  static const char *const keys[] = {"bytes", "flops", "single_flops", NULL};
  if (cJSON_GetObjectItemCaseSensitive(labels, entry->string) != entry) {
    return KP_FAIL(error, "it is given twice");
  }
  return kp_check_keys(entry, keys, error) && read_amount(entry, "bytes", &work->bytes, error) &&
         read_amount(entry, "flops", &work->double_flops, error) &&
         read_amount(entry, "single_flops", &work->single_flops, error);
}

static bool read_labels(kp_work_list *list, const cJSON *labels, kp_error *error) {
  if (!cJSON_IsObject(labels)) {
    return KP_FAIL(error, "it must be an object of labels, such as "
                          "{\"axpy\": {\"bytes\": 24000, \"flops\": 2000}}");
  }
  for (const cJSON *entry = labels->child; entry; entry = entry->next) {
    kp_work work = {0};
    if (cJSON_IsString(entry) &&
        (strspn(entry->string, "_$#") || !strcmp(entry->string, "comment"))) {
      continue;
    }
    if (!read_entry(labels, entry, &work, error)) {
      return KP_FAIL(error, "\"%.200s\": %s", entry->string, error->text);
    }
    list->items = kp_xgrow(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = (kp_labelled_work){kp_xstrdup(entry->string), work, 0};
  }
  return true;
}

static bool read_text(kp_work_list *list, char *text, kp_error *error) {
  char first = text[strspn(text, " \t\r\n")];
  if (first != '{' && first != '[' && first != '/') {
    return kp_ncu_csv_read(list, text, error);
  }
  cJSON *labels = kp_span_parse(kp_span_of((const uint8_t *)text, strlen(text)), error);
  bool ok = labels && read_labels(list, labels, error);
  cJSON_Delete(labels);
  return ok;
}

bool kp_work_file_read(kp_work_list *list, const char *path, kp_error *error) {
  kp_bytes bytes;
  bool ok = kp_text_read(&bytes, path, error);
  if (ok) {
    char *text = kp_xstrndup((const char *)bytes.data, bytes.size);
    ok = read_text(list, text, error);
    free(text);
  }
  if (!ok) {
    kp_error_set(error, "%s: %s", path, error->text);
  }
  kp_bytes_free(&bytes);
  return ok;
}

void kp_work_list_free(kp_work_list *list) {
  for (size_t i = 0; i < list->count; i++) {
    free(list->items[i].label);
  }
  free(list->items);
  *list = (kp_work_list){0};
}
