// A time loop with every fault that `kpreport advise` knows, and a switch that mends each.
//
//   mpirun -np 2 faults [--only FAULT] [--mend FAULT|all]... [--steps N]
//
// Sleeps stand for its physics, its bus and its disk, so that it shows the same on a laptop as on
// a cluster. Its allocations, launches and messages are real.
#include <Kokkos_Core.hpp>
#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <future>
#include <set>
#include <string>
#include <thread>

#include "../arguments.hpp"

using Cells = Kokkos::View<double *, Kokkos::HostSpace>;
using Range = Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>;
using Kokkos::Profiling::popRegion;
using Kokkos::Profiling::pushRegion;

constexpr int patches = 10000;
constexpr int patch_cells = 32;

struct Job {
  std::set<std::string> faults = {
      "allocation-churn", "imbalance",  "moving-imbalance", "outside-kernels", "tiny-kernels",
      "repeated-copy",    "fence-wait", "unnamed-kernel",   "never-freed",     "bad-binding"};
  int steps = 20;
  int rank = 0;
  int ranks = 1;

  bool has(const char *fault) const { return faults.count(fault) > 0; }
};

void take_ms(int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

void compute_ms(int milliseconds) {
  const std::clock_t end = std::clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
  while (std::clock() < end) {
  }
}

void agree_on_time_step() {
  double step = 1;
  MPI_Allreduce(MPI_IN_PLACE, &step, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
}

// bad-binding: what a job script does that hands every rank the same core.
void pin_all_ranks_to_one_core() {
  int core = sched_getcpu();
  MPI_Bcast(&core, 1, MPI_INT, 0, MPI_COMM_WORLD);
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(core, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

// unnamed-kernel. Ranks that share a core only notice it when they compute.
void advance(const Job &job) {
  const auto take = job.has("bad-binding") ? compute_ms : take_ms;
  const auto kernel = [=](int) { take(10); };
  if (job.has("unnamed-kernel")) {
    Kokkos::parallel_for(Range(0, 1), kernel);
  } else {
    Kokkos::parallel_for("advance", Range(0, 1), kernel);
  }
}

// imbalance: all particles have gathered on the last rank.
void forces(const Job &job) {
  const int share = !job.has("imbalance") ? 1 : job.rank == job.ranks - 1 ? job.ranks : 0;
  Kokkos::parallel_for("forces", Range(0, 1), [=](int) { take_ms(10 * share); });
  agree_on_time_step();
}

// moving-imbalance: a front moves on by one rank each step.
void refine(const Job &job, int step) {
  const int share = !job.has("moving-imbalance") ? 1 : job.rank == step % job.ranks ? job.ranks : 0;
  Kokkos::parallel_for("refine", Range(0, 1), [=](int) { take_ms(10 * share); });
  agree_on_time_step();
}

// allocation-churn: a work array for each patch, where one would do.
void smooth(const Job &job, const Cells &cells, const Cells &shared_work) {
  const auto smooth_patch = [cells](int patch, const Cells &work) {
    double *const first = cells.data() + patch * patch_cells;
    std::reverse_copy(first, first + patch_cells, work.data());
    std::copy_n(work.data(), patch_cells, first);
  };
  if (!job.has("allocation-churn")) {
    Kokkos::parallel_for("smooth", Range(0, 1), [=](int) {
      for (int patch = 0; patch < patches; patch++) {
        smooth_patch(patch, shared_work);
      }
    });
    return;
  }
  pushRegion("smooth");
  for (int patch = 0; patch < patches; patch++) {
    const Cells work("patch work", shared_work.size());
    smooth_patch(patch, work);
  }
  popRegion();
}

// tiny-kernels: a launch for each cell.
void relax(const Job &job, const Cells &cells) {
  double *const values = cells.data();
  const int count = patches * patch_cells;
  const int width = job.has("tiny-kernels") ? 1 : count;
  pushRegion("relax");
  for (int first = 0; first < count; first += width) {
    Kokkos::parallel_for("relax cells", Range(first, first + width),
                         [=](int i) { values[i] = 0.5 * values[i] + 1; });
  }
  popRegion();
}

// repeated-copy: a table that never changes. It is announced as Kokkos::deep_copy announces a copy
// to a GPU, since a Kokkos without one has no second space.
void upload_table(const Job &job, const Cells &table, int step) {
  if (step == 0 || job.has("repeated-copy")) {
    Kokkos::Tools::beginDeepCopy(Kokkos::Tools::make_space_handle("Device"), "table", table.data(),
                                 Kokkos::Tools::make_space_handle("Host"), "table mirror",
                                 table.data(), table.size() * sizeof(double));
    take_ms(10);
    Kokkos::Tools::endDeepCopy();
  }
}

// outside-kernels: a loop that nobody has made parallel.
void statistics(const Job &job) {
  pushRegion("statistics");
  if (job.has("outside-kernels")) {
    take_ms(20);
  } else {
    Kokkos::parallel_for("histogram", Range(0, 1), [](int) { take_ms(2); });
  }
  popRegion();
}

// Announced as Kokkos::fence is from version 3.5 on.
void fence_output(std::future<void> &output) {
  uint64_t handle = 0;
  Kokkos::Tools::beginFence("wait for output", 0, &handle);
  if (output.valid()) {
    output.get();
  }
  Kokkos::Tools::endFence(handle);
}

// fence-wait: waiting for background work at once, and not when its buffer is needed again.
void write_output(const Job &job, std::future<void> &output) {
  if (!job.has("fence-wait")) {
    fence_output(output);
  }
  output = std::async(std::launch::async, take_ms, 10);
  if (job.has("fence-wait")) {
    fence_output(output);
  }
}

void simulate(const Job &job) {
  const Cells cells("cells", patches * patch_cells);
  const Cells work("patch work", 4096);
  void *const history = Kokkos::kokkos_malloc<Kokkos::HostSpace>("history", 4 << 20);
  std::future<void> output;
  for (int step = 0; step < job.steps; step++) {
    pushRegion("step");
    upload_table(job, cells, step);
    advance(job);
    forces(job);
    refine(job, step);
    smooth(job, cells, work);
    relax(job, cells);
    statistics(job);
    write_output(job, output);
    popRegion();
  }
  fence_output(output);
  if (!job.has("never-freed")) {
    Kokkos::kokkos_free<Kokkos::HostSpace>(history);
  }
}

bool read_arguments(Job &job, int argc, char **argv) {
  const Job all;
  for (int i = 1; i < argc; i++) {
    const std::string option = argv[i];
    if (option.rfind("--kokkos-", 0) == 0) {
      continue;
    }
    if (++i == argc) {
      return false;
    }
    if (option == "--steps") {
      job.steps = count_argument(argc, argv, i, 0, 1 << 20);
    } else if (option == "--mend" && std::string(argv[i]) == "all") {
      job.faults.clear();
    } else if (option == "--mend" && all.has(argv[i])) {
      job.faults.erase(argv[i]);
    } else if (option == "--only" && all.has(argv[i])) {
      job.faults = {argv[i]};
    } else {
      return false;
    }
  }
  return job.steps > 0;
}

int main(int argc, char **argv) {
  Job job;
  if (!read_arguments(job, argc, argv)) {
    std::fputs("usage: faults [--only FAULT] [--mend FAULT|all]... [--steps N]\nfaults:", stderr);
    for (const std::string &fault : Job().faults) {
      std::fprintf(stderr, " %s", fault.c_str());
    }
    std::fputs("\n", stderr);
    return 2;
  }
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
  if (job.has("bad-binding")) {
    pin_all_ranks_to_one_core();
  }
  MPI_Barrier(MPI_COMM_WORLD);
  Kokkos::initialize(argc, argv);
  simulate(job);
  Kokkos::finalize();
  MPI_Finalize();
  return 0;
}
