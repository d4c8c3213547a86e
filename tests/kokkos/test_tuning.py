"""TUNE under a real Kokkos that has tuning. tests/bench/tuning.py measures how well it does."""

from pathlib import Path

import pytest
from harness import environment, report, run

SETTINGS = {"OMP_NUM_THREADS": "1", "OMP_PROC_BIND": "false", "KOKKOS_TUNE_INTERNALS": "1"}


@pytest.fixture(scope="module")
def tuned(given):
    """A function that runs a workload, and returns its result."""
    path = given("kokkos_tuned")

    def result(*arguments, **options):
        done = run([path, *arguments], env=environment(SETTINGS, **options))
        if "built without tuning" in done.stderr:
            pytest.skip("needs a Kokkos with Kokkos_ENABLE_TUNING=ON")
        return float(done.stdout.split()[2])

    return result


@pytest.mark.parametrize("workload", ["teams", "tiles", "tile-sum"])
@pytest.mark.parametrize("tune", ["", "app.tuning"], ids=["off", "on"])
def test_each_element_is_still_visited_once(tuned, workload, tune):
    assert tuned(workload, 20, tune=tune) == 1


def test_a_declared_variable_settles_within_200_calls(tuned):
    value = tuned("planted", 200, 500, tune="app.tuning")
    rows = report()["tuning"]
    (chosen,) = (row["choice"] for row in rows if "chosen_ranks" in row)
    assert len(rows) == 33 and f" {chosen} " in Path("app.tuning").read_text()
    assert value == (0 if chosen == "default" else int(chosen.removeprefix("method=")))
    assert tuned("planted", 1, 500, tune="app.tuning") == value


def test_a_team_policy_is_timed_with_the_default_too(tuned):
    assert tuned("teams", 400, 64, tune="app.tuning") == 1
    rows = {row["choice"]: row for row in report()["tuning"]}
    assert rows["default"]["trials"] == 14 and len(rows) > 30
    (chosen,) = (row for row in rows.values() if "chosen_ranks" in row)
    assert chosen["chosen_time_s"] <= chosen["default_time_s"]


def test_a_stored_team_size_meets_the_default_of_kokkos(tuned):
    """Kokkos sees the hook in some of these calls, and not in others."""
    tuned("teams", 400, 64, tune="app.tuning")
    choice = next(row["choice"] for row in report()["tuning"] if row["choice"] != "default")
    heading, _, line = Path("app.tuning").read_text().splitlines()
    Path("app.tuning").write_text(f"{heading}\n{' '.join(line.split()[:3])} {choice} 1 2\n")
    assert tuned("teams", 76, 64, tune="app.tuning") == 1
    assert {row["choice"]: row["trials"] for row in report()["tuning"]} == {
        choice: 13,
        "default": 13,
    }
