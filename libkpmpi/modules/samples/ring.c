#include "libkpmpi/modules/samples/ring.h"

#include <asm/perf_regs.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "libkpmpi/base/seccomp.h"
#include "libkpmpi/base/small_file.h"
#include "libkpmpi/core/options.h"
#include "libkpmpi/record/facts.h"

/* A sample lists its registers by rising number. */
#ifdef __x86_64__
#define REGISTERS(X)                                                                               \
  X(frame, PERF_REG_X86_BP) X(stack, PERF_REG_X86_SP) X(instruction, PERF_REG_X86_IP)
#else
#define REGISTERS(X)                                                                               \
  X(frame, PERF_REG_ARM64_X29)                                                                     \
  X(link, PERF_REG_ARM64_LR) X(stack, PERF_REG_ARM64_SP) X(instruction, PERF_REG_ARM64_PC)
#endif

/* A ring holds almost SAMPLES_IN_RING samples. A user may lock 516 KiB for each core. */
enum { SAMPLES_IN_RING = 16, MAIN_COPY = 32 << 10, OTHER_COPY = 16 << 10, LEAST_COPY = 4 << 10 };

/* Beyond that allowance, the kernel charges a ring to the limit from which the job registers memory
 * for its network. */
enum { SHARE_OF_LIMIT = 8 };
static size_t pinned_by_rings;

static int open_event(pid_t thread, uint64_t period_ns, bool is_main_thread, uint32_t copy,
                      bool with_system) {
#define REGISTER_BIT(member, number) | UINT64_C(1) << (number)
  struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                  .size = PERF_ATTR_SIZE_VER4,
                                  .config = PERF_COUNT_SW_TASK_CLOCK,
                                  .sample_period = period_ns,
                                  .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER |
                                                 PERF_SAMPLE_STACK_USER,
                                  .sample_regs_user = 0 REGISTERS(REGISTER_BIT),
                                  .sample_stack_user = copy,
                                  .exclude_kernel = !with_system,
                                  .exclude_hv = true,
                                  .mmap = true,
                                  /* Nothing polls the ring, and a wake-up costs an interrupt. */
                                  .watermark = true,
                                  .wakeup_watermark = SAMPLES_IN_RING * copy,
                                  .context_switch = is_main_thread,
                                  .sample_id_all = true,
                                  .use_clockid = true,
                                  .clockid = CLOCK_MONOTONIC};
  return (int)syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static size_t pinned_by_process(void) {
  char status[4096];
  kp_read_small_file("/proc/self/status", status, sizeof status);
  return kp_number_after(status, "\nVmPin:") << 10;
}

static bool map_ring(kp_ring *ring, int descriptor, size_t size) {
  size_t page = (size_t)getpagesize();
  size_t before = pinned_by_process();
  char *mapping = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (mapping == MAP_FAILED) {
    return false;
  }
  /* The job may pin or release memory at the same time. */
  size_t pinned = MIN(MAX(pinned_by_process(), before) - before, page + size);
  *ring = (kp_ring){(struct perf_event_mmap_page *)mapping, mapping + page, size, .pinned = pinned};
  pinned_by_rings += pinned;
  struct rlimit limit = {0};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  if (pinned_by_rings > limit.rlim_cur / SHARE_OF_LIMIT) {
    kp_ring_close(ring);
  }
  return ring->control != NULL;
}

bool kp_ring_open(kp_ring *ring, pid_t thread, uint64_t period_ns, bool is_main_thread) {
  if (!kp_option_is_chosen("sample") && kp_is_under_seccomp()) {
    kp_fact_flag(KP_RUN_SECCOMP);
    return false;
  }
  for (uint32_t copy = is_main_thread ? MAIN_COPY : OTHER_COPY; copy >= LEAST_COPY; copy /= 2) {
    int descriptor = open_event(thread, period_ns, is_main_thread, copy, true);
    bool sees_system = descriptor >= 0;
    if (!sees_system) {
      descriptor = open_event(thread, period_ns, is_main_thread, copy, false);
    }
    if (descriptor < 0) {
      return false;
    }
    bool is_mapped = map_ring(ring, descriptor, (size_t)SAMPLES_IN_RING * copy);
    close(descriptor);
    if (is_mapped) {
      ring->sees_system = sees_system;
      return true;
    }
  }
  return false;
}

void kp_ring_close(kp_ring *ring) {
  if (ring->control) {
    munmap(ring->control, (size_t)getpagesize() + ring->size);
    ring->control = NULL;
    pinned_by_rings -= ring->pinned;
  }
}

uint64_t kp_ring_begin(const kp_ring *ring) {
  return __atomic_load_n(&ring->control->data_tail, __ATOMIC_RELAXED);
}

uint64_t kp_ring_end(const kp_ring *ring) {
  return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

void kp_ring_release(kp_ring *ring, uint64_t position) {
  __atomic_store_n(&ring->control->data_tail, position, __ATOMIC_RELEASE);
}

uint64_t kp_ring_word(const kp_ring *ring, uint64_t position) {
  uint64_t word;
  memcpy(&word, ring->data + (position & (ring->size - 1)), sizeof word);
  return word;
}

static uint64_t take_word(const kp_ring *ring, uint64_t *position) {
  *position += sizeof(uint64_t);
  return kp_ring_word(ring, *position - sizeof(uint64_t));
}

static void read_sample(const kp_ring *ring, uint64_t at, kp_record *record) {
  record->type = KP_RECORD_SAMPLE;
  record->ns = take_word(ring, &at);
  if (take_word(ring, &at) == PERF_SAMPLE_REGS_ABI_NONE) {
    return;
  }
#define READ_REGISTER(member, number) record->registers.member = take_word(ring, &at);
  REGISTERS(READ_REGISTER)
  uint64_t room = take_word(ring, &at);
  record->copy_position = at;
  record->copy_size = room > 0 ? kp_ring_word(ring, at + room) : 0;
}

static kp_record_type switch_type(uint16_t flags) {
  if (!(flags & PERF_RECORD_MISC_SWITCH_OUT)) {
    return KP_RECORD_RESUMED;
  }
  return flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? KP_RECORD_PREEMPTED : KP_RECORD_BLOCKED;
}

kp_record kp_ring_read(const kp_ring *ring, uint64_t *position) {
  uint64_t at = *position;
  uint64_t first = take_word(ring, &at);
  struct perf_event_header header;
  memcpy(&header, &first, sizeof header);
  *position += header.size > sizeof header ? header.size : sizeof header;
  kp_record record = {.ns = kp_ring_word(ring, *position - sizeof(uint64_t))};
  switch (header.type) {
  case PERF_RECORD_SAMPLE:
    record.in_system = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    read_sample(ring, at, &record);
    break;
  case PERF_RECORD_SWITCH:
    record.type = switch_type(header.misc);
    break;
  case PERF_RECORD_EXIT:
    record.type = KP_RECORD_ENDED;
    break;
  case PERF_RECORD_LOST:
    record.type = KP_RECORD_LOST;
    record.length = kp_ring_word(ring, at + sizeof(uint64_t));
    break;
  case PERF_RECORD_MMAP:
    record.type = KP_RECORD_NEW_CODE;
    record.start = kp_ring_word(ring, at + sizeof(uint64_t));
    record.length = kp_ring_word(ring, at + 2 * sizeof(uint64_t));
    break;
  default:
    break;
  }
  return record;
}
