#include "analysis/shares.h"

#include "analysis/figures.h"
#include "formats/base/units.h"
#include "formats/model/cost.h"
#include "formats/model/derive.h"
#include "formats/model/estimates.h"

static double or_zero(double value) { return isnan(value) ? 0 : value; }

static void set_remainder(kp_shares *shares, bool mpi_known) {
  if (!mpi_known) {
    shares->mpi = NAN;
  }
  double rest = shares->wall - shares->kernels - or_zero(shares->mpi) - or_zero(shares->fences);
  shares->other = rest < 0 ? 0 : rest;
}

void kp_shares_add(kp_shares *shares, const kp_profile *profile, uint32_t row, kp_mpi_timing mpi) {
  shares->wall += kp_get_figure(profile, KP_RANK_WALL, row);
  shares->kernels += kp_get_figure(profile, KP_RANK_KERNEL, row);
  shares->mpi += kp_get_figure(profile, KP_RANK_MPI, row);
  shares->fences += kp_get_figure(profile, KP_RANK_FENCE, row);
  shares->gpu += kp_get_figure(profile, KP_RANK_GPU, row);
  set_remainder(shares, mpi == KP_MPI_TIMED ||
                            (mpi == KP_MPI_NOT_TIMED && kp_get(profile, KP_RANK_MPI, row)));
}

bool kp_shares_of_tree(kp_shares *shares, const kp_profile *profile) {
  kp_time_split split;
  if (!kp_split_time(profile, &split)) {
    return false;
  }
  *shares = (kp_shares){.wall = kp_wall_ns(profile) * profile->head.ranks,
                        .kernels = kp_stat_mean(&split.kernels, 1),
                        .mpi = kp_stat_mean(&split.mpi, 1),
                        .fences = kp_stat_mean(&split.fences, 1),
                        .gpu = (double)kp_gpu_stat(profile, KP_NODE_GPU, KP_ROOT).sum,
                        .gpu_error = (double)kp_gpu_error(profile, KP_NODE_GPU, KP_ROOT).sum};
  set_remainder(shares, kp_mpi_timing_of(profile) == KP_MPI_TIMED);
  return true;
}

kp_line kp_shares_line(const kp_shares *shares) {
  kp_line line = {""};
  double scale = 100 / shares->wall;
  if (!isfinite(scale * shares->kernels)) {
    return line;
  }
  kp_line_add(&line, "%s in kernels", kp_percent(shares->kernels * scale).text);
  if (!isnan(shares->mpi)) {
    kp_line_add(&line, ", %s in MPI", kp_percent(shares->mpi * scale).text);
  }
  if (shares->fences * scale >= 0.05) {
    kp_line_add(&line, ", %s in fences", kp_percent(shares->fences * scale).text);
  }
  kp_line_add(&line, ", %s elsewhere", kp_percent(shares->other * scale).text);
  if (shares->gpu > 0) {
    kp_line_add(&line, "; GPU time is %s of wall time", kp_percent(shares->gpu * scale).text);
  }
  if (shares->gpu - shares->gpu_error > shares->wall) {
    kp_line_add(&line, ", since its work overlaps");
  } else if (shares->gpu_error > 0.1 * shares->gpu) {
    kp_line_add(&line, " (%s of that)", kp_error_share(shares->gpu_error, shares->gpu).text);
  }
  return line;
}

double kp_overhead_to_note(const kp_profile *profile, double tool_ns, double time_ns) {
  double share = time_ns > 0 ? fmin(tool_ns / time_ns, 1) : 0;
  bool matters_to_run = tool_ns >= 0.01 * kp_wall_ns(profile) * profile->head.ranks;
  return share > (matters_to_run ? KP_TOOL_SHARE_TO_NOTE : 0.5) ? share : 0;
}
