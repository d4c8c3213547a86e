#include "kpreport/render/otf2/archive.h"

#include <stdlib.h>
#include <sys/param.h>

#include "formats/model/schema.h"
#include "kpreport/base/memory.h"
#include "kpreport/base/messages.h"

static OTF2_ErrorCode give_up(void *context, const char *file, uint64_t line, const char *function,
                              OTF2_ErrorCode code, const char *format, va_list arguments) {
  (void)file, (void)line, (void)function, (void)format, (void)arguments;
  if (code == OTF2_WARNING || code == OTF2_DEPRECATED) {
    return code;
  }
  kp_otf2_folder *folder = context;
  int status = kp_complain("%s: cannot write: %s", folder->path, OTF2_Error_GetDescription(code));
  kp_otf2_folder_close(folder, false, &(kp_error){0});
  exit(status);
}

static OTF2_FlushType always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
                                   void *writer, bool final) {
  (void)context, (void)type, (void)location, (void)writer, (void) final;
  return OTF2_FLUSH;
}

/* The library writes a buffer out when it is refused a further chunk. By itself it would take up to
 * 128 MiB for each location first. */
static void *take_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                        uint64_t size) {
  (void)context, (void)type, (void)location;
  if (*chunk) {
    return NULL;
  }
  *chunk = kp_xrealloc(NULL, 1, size);
  return *chunk;
}

static void free_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                       bool final) {
  (void)context, (void)type, (void)location, (void) final;
  free(*chunk);
  *chunk = NULL;
}

OTF2_Archive *kp_otf2_archive_open(kp_otf2_folder *folder) {
  static const OTF2_FlushCallbacks flushing = {.otf2_pre_flush = always_flush};
  static const OTF2_MemoryCallbacks memory = {take_chunk, free_chunk};
  OTF2_Error_RegisterCallback(give_up, folder);
  OTF2_Archive *archive =
      OTF2_Archive_Open(folder->draft, KP_OTF2_NAME, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                        OTF2_UNDEFINED_UINT64, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
  OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
  OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL);
  OTF2_Archive_SetSerialCollectiveCallbacks(archive);
  OTF2_Archive_SetCreator(archive, KP_OTF2_CREATOR " " KP_VERSION);
  OTF2_Archive_OpenEvtFiles(archive);
  return archive;
}

OTF2_GlobalDefWriter *kp_otf2_archive_define(OTF2_Archive *archive,
                                             const OTF2_LocationRef *locations, size_t count) {
  OTF2_Archive_CloseEvtFiles(archive);
  /* A chunk must hold the largest definition: a label, or a group at ten bytes a member. */
  uint64_t largest = MAX(2 * (uint64_t)KP_MAX_STRING, 10 * (uint64_t)count + 1024);
  OTF2_Archive_SetDefChunkSize(archive, MIN(largest, OTF2_CHUNK_SIZE_MAX));
  OTF2_Archive_OpenDefFiles(archive);
  for (size_t i = 0; i < count; i++) {
    OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, locations[i]));
  }
  OTF2_Archive_CloseDefFiles(archive);
  return OTF2_Archive_GetGlobalDefWriter(archive);
}
