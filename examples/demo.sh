#!/usr/bin/env bash
# Installs what is missing, builds kpmpi and the Tpetra solver, profiles a solve on four ranks, and
# prints the reports.
# Usage: examples/demo.sh [SIDE]   for SIDE cubed unknowns. BUILD names the build folder.
set -euo pipefail
# shellcheck source=examples/build.sh
source "$(dirname "$0")/build.sh"
ranks=4

install_packages demo
build_examples

# Open MPI's settings for one machine, perhaps a small one, perhaps a container that runs as root.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_vader_single_copy_mechanism=none
[ "$(nproc)" -ge $ranks ] || export OMPI_MCA_mpi_yield_when_idle=1
# Debian's Trilinos is built with Open MPI, whichever MPI owns the name mpirun.
mpirun=mpirun
! command -v mpirun.openmpi >/dev/null || mpirun=mpirun.openmpi

show kpreport run -- $mpirun -np $ranks tpetra_cg "$@"
show kpreport top-down --threshold 1
show kpreport kernels --threshold 1
show kpreport ranks
show kpreport memory
show kpreport advise
printf '\nThe run is in %s/kpmpi-out. See what else there is with: %s/bin/kpreport --help\n' \
  "$build" "$build"
