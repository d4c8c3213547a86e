"""Budgets on factors of the efficiency that are known only between bounds."""

import pytest
from harness import kpreport
from pytest import approx
from series import COUNTS_ONLY, verdict, write_rules
from unsplit import write_run

# With 200 ms unsplit, the ideal time is between 750 and 950 ms, of which a rank works for 600 ms.
BOUNDS = {"transfer": (0.75, 0.95), "serialisation": (600 / 950, 0.8)}


def budget_on(factor, budget):
    return write_rules(rules=[*COUNTS_ONLY, {"metric": f"efficiency.{factor}", "budget": budget}])


@pytest.mark.parametrize("factor", BOUNDS)
def test_only_a_budget_outside_the_bounds_is_settled(factor):
    runs = write_run("base", 0), write_run("new", 200)
    least, most = BOUNDS[factor]
    assert verdict(*runs, budget_on(factor, least - 0.01))["changes"] == []
    for budget, status in [
        (least + 0.01, "noisy"),
        (most - 0.01, "noisy"),
        (most + 0.01, "regressed"),
    ]:
        result = verdict(*runs, budget_on(factor, budget))
        (change,) = result["changes"]
        assert (change["status"], result["settled"]) == (status, status == "regressed")
        assert (change["new_at_least"], change["new_at_most"]) == approx((least, most))
        assert change["new"] is None and "runs_needed" not in change


def test_the_report_gives_the_bounds():
    runs = write_run("base", 0), write_run("new", 200)
    text = kpreport("compare", *runs, budget_on("transfer", 0.8), "--strict", status=3).stdout
    assert "between 75.0% and 95.0%, so perhaps under its budget of 80.0%" in text


@pytest.mark.parametrize("form", ["text", "markdown", "junit"])
def test_noise_is_not_given_as_the_reason_for_a_budget_between_the_bounds(form):
    runs = write_run("base", 0), write_run("new", 200)
    budgets = {"efficiency.transfer": 0.8, "efficiency.load_balance": 0.9}
    rules = [{"metric": metric, "budget": budget} for metric, budget in budgets.items()]
    options = write_rules(rules=[*COUNTS_ONLY, *rules]), f"--format={form}"
    text = kpreport("compare", *runs, *options, status=1).stdout.lower()
    assert "1 regression, 1 figure unsettled" in text
    assert text.count("unsettled") == 2 and "nois" not in text


def test_a_factor_without_unsplit_time_is_judged_by_its_value():
    runs = write_run("base", 200), write_run("new", 0)
    (change,) = verdict(*runs, budget_on("transfer", 0.76))["changes"]
    assert (change["status"], change["base"], change["new"]) == ("regressed", None, 0.75)
    assert "new_at_least" not in change


def test_bench_does_not_go_on_for_a_budget_between_the_bounds():
    for number in range(6):
        write_run(f"run{number}", 200)
    take_next = 'mkdir -p "$KPMPI_OUTPUT" && mv "$(ls -d run? | head -1)" "$KPMPI_OUTPUT"'
    sides = ["--base", take_next, "--new", take_next]
    text = kpreport("bench", *sides, budget_on("transfer", 0.8)).stdout
    assert text.startswith("UNSETTLED") and "3 base runs against 3 new runs" in text
