#!/usr/bin/env bash
# Installs what is missing, builds kpmpi and the Tpetra solver, starts a three-node Slurm on this
# machine, submits job.sbatch to it, and prints the job's output and the reports. It needs root.
# Usage: examples/cluster.sh [SIDE]   for SIDE cubed unknowns. BUILD names the build folder.
set -euo pipefail
# shellcheck source=examples/build.sh
source "$(dirname "$0")/build.sh"

if [ "$(id -u)" != 0 ]; then
  echo "The cluster's nodes are network namespaces, so run this as root." >&2
  exit 2
fi
install_packages cluster
build_examples

# The nodes talk over TCP, and their six ranks share this machine's cores.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_mpi_yield_when_idle=1
show "$root/ci/cluster.sh" sbatch --wait --output=job.log "$root/examples/job.sbatch" "$@"
show cat job.log
show kpreport ranks
show kpreport imbalance
show kpreport advise
