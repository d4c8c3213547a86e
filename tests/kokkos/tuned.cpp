/* Kernels for a tuner. Usage: kokkos_tuned WORKLOAD CALLS [SIZE]
 *
 * It prints the median seconds of the last 50 calls, the seconds of all calls, and a result:
 *   planted     a declared variable of 32 values, of which 21 does least work; the last value
 *   teams       a matrix-vector product with a TeamPolicy; how often a call wrote an element
 *   short-rows  the same with SIZE rows of 27 elements, as in a sparse matrix
 *   tiles       a stencil with an MDRangePolicy; likewise
 *   tile-sum    a reduction with an MDRangePolicy; how often a call counted an element */
#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdio>
#include <map>
#include <numeric>
#include <string>
#include <vector>

namespace {

namespace Tuning = Kokkos::Tools::Experimental;
using Cube = Kokkos::View<double ***>;
using Box = Kokkos::MDRangePolicy<Kokkos::Rank<3>>;

template <class Call> void time_calls(int calls, const Call &call) {
  std::vector<double> seconds;
  for (int i = 0; i < calls; i++) {
    Kokkos::Timer timer;
    call();
    Kokkos::fence();
    seconds.push_back(timer.seconds());
  }
  double total = std::accumulate(seconds.begin(), seconds.end(), 0.0);
  int last = std::min(calls, 50);
  std::sort(seconds.end() - last, seconds.end());
  std::printf("%.9f %.9f ", *(seconds.end() - (last + 1) / 2), total);
}

template <class View> double largest(const View &view) {
  auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
  return *std::max_element(host.data(), host.data() + host.span());
}

size_t declare_choice(std::vector<int64_t> &values) {
  Tuning::VariableInfo info{};
  info.type = Tuning::ValueType::kokkos_value_int64;
  info.category = Tuning::StatisticalCategory::kokkos_value_categorical;
  info.valueQuantity = Tuning::CandidateValueType::kokkos_value_set;
  info.candidates = Tuning::make_candidate_set(values.size(), values.data());
  return Tuning::declare_output_type("method", info);
}

/* The other values do 10% to 103% more work, in no order that a search could follow. */
double planted(int calls, int size) {
  std::vector<int64_t> values(32);
  std::iota(values.begin(), values.end(), 0);
  size_t variable = declare_choice(values);
  int64_t method = 0;
  time_calls(calls, [&] {
    size_t context = Tuning::get_new_context_id();
    Tuning::begin_context(context);
    Tuning::VariableValue value = Tuning::make_variable_value(variable, int64_t{0});
    Tuning::request_output_values(context, 1, &value);
    method = value.value.int_value;
    int64_t percent = method == 21 ? 100 : 110 + 3 * (method * 13 % 32);
    double sum = 0;
    Kokkos::parallel_reduce(
        "work", size * percent, KOKKOS_LAMBDA(int i, double &part) { part += 1.0 / (i + 1); }, sum);
    Tuning::end_context(context);
  });
  return static_cast<double>(method);
}

double product(int calls, int rows, int columns) {
  using Policy = Kokkos::TeamPolicy<>;
  Kokkos::View<double **, Kokkos::LayoutRight> matrix("matrix", rows, columns);
  Kokkos::View<double *> x("x", columns);
  Kokkos::View<double *> y("y", rows);
  time_calls(calls, [&] {
    Kokkos::parallel_for(
        "product", Policy(rows, Kokkos::AUTO), KOKKOS_LAMBDA(const Policy::member_type &team) {
          int row = team.league_rank();
          double sum = 0;
          Kokkos::parallel_reduce(
              Kokkos::TeamThreadRange(team, columns),
              [&](int column, double &part) { part += matrix(row, column) * x(column); }, sum);
          Kokkos::single(Kokkos::PerTeam(team), [&] { y(row) += sum + 1; });
        });
  });
  return largest(y) / calls;
}

double teams(int calls, int size) { return product(calls, size, size); }

double short_rows(int calls, int size) { return product(calls, size, 27); }

double tiles(int calls, int size) {
  Cube u("u", size + 2, size + 2, size + 2);
  Cube v("v", size + 2, size + 2, size + 2);
  time_calls(calls, [&] {
    Kokkos::parallel_for(
        "stencil", Box({1, 1, 1}, {size + 1, size + 1, size + 1}),
        KOKKOS_LAMBDA(int i, int j, int k) {
          v(i, j, k) += 1 + u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) +
                        u(i, j, k - 1) + u(i, j, k + 1);
        });
  });
  return largest(v) / calls;
}

double tile_sum(int calls, int size) {
  double total = 0;
  time_calls(calls, [&] {
    double count = 0;
    Kokkos::parallel_reduce(
        "count", Box({0, 0, 0}, {size, size, size}),
        KOKKOS_LAMBDA(int, int, int, double &part) { part += 1; }, count);
    total += count;
  });
  return total / size / size / size / calls;
}

} // namespace

int main(int argc, char **argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
#ifndef KOKKOS_ENABLE_TUNING
  std::fprintf(stderr, "this Kokkos was built without tuning\n");
#endif
  const std::map<std::string, double (*)(int, int)> workloads = {{"planted", planted},
                                                                 {"teams", teams},
                                                                 {"short-rows", short_rows},
                                                                 {"tiles", tiles},
                                                                 {"tile-sum", tile_sum}};
  if (argc < 3 || workloads.count(argv[1]) == 0) {
    std::fprintf(stderr, "usage: kokkos_tuned WORKLOAD CALLS [SIZE]\n");
    return 2;
  }
  auto workload = workloads.at(argv[1]);
  std::printf("%g\n", workload(std::stoi(argv[2]), argc > 3 ? std::stoi(argv[3]) : 16));
}
