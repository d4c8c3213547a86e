#include "libkpmpi/core/option_table.h"

#include <string.h>

#define AT(member) offsetof(kp_option_values, member)

const kp_setting kp_settings[] = {
    {"output", KP_SETTING_TEXT, AT(output), "FOLDER", "kpmpi-out", "Folder for runs."},
    {"run-id", KP_SETTING_TEXT, AT(run_id), "NAME", "",
     "Names the run, in place of the launcher's id."},
    {"summary", KP_SETTING_CHOICE, AT(summary), "top|sts|none", "top",
     "What rank 0 prints at the end; sts is space-time-stack's report, on stdout."},
    {"files", KP_SETTING_CHOICE, AT(files), "auto|all|merged", "auto",
     "Keep rank files beside the merged one; auto does up to 1,024 ranks."},
    {"reduce", KP_SETTING_CHOICE, AT(reduce), "off|on", "on", "Reduce over MPI at finalize."},
    {"reduce-timeout", KP_SETTING_NUMBER, AT(reduce_timeout), "SECONDS", "2",
     "How long ranks wait for each other in MPI_Finalize before they merge through files instead."},
    {"checkpoint", KP_SETTING_NUMBER, AT(checkpoint), "SECONDS", "300",
     "The longest time between snapshots of a running rank; early ones come sooner. 0 for none."},
    {"signals", KP_SETTING_CHOICE, AT(signals), "off|on", "on",
     "Save a snapshot on a fatal signal."},
    {"fence", KP_SETTING_CHOICE, AT(fence), "auto|always|never", "auto",
     "Fence around kernels; auto does for a sample of those with no device timer."},
    {"gpu", KP_SETTING_CHOICE, AT(gpu), "off|on|auto|exact", "auto",
     "Time CUDA work through CUPTI; on warns if it cannot, and exact never estimates."},
    {"mpi-calls", KP_SETTING_CHOICE, AT(mpi_calls), "off|on|auto", "auto",
     "Time MPI calls; auto does on tested MPIs and processors."},
    {"sites", KP_SETTING_CHOICE, AT(sites), "off|on", "on",
     "Record where each kernel, region and allocation was first seen."},
    {"sample", KP_SETTING_NUMBER, AT(sample), "RATE", "100",
     "Stack samples a second; 0 for none. Under seccomp, none unless this is set."},
    {"stall", KP_SETTING_NUMBER, AT(stall), "SECONDS", "120",
     "Save and say so after this long without progress; 0 for never."},
    {"metrics", KP_SETTING_TEXT, AT(metrics), "FOLDER", "",
     "Keep a file for each host there, in Prometheus's text format."},
    {"counters", KP_SETTING_TEXT, AT(counters), "EVENT,...", "",
     "Count these perf_event events for each node."},
    {"check", KP_SETTING_TEXT, AT(check), "REGEX[:f64|f32]", "",
     "Report the first kernel after which a matching View holds a NaN or an infinity."},
    {"dump", KP_SETTING_TEXT, AT(dump), "REGEX@KERNEL:N", "",
     "Write the matching Views as .npy files before and after that call of the kernel."},
    {"tune", KP_SETTING_TEXT, AT(tune), "FILE", "",
     "Answer Kokkos's tuning hooks, and keep the choices in this file."},
    {"timeline", KP_SETTING_CHOICE, AT(timeline), "off|on", "off",
     "Also record every event with its time."},
    {"timeline-limit", KP_SETTING_NUMBER, AT(timeline_limit), "MIB", "1024",
     "Stop a rank's timeline when its file is this large."},
    {"filter", KP_SETTING_TEXT, AT(filter), "REGEX", "",
     "Record only labels that match, and all beneath them."},
    {"log", KP_SETTING_CHOICE, AT(log), "off|on", "off",
     "Print each event to stderr; implies --fence=always."},
    {"nvtx", KP_SETTING_CHOICE, AT(nvtx), "off|on", "off",
     "Mirror regions and kernels as NVTX ranges."},
    {"chain", KP_SETTING_TEXT, AT(chain), "LIB;LIB", "",
     "Other Kokkos tools that get every hook too."},
    {"meta", KP_SETTING_PAIRS, AT(meta), "KEY=VALUE,...", "", "Stored with the run."},
    {"threshold", KP_SETTING_NUMBER, AT(threshold), "PCT", "0.1",
     "What --summary=sts leaves out; a bare number among the arguments sets it too."},
};

const int kp_setting_count = sizeof kp_settings / sizeof *kp_settings;
_Static_assert(sizeof kp_settings <= KP_MAX_SETTINGS * sizeof *kp_settings, "too many options");

const char *kp_setting_variable(const kp_setting *entry, char name[KP_SETTING_NAME_SIZE]) {
  char *end = stpcpy(name, "KPMPI_");
  for (const char *c = entry->name; *c; c++) {
    *end++ = (char)(*c == '-' ? '_' : *c - 'a' + 'A');
  }
  *end = '\0';
  return name;
}
