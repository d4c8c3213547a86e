"""METRICS, read by the real node_exporter and Prometheus on loopback."""

import json
import os
import re
import shutil
import socket
import time
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from harness import ROOT, environment, mpirun, play, program, run, unavailable
from live_jobs import running, wait_until
from mpi_jobs import player

DASHBOARD = ROOT / "packaging/grafana-dashboard.json"
ODD_LABEL = 'a"b\\c%0a%ff'


def installed(name):
    return shutil.which(name) or unavailable(f"{name} is not installed; ci/test.sh installs it")


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def prom_files():
    return list(Path("metrics").glob("*.prom"))


def text_with(part):
    """Waits for the file to hold that text."""
    return wait_until(lambda: [t for f in prom_files() if part in (t := f.read_text())])[0]


@pytest.fixture
def query():
    """Asks a Prometheus that scrapes a node_exporter that reads the folder `metrics`."""
    exporter, server = free_address(), free_address()
    Path("metrics").mkdir()
    scrape = {"job_name": "node", "static_configs": [{"targets": [exporter]}]}
    config = {"global": {"scrape_interval": "200ms"}, "scrape_configs": [scrape]}
    Path("prometheus.yml").write_text(json.dumps(config))
    exporting = [
        installed("prometheus-node-exporter"),
        f"--web.listen-address={exporter}",
        "--collector.disable-defaults",
        "--collector.textfile",
        "--collector.textfile.directory=metrics",
    ]
    serving = [
        installed("prometheus"),
        f"--web.listen-address={server}",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
    ]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(expression):
        address = f"http://{server}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        with direct.open(address, timeout=60) as response:
            result = json.load(response)["data"]["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]

    with running(exporting, {}, "exporter.log"), running(serving, {}, "server.log"):
        wait_until(lambda: "Server is ready" in Path("server.log").read_text())
        yield ask


def test_prometheus_gets_the_figures_and_answers_every_panel(query):
    steps = ["alloc Host x 0x1000 4096", "repeat 20", f"for {ODD_LABEL} 10", "allreduce", "done"]
    steps += ["push step", "rank 1 for extra 100", "await go", "pop"]
    command = [*mpirun("openmpi", 2), program("play-openmpi"), *steps]
    with running(command, environment(metrics="metrics", run_id="x")) as job:
        text = text_with('name="extra"} 1\n')
        assert len(prom_files()) == 1
        with Path("copy").open("w+") as copy:
            copy.write(text)
            copy.seek(0)
            run([installed("promtool"), "check", "metrics"], stdin=copy)
        wait_until(lambda: query("sum(kpmpi_kernel_launches_total) == 41"))
        assert query("node_textfile_scrape_error")[0][1] == 0
        launches = {m["rank"]: value for m, value in query('kpmpi_kernel_launches_total{run="x"}')}
        assert launches == {"0": 20, "1": 21}
        calls = {m["name"]: value for m, value in query('kpmpi_calls_total{kind="for"}')}
        assert calls == {'a"b\\c\\x0a\\xff': 40, "extra": 1}
        assert query('kpmpi_call_seconds_total{name=~"a.*"}')[0][1] >= 0.4
        assert [value for _, value in query("kpmpi_view_bytes")] == [4096, 4096]
        wait_until(lambda: query("rate(kpmpi_wall_seconds_total[1m]) > 0"))
        for panel in json.loads(DASHBOARD.read_text())["panels"]:
            for target in panel["targets"]:
                expression = target["expr"].replace("$run", "x").replace("$__rate_interval", "1m")
                assert bool(query(expression)) == ("device" not in expression), expression
        Path("go").touch()
        assert job.wait(60) == 0
    assert list(Path("metrics").iterdir()) == []
    wait_until(lambda: not query("kpmpi_wall_seconds_total"))


def test_ranks_that_share_no_board_all_reach_prometheus(query):
    """With -pmi-port, the tool does not know the launcher for Hydra, and has no id of the job."""
    steps = ["for k 500", "for k", "await go"]
    command = [*mpirun("mpich", 2), "-pmi-port", *player("mpich", *steps)]
    with running(command, environment(metrics="metrics", run_id="x")) as job:
        wait_until(lambda: query('sum(kpmpi_calls_total{run="x",name="k"}) == 4'))
        assert query("node_textfile_scrape_error")[0][1] == 0
        launches = {m["rank"]: value for m, value in query("kpmpi_kernel_launches_total")}
        assert launches == {"0": 2, "1": 2}
        Path("go").touch()
        assert job.wait(60) == 0
    assert list(Path("metrics").iterdir()) == []


def test_labels_are_bounded_and_dead_jobs_leave_no_file():
    Path("metrics").mkdir()
    stale = Path(f"metrics/kpmpi-{socket.gethostname()}-abc.prom")
    foreign = Path(f"metrics/kpmpi-{socket.gethostname()}-b-abc.prom")
    for path in (stale, foreign):
        path.touch()
        os.utime(path, (0, time.time() - 3600))
    regions = [f"push {chr(97 + i // 26)}{chr(97 + i % 26)}z{'_' * 300}" for i in range(100)]
    command = [program("play"), *regions, "await go", "raise 11"]
    with running(command, environment(metrics="metrics")) as job:
        text = text_with("kpmpi_calls_total{")
        Path("go").touch()
        job.wait(60)
    names = set(re.findall(r'name="([^"]*)"', text))
    assert len(names) == 64 and max(map(len, names)) < 128
    assert list(Path("metrics").iterdir()) == [foreign]


def test_a_folder_that_cannot_be_made_costs_one_line():
    Path("file").touch()
    assert "cannot write to KPMPI_METRICS=file/x" in play("for k", metrics="file/x").stderr
