"""The main job, with default settings, under each launcher and MPI that work together."""

import re
import shutil
from pathlib import Path

import pytest
from cluster import MPIS, PAIRS, launcher, player
from harness import BUILD, KPREPORT, nodes, program, report
from mpi_jobs import files, rank_files, the_run

RUN_IDS = {
    "openmpi": "ompi-",
    "openmpi-5": "prterun-",
    "intel": "intel-",
}


def start(cluster, how, command, **options):
    run = cluster.batch if how == "sbatch" else cluster.run
    return run([KPREPORT, "run", "--", *command], **options)


def assert_only_the_summary(stderr):
    # Open MPI's mpirun loses a race with its own ssh now and then.
    lines = [line for line in stderr.splitlines() if "Warning: setpgid" not in line]
    assert re.match(r"kpmpi summary of .*: 6 ranks", lines[0]), stderr
    assert all(line.startswith("  ") for line in lines[1:]), stderr


def assert_reduced_over_mpi(done):
    """The programs finalize MPI first, and only the summary of a reduction comes that early."""
    assert not re.search(r" after$", done.stderr, re.MULTILINE)
    assert re.search(r" k$", done.stderr, re.MULTILINE)
    assert files() == ["merged.kpt", *rank_files(*range(6))]
    merged = report(the_run() / "merged.kpt")
    assert merged["run"]["complete"]
    assert {rank["host"] for rank in merged["ranks"]} == {"n1", "n2", "n3"}
    assert nodes(merged)["after"]["ranks"] == 6
    return merged


STEPS = ["mpi-init", "init", "for k", "allreduce", "mpi-finalize", "for after 5", "finalize"]


@pytest.mark.parametrize(("how", "mpi"), PAIRS)
def test_the_job_is_reduced_and_says_nothing_else(cluster, how, mpi):
    command = [*launcher(how, mpi), *player(mpi, *STEPS)]
    done = start(cluster, how, command, reduce_timeout=30, meta="note=a 'b' $c")
    assert done.stdout == "sum 15\n"
    assert_only_the_summary(done.stderr)
    merged = assert_reduced_over_mpi(done)
    assert nodes(merged)["MPI_Allreduce"]["ranks"] == 6
    assert report(the_run() / "rank5.kpt")["run"]["metadata"]["note"] == "a 'b' $c"
    expected = "slurm-" if how.startswith("pmi") else RUN_IDS.get(mpi, "hydra-")
    assert the_run().name.startswith(expected)
    assert cluster.run(["ssh", "n2", "ls /dev/shm"]).stdout.count("kpmpi") == 0


def test_the_tpetra_solve_under_srun(cluster):
    done = start(cluster, "pmix", [*launcher("pmix", "openmpi"), program("tpetra_cg"), "12"])
    assert_only_the_summary(done.stderr)
    merged = report(the_run() / "merged.kpt")
    assert merged["run"]["complete"]
    reductions = [node for path, node in nodes(merged).items() if path.endswith("MPI_Allreduce")]
    assert max(node["ranks"] for node in reductions) == 6


@pytest.mark.parametrize("flags", [["-x", "HOME"], ["--mca", "mca_base_env_list", "HOME"]])
def test_the_users_own_way_of_passing_variables_still_works(cluster, flags):
    command = [*launcher("hosts", "openmpi"), *flags, *player("openmpi", *STEPS)]
    assert_reduced_over_mpi(start(cluster, "hosts", command, reduce_timeout=30))


def test_a_library_whose_path_needs_quoting_reaches_all_hosts(cluster):
    shutil.copytree(BUILD / "lib", "my tools/lib", symlinks=True)
    Path("my tools/bin").mkdir()
    kpreport = Path(shutil.copy(KPREPORT, "my tools/bin")).absolute()
    command = [kpreport, "run", "--", *launcher("hosts", "openmpi"), *player("openmpi", *STEPS)]
    assert_reduced_over_mpi(cluster.run(command, reduce_timeout=30))


@pytest.mark.parametrize("mpi", MPIS)
def test_an_output_folder_that_is_not_shared(cluster, mpi):
    output = f"/run/scratch/{mpi}"
    command = [*launcher("hosts", mpi), *player(mpi, "for k")]
    done = start(cluster, "hosts", command, output=output, reduce_timeout=30)
    summary, warning = done.stderr.split("kpreport: warning: ")
    assert_only_the_summary(summary)
    assert "hosts that do not share" in warning
    for node in ("n1", "n2", "n3"):
        cluster.run(["ssh", node, f"cp -r {output} {cluster.here()}/{node}"])
    assert report("n1")["run"]["ranks_present"] == 6
    assert nodes(report("--ranks", "0-5", "n1", "n2", "n3"))["k"]["ranks"] == 6
