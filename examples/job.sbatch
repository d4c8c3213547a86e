#!/bin/bash
#SBATCH --job-name=solve
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=2
#SBATCH --time=10

# Use the same --mpi as without kpmpi: pmix for Open MPI, pmi2 for MPICH.
kpreport run -- srun --mpi=pmix tpetra_cg "$@"
