/* Text and JSON files as people keep them: gzipped or not, in UTF-8 with or without a byte order
 * mark, or in UTF-16 with one. Safe from several threads. */
#ifndef KP_TEXT_FILE_H
#define KP_TEXT_FILE_H

#include <cjson/cJSON.h>

#include "kpreport/base/file.h"

/* The most text that is read from one file, once it is inflated. */
enum { KP_MAX_TEXT = 512 << 20 };

/* Replaces gzipped bytes by what they inflate to. The error gives the cause alone. */
bool kp_bytes_inflate(kp_bytes *bytes, kp_error *error);

/* Replaces text by its UTF-8 form without a byte order mark. The error gives the cause alone. */
bool kp_bytes_to_utf8(kp_bytes *bytes, kp_error *error);

/* False, with an error that gives the line, unless the bytes are UTF-8 text. */
bool kp_check_utf8(const kp_bytes *bytes, kp_error *error);

/* Reads the file and takes all those steps. An empty file is an error, which gives the cause alone.
 * The caller frees the bytes either way. */
bool kp_text_read(kp_bytes *bytes, const char *path, kp_error *error);

/* The file's one JSON value, which the caller frees with cJSON_Delete. NULL with an error that
 * names the file and, for bad syntax, the line. */
cJSON *kp_read_json_file(const char *path, kp_error *error);

#endif
