/* An NVTX injection library, loaded through NVTX_INJECTION64_PATH as Nsight's is. It prints each
 * call. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

static int push(const char *label) { return printf("push %s\n", label); }
static int pop(void) { return puts("pop"); }
static void mark(const char *label) { printf("mark %s\n", label); }

static nvtxRangeId_t start(const char *label) {
  static nvtxRangeId_t ranges;
  printf("start %s\n", label);
  return ++ranges;
}

static void end(nvtxRangeId_t range) { printf("end %d\n", (int)range); }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable table = NULL;
  unsigned size = 0;
  if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size)) {
    return 0;
  }
  *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
  *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
  *table[NVTX_CBID_CORE_MarkA] = (NvtxFunctionPointer)mark;
  *table[NVTX_CBID_CORE_RangeStartA] = (NvtxFunctionPointer)start;
  *table[NVTX_CBID_CORE_RangeEnd] = (NvtxFunctionPointer)end;
  return 1;
}
