#include "libkpmpi/modules/debugging/cuda_memory.h"

#include <dlfcn.h>

enum {
  SUCCESS = 0,
  DEVICE_OF_POINTER = 9, /* CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL */
  MAX_DEVICES = 16,
  BLOCKS = 2048,
  BLOCK_THREADS = 512,
};

static struct {
  int (*copy)(uint64_t to, uint64_t from, size_t bytes);
  int (*block_at)(uint64_t *block, size_t *bytes, uint64_t address);
  int (*pointer_attribute)(void *value, int attribute, uint64_t address);
  int (*current_device)(int *device);
  int (*current_context)(void **context);
  int (*load_module)(void **module, const void *image);
  int (*find_function)(void **function, void *module, const char *name);
  int (*find_global)(uint64_t *address, size_t *bytes, void *module, const char *name);
  int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream,
                void **arguments, void **extra);
  bool can_launch;
} driver;

/* Stores `number` in last_failed_scan if any of the words from `first` to `end`, `stride` bytes
 * apart, has all bits of `exponent`. The driver compiles it for the device at hand. */
static const char scan_source[] =
    ".version 6.0\n"
    ".target sm_60\n"
    ".address_size 64\n"
    ".visible .global .align 8 .u64 last_failed_scan;\n"
    ".visible .entry kpmpi_check(.param .u64 first, .param .u64 end, .param .u32 stride,\n"
    "                            .param .u32 exponent, .param .u64 number) {\n"
    "  .reg .pred %is_over, %is_finite;\n"
    "  .reg .u32 %block, %blocks, %threads, %thread, %stride, %exponent, %word;\n"
    "  .reg .u64 %at, %end, %step, %number;\n"
    "  ld.param.u64 %at, [first];\n"
    "  ld.param.u64 %end, [end];\n"
    "  ld.param.u32 %stride, [stride];\n"
    "  ld.param.u32 %exponent, [exponent];\n"
    "  mov.u32 %block, %ctaid.x;\n"
    "  mov.u32 %blocks, %nctaid.x;\n"
    "  mov.u32 %threads, %ntid.x;\n"
    "  mov.u32 %thread, %tid.x;\n"
    "  mad.lo.u32 %thread, %block, %threads, %thread;\n"
    "  mul.lo.u32 %threads, %blocks, %threads;\n"
    "  mad.wide.u32 %at, %thread, %stride, %at;\n"
    "  mul.wide.u32 %step, %threads, %stride;\n"
    "NEXT:\n"
    "  setp.ge.u64 %is_over, %at, %end;\n"
    "  @%is_over ret;\n"
    "  ld.u32 %word, [%at];\n"
    "  add.u64 %at, %at, %step;\n"
    "  and.b32 %word, %word, %exponent;\n"
    "  setp.ne.u32 %is_finite, %word, %exponent;\n"
    "  @%is_finite bra NEXT;\n"
    "  ld.param.u64 %number, [number];\n"
    "  st.global.u64 [last_failed_scan], %number;\n"
    "  ret;\n"
    "}\n";

typedef struct {
  void *context;
  void *function; /* NULL if it could not be loaded */
  uint64_t last_failed_scan;
} scanner;

#define BIND(member, name) ((driver.member = dlsym(library, name)) != NULL)

bool kp_cuda_memory_open(kp_error *error) {
  if (driver.copy) {
    return true;
  }
  void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (!library || !BIND(block_at, "cuMemGetAddressRange_v2") || !BIND(copy, "cuMemcpy")) {
    return KP_FAIL(error, "no CUDA driver (libcuda.so.1) is loaded");
  }
  driver.can_launch =
      BIND(pointer_attribute, "cuPointerGetAttribute") && BIND(current_device, "cuCtxGetDevice") &&
      BIND(current_context, "cuCtxGetCurrent") && BIND(load_module, "cuModuleLoadData") &&
      BIND(find_function, "cuModuleGetFunction") && BIND(find_global, "cuModuleGetGlobal_v2") &&
      BIND(launch, "cuLaunchKernel");
  return true;
}

uint64_t kp_cuda_bytes_from(uint64_t address) {
  uint64_t start = 0;
  size_t size = 0;
  return driver.block_at(&start, &size, address) == SUCCESS ? start + size - address : 0;
}

bool kp_cuda_read(void *to, uint64_t from, size_t bytes, kp_error *error) {
  int status = driver.copy((uintptr_t)to, from, bytes);
  if (status != SUCCESS) {
    return KP_FAIL(error, "the CUDA driver gave error %d", status);
  }
  return true;
}

static void load_scanner(scanner *it, void *context) {
  void *module = NULL;
  size_t size = 0;
  it->context = context;
  if (driver.load_module(&module, scan_source) != SUCCESS ||
      driver.find_global(&it->last_failed_scan, &size, module, "last_failed_scan") != SUCCESS ||
      driver.find_function(&it->function, module, "kpmpi_check") != SUCCESS) {
    it->function = NULL;
  }
}

/* A kernel that faults ruins the program's context. So there is none for memory that the driver
 * does not know, or that belongs to another device than the caller's. */
static const scanner *scanner_for(uint64_t first, uint64_t bytes) {
  static scanner scanners[MAX_DEVICES];
  int owner = -1;
  int device = -1;
  void *context = NULL;
  if (!driver.can_launch || kp_cuda_bytes_from(first) < bytes ||
      driver.pointer_attribute(&owner, DEVICE_OF_POINTER, first) != SUCCESS ||
      driver.current_device(&device) != SUCCESS || driver.current_context(&context) != SUCCESS ||
      owner != device || device < 0 || device >= MAX_DEVICES) {
    return NULL;
  }
  scanner *it = &scanners[device];
  if (!it->context) {
    load_scanner(it, context);
  }
  return it->context == context && it->function ? it : NULL;
}

bool kp_cuda_are_finite(uint64_t first, uint64_t count, unsigned size) {
  static uint64_t scan_number;
  const scanner *it = scanner_for(first, count * size);
  if (!it) {
    return false;
  }
  /* The exponent is in a number's last four bytes. */
  uint64_t first_word = first + size - sizeof(uint32_t);
  uint64_t end = first + count * size;
  uint32_t exponent = size == sizeof(double) ? 0x7ff00000 : 0x7f800000;
  scan_number++;
  void *arguments[] = {&first_word, &end, &size, &exponent, &scan_number};
  uint64_t failed_scan = 0;
  return driver.launch(it->function, BLOCKS, 1, 1, BLOCK_THREADS, 1, 1, 0, NULL, arguments, NULL) ==
             SUCCESS &&
         driver.copy((uintptr_t)&failed_scan, it->last_failed_scan, sizeof failed_scan) ==
             SUCCESS &&
         failed_scan != scan_number;
}
