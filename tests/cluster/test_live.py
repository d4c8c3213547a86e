"""Jobs on several hosts under Slurm, seen from the login node while they run."""

import json
import re
import shlex
from pathlib import Path

from cluster import player
from harness import KPREPORT, nodes, program, report
from live_jobs import await_stalls, check_hang, said, wait_until

SRUN = ["srun", "--quiet", "--mpi=pmix", "-N3", "-n4"]


def start(cluster, name, command, **options):
    """Leaves the job running, with its output in NAME.log and its runs in the folder NAME."""
    words = shlex.join(map(str, [*SRUN, f"--job-name={name}", *command]))
    script = f"({words}; touch {name}.ended) </dev/null >{name}.log 2>&1 &"
    cluster.run(["sh", "-c", script], tool=True, output=name, **options)


def test_the_four_hangs(cluster):
    faults = {"skip": "all", "cycle": "merged", "tag": "all", "endless-kernel": "merged"}
    try:
        for fault, kept in faults.items():
            start(cluster, fault, [program("hangs-openmpi"), fault], stall=2, files=kept)
        for fault in faults:
            await_stalls(4, fault)
            wait_until(lambda fault=fault: said(f"{fault}.log"))
            info = check_hang(fault, fault)
            assert ("deadlock" in info) == (fault != "endless-kernel")
        screen = cluster.run([KPREPORT, "watch", "--once", "--timeout=30", "tag"]).stdout
        assert "Rank 2 waits in MPI_Recv" in screen and "rank 2 is pid" in screen
        for fault in faults:
            assert sum(" in step" in line for line in said(f"{fault}.log")) <= 1
            assert not Path(f"{fault}.ended").exists()
    finally:
        for fault in faults:
            cluster.run(["scancel", f"--name={fault}"])
        wait_until(lambda: all(Path(f"{fault}.ended").exists() for fault in faults))


def test_all_hosts_answer_and_keep_their_metrics(cluster):
    steps = ["for first 10", "rank 3 create started", "await go"]
    options = {"files": "merged", "checkpoint": 0, "metrics": "prom"}
    start(cluster, "job", player("openmpi", *steps), **options)
    try:
        wait_until(Path("started").exists)
        answer = cluster.run([KPREPORT, "snapshot", "--timeout=30", "job"]).stdout
        (run,) = Path("job").iterdir()
        assert len(list(run.glob("*.kpt"))) == 3
        assert "4 of 4 ranks" in answer
        assert nodes(report("job"))["first"]["ranks"] == 4
        watch = [KPREPORT, "watch", "--once", "--format=ldms", "--timeout=0", "job"]
        messages = [json.loads(line) for line in cluster.run(watch).stdout.splitlines()]
        job_id = int(re.match(r"slurm-(\d+)", run.name)[1])
        assert {(m["job-id"], m["node-name"]) for m in messages} == {
            (job_id, host) for host in ("n1", "n2", "n3")
        }
        wait_until(lambda: len(list(Path("prom").glob("*.prom"))) == 3)
    finally:
        Path("go").touch()
        wait_until(Path("job.ended").exists)
    assert [path.name for path in run.iterdir()] == ["merged.kpt"]
    assert list(Path("prom").iterdir()) == []
