"""The application's MPI calls as nodes: which, with how many bytes, and however it is linked."""

import pytest
from harness import nodes, play, program, report, warnings
from mpi_jobs import both, files, launch, library, player, preloading

# Calls, and bytes on rank 0 and rank 1, worked out from every_call.c.
EXPECTED = {
    "p2p": {
        "Irecv": (1, 40, 40),
        "Isend": (1, 20, 20),
        "Sendrecv": (1, 28, 28),
        "Issend": (1, 16, 16),
        "Mrecv": (1, 16, 16),
        **dict.fromkeys(["Send", "Waitall", "Probe", "Mprobe", "Wait", "Test"], (1, 0, 0)),
        "Iprobe": (1, 0, 0),
    },
    "collectives": {
        "Barrier": (1, 0, 0),
        "Bcast": (1, 24, 24),
        "Allreduce": (1, 16, 16),
        "Iallreduce": (1, 20, 20),
        "Wait": (1, 0, 0),
        "Reduce": (1, 24, 24),
        "Reduce_scatter": (1, 20, 20),
        "Reduce_scatter_block": (1, 24, 24),
        "Gather": (1, 8, 8),
        "Gatherv": (1, 8, 12),
        "Scatter": (1, 16, 16),
        "Scatterv": (1, 8, 12),
        "Allgather": (1, 12, 12),
        "Allgatherv": (1, 8, 12),
        "Alltoall": (1, 16, 16),
        "Alltoallv": (1, 12, 20),
        "Alltoallw": (1, 12, 20),
        "Scan": (1, 28, 28),
    },
    "communicators": {
        **dict.fromkeys(["Comm_split", "Intercomm_create", "Cart_create"], (1, 0, 0)),
        "Gather": (1, 0, 8),
        "Alltoall": (1, 12, 12),
        "Neighbor_alltoall": (1, 16, 16),
        "Comm_free": (3, 0, 0),
    },
    "one-sided": {
        **dict.fromkeys(["Win_allocate", "Win_lock", "Win_unlock", "Win_free"], (1, 0, 0)),
        "Win_fence": (2, 0, 0),
        "Put": (1, 24, 24),
        "Get": (1, 16, 16),
    },
    "files": {
        **dict.fromkeys(["File_open", "File_set_atomicity", "File_sync", "File_close"], (1, 0, 0)),
        "File_write_at_all": (1, 32, 32),
        "File_read_at": (1, 12, 12),
    },
    "failures": {"Send": (2, 0, 0), "Bcast": (1, 0, 0)},
    "[other threads]": {"Iprobe": (2000, 0, 0)},
}


def calls(rank):
    return {
        path: (node["calls"]["max"], node["bytes"]["max"])
        for path, node in nodes(report("--ranks", str(rank))).items()
        if node["kind"] == "mpi"
    }


def work(region="work"):
    return {f"{region}/MPI_Barrier": (3, 0), f"{region}/MPI_Bcast": (1, 8)}


@both
def test_calls_of_every_class(mpi):
    commands = [[program(f"mpi-every_call-{mpi}")]] * 2
    plain = sorted(launch(mpi, *commands, tool=False).stdout.splitlines())
    assert sorted(launch(mpi, *commands).stdout.splitlines()) == plain
    assert [line.split(",")[0] for line in plain] == ["rank 0: 3 errors", "rank 1: 3 errors"]
    for rank in (0, 1):
        expected = {
            f"{region}/MPI_{name}": (figures[0], figures[1 + rank])
            for region, named in EXPECTED.items()
            for name, figures in named.items()
        }
        assert calls(rank) == {**expected, "MPI_Iprobe": (1000, 0)}


@both
def test_waiting_is_time_in_mpi(mpi):
    play("meta a b", "barrier", "push wait", "rank 1 for k 300", "barrier", "pop", mpi=mpi, ranks=2)
    parsed = report()
    waiting = nodes(parsed)["wait/MPI_Barrier"]["time_s"]
    assert waiting["max_rank"] == 0
    assert 0.15 < waiting["max"] <= parsed["ranks"][0]["mpi_s"]


@pytest.mark.parametrize("builds", [("pie", "fixed"), ("relro", "noplt", "shared")])
@both
def test_every_way_of_linking_and_a_library_opened_later(mpi, builds):
    launch(mpi, *([program(f"mpi-{name}-{mpi}"), library(f"plugin-{mpi}")] for name in builds))
    for rank in range(len(builds)):
        assert calls(rank) == {**work(), **work("plugin")}, builds[rank]
    assert report()["warnings"] == []


@both
def test_fortran(mpi):
    launch(mpi, *[[program(f"mpi-fortran-{mpi}")]] * 2)
    assert calls(1) == work()
    assert "merged.kpt" in files()


@both
def test_another_tool_sees_every_call_once(mpi):
    done = launch(
        mpi,
        [*preloading(f"tool-{mpi}"), program(f"mpi-fixed-{mpi}")],
        [program(f"mpi-tool-linked-{mpi}")],
        [program(f"mpi-tool-inside-{mpi}")],
    )
    assert done.stdout == "saw 3 barriers and 1 broadcasts\n" * 3
    assert [calls(rank) for rank in range(3)] == [work()] * 3
    assert "merged.kpt" in files()


@both
def test_mpi_that_is_loaded_locally_after_the_start(mpi):
    interpreter = program("mpi-interpreter")
    program(f"mpi-pie-{mpi}")
    plugins = [library(f"{name}-{mpi}") for name in ("plugin", "tooled-plugin")]
    commands = [[interpreter, plugin] for plugin in plugins]
    # Open MPI makes itself global as it starts, and the loader then passes the other tool by.
    expected = "saw 3 barriers and 1 broadcasts\n" if mpi == "mpich" else ""
    assert launch(mpi, *commands, tool=False).stdout == expected
    assert launch(mpi, *commands).stdout == expected
    assert [calls(rank) for rank in range(2)] == [work()] * 2
    assert "merged.kpt" in files()


@both
def test_the_first_call_of_an_mpi_that_is_loaded_after_the_start(mpi):
    program(f"mpi-pie-{mpi}")
    launch(mpi, *[[program("mpi-interpreter"), "at-once", library(f"plugin-{mpi}")]] * 2)
    assert calls(0) == {"MPI_Barrier": (3, 0), "MPI_Bcast": (1, 8), **work()}


def test_calls_through_pointers_from_dlsym():
    program("mpi-pie-mpich")
    commands = [
        [program("mpi-by-name"), name] for name in ("libmpich.so.12", library("tool-mpich"))
    ]
    assert launch("mpich", *commands).stdout == "saw 3 barriers and 1 broadcasts\n"
    assert [calls(rank) for rank in range(2)] == [work()] * 2
    assert report()["warnings"] == [] and "merged.kpt" in files()


def test_calls_that_are_not_timed_are_not_zero():
    play("meta a b", "barrier", mpi="mpich", mpi_calls="off")
    parsed = report()
    assert (parsed["nodes"], parsed["ranks"][0]["mpi_s"], parsed["warnings"]) == ([], None, [])


@pytest.mark.parametrize("option", ["auto", "on"])
def test_an_untested_relative_is_timed_only_when_asked(option):
    version = "ODD_MPI=MPI VERSION    : CRAY MPICH version 8.1"
    command = [*preloading("odd", version), *player("mpich", "meta a b", "barrier")]
    launch("mpich", command, command, mpi_calls=option)
    parsed = report()
    assert "merged.kpt" in files()
    assert ("MPI_Barrier" in nodes(parsed)) == (option == "on")
    assert ("mpi-not-timed" in warnings(parsed)) == (option == "auto")
