/* The steps of `play` that call hooks. KIND is for, reduce, scan, single or fence; MS may be left
 * out.
 *
 *   load | init | finalize (also unloads) | help | args WORD... | meta KEY VALUE
 *   push LABEL | pop | mark LABEL | KIND LABEL MS | begin KIND LABEL SLOT | end KIND SLOT
 *   copy FROM_SPACE FROM TO_SPACE TO BYTES MS | begin-copy (the same, without MS) | end-copy
 *   alloc SPACE LABEL POINTER BYTES | free SPACE LABEL POINTER BYTES
 *   section LABEL SLOT | start SLOT | stop SLOT | destroy SLOT
 *   backend TYPE   later kernels are that back end's; unless it is 0, their MS pass in the next
 * fence fences         prints how many the tool has asked for, and whether it wanted global ones
 *   call NAME      calls a function of kpmpi.h that takes nothing
 *   work BYTES FLOPS   calls kpmpi_work
 *   tune           calls each tuning and DualView hook once */
#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "tests/support/play.h"
#include "tests/support/tool.h"

enum { SLOTS = 64, ERRNO_MARK = 12345 };

static kp_kokkos_hooks tool;
static void *library;
static bool global_fences;
static _Atomic uint64_t slots[SLOTS];
static uint32_t device;
static char pending_ms[32];
static atomic_int fences;

void *play_tool_function(const char *name) { return library ? dlsym(library, name) : NULL; }

static void fence(uint32_t unused) {
  (void)unused;
  uint64_t id = 0;
  fences++;
  HOOK(tool, begin_fence, "Tool Requested Fence", device, &id);
  if (device) {
    play_sleep(pending_ms);
    pending_ms[0] = '\0';
  }
  HOOK(tool, end_fence, id);
}

#define BY_KIND(kind, prefix, ...)                                                                 \
  (!strcmp(kind, "for")      ? HOOK(tool, prefix##_parallel_for, __VA_ARGS__)                      \
   : !strcmp(kind, "reduce") ? HOOK(tool, prefix##_parallel_reduce, __VA_ARGS__)                   \
   : !strcmp(kind, "scan")   ? HOOK(tool, prefix##_parallel_scan, __VA_ARGS__)                     \
   : !strcmp(kind, "single") ? HOOK(tool, prefix##_single, __VA_ARGS__)                            \
                             : HOOK(tool, prefix##_fence, __VA_ARGS__))

static bool play_setup(step_words words) {
  if (play_is(words, "load") || play_is(words, "init")) {
    library = library ? library : load_tool(getenv("KOKKOS_TOOLS_LIBS"), &tool);
    errno = ERRNO_MARK;
    global_fences = play_is(words, "init") && start_tool(&tool, fence);
  } else if (play_is(words, "finalize")) {
    HOOK(tool, finalize_library, );
    if (library) {
      dlclose(library);
    }
  } else if (play_is(words, "help")) {
    HOOK(tool, print_help, "play");
  } else if (play_is(words, "args")) {
    int count = 0;
    while (words[count + 1][0]) {
      count++;
    }
    HOOK(tool, parse_args, count, (char **)words + 1);
  } else if (play_is(words, "meta")) {
    HOOK(tool, declare_metadata, words[1], words[2]);
  } else if (play_is(words, "backend")) {
    device = (uint32_t)play_number(words[1]) << 24;
  } else if (play_is(words, "fences")) {
    dprintf(STDOUT_FILENO, "fences %d global %d\n", fences, global_fences);
    errno = ERRNO_MARK;
  } else if (play_is(words, "work")) {
    ((void (*)(double, double))play_tool_function("kpmpi_work"))(strtod(words[1], NULL),
                                                                 strtod(words[2], NULL));
  } else if (play_is(words, "call")) {
    ((void (*)(void))play_tool_function(words[1]))();
  } else {
    return false;
  }
  return true;
}

static bool play_call(step_words words) {
  uint64_t id = 0;
  if (play_is(words, "push")) {
    HOOK(tool, push_profile_region, words[1]);
  } else if (play_is(words, "pop")) {
    HOOK(tool, pop_profile_region, );
  } else if (play_is(words, "mark")) {
    HOOK(tool, profile_event, words[1]);
  } else if (play_is(words, "begin")) {
    BY_KIND(words[1], begin, words[2], device, &id);
    slots[play_number(words[3]) % SLOTS] = id;
  } else if (play_is(words, "end")) {
    BY_KIND(words[1], end, slots[play_number(words[2]) % SLOTS]);
  } else if (play_is(words, "for") || play_is(words, "reduce") || play_is(words, "scan") ||
             play_is(words, "single") || play_is(words, "fence")) {
    BY_KIND(words[0], begin, words[1], device, &id);
    if (device) {
      snprintf(pending_ms, sizeof pending_ms, "%s", words[2]);
    } else {
      play_sleep(words[2]);
    }
    BY_KIND(words[0], end, id);
  } else if (play_is(words, "copy") || play_is(words, "begin-copy")) {
    HOOK(tool, begin_deep_copy, space_named(words[3]), words[4], NULL, space_named(words[1]),
         words[2], NULL, play_number(words[5]));
    if (play_is(words, "copy")) {
      play_sleep(words[6]);
      HOOK(tool, end_deep_copy, );
    }
  } else if (play_is(words, "end-copy")) {
    HOOK(tool, end_deep_copy, );
  } else {
    return false;
  }
  return true;
}

static void tune(void) {
  HOOK(tool, declare_input_type, "input", 1, NULL);
  HOOK(tool, declare_output_type, "output", 2, NULL);
  HOOK(tool, begin_context, 3);
  HOOK(tool, declare_optimization_goal, 3, (kp_kokkos_goal){4, 1});
  HOOK(tool, request_values, 3, 5, NULL, 6, NULL);
  HOOK(tool, end_context, 3, (kp_kokkos_value){.type_id = 7, .value.integer = 8});
  HOOK(tool, dual_view_modify, "dual", NULL, false);
  HOOK(tool, dual_view_sync, "dual", NULL, true);
}

static bool play_data(step_words words) {
  uint32_t section = (uint32_t)slots[play_number(words[1]) % SLOTS];
  const void *pointer = (const void *)(uintptr_t)play_number(words[3]);
  errno = ERRNO_MARK;
  if (play_is(words, "alloc")) {
    HOOK(tool, allocate_data, space_named(words[1]), words[2], pointer, play_number(words[4]));
  } else if (play_is(words, "free")) {
    HOOK(tool, deallocate_data, space_named(words[1]), words[2], pointer, play_number(words[4]));
  } else if (play_is(words, "section")) {
    HOOK(tool, create_profile_section, words[1], &section);
    slots[play_number(words[2]) % SLOTS] = section;
  } else if (play_is(words, "start")) {
    HOOK(tool, start_profile_section, section);
  } else if (play_is(words, "stop")) {
    HOOK(tool, stop_profile_section, section);
  } else if (play_is(words, "destroy")) {
    HOOK(tool, destroy_profile_section, section);
  } else if (play_is(words, "tune")) {
    tune();
  } else {
    return false;
  }
  return true;
}

bool play_hook(step_words words) {
  errno = ERRNO_MARK;
  bool played = play_setup(words) || play_call(words) || play_data(words);
  if (played && errno != ERRNO_MARK) {
    fprintf(stderr, "play: '%s' changed errno to %d\n", words[0], errno);
    _exit(98);
  }
  return played;
}
