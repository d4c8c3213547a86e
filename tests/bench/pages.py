"""Measures the HTML pages at the sizes that they are meant for, in headless Chromium.

python3 tests/bench/pages.py BUILD [--keep FOLDER]
"""

import argparse
import contextlib
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from browser import Browser
from kpt import MS, Rank, S

REPEATS = 5
SEARCH = "const box = byId('search'); box.value = '%s'; box.dispatchEvent(new Event('input'))"
UNFOLD = "[...document.querySelectorAll('button')].find((b) => b.innerText == 'Unfold all').click()"
ZOOM = "document.querySelectorAll('.frame')[2].click()"


def write_nights(folder, count):
    """Runs of 30 kernels with 3% noise, one of which steps up and one of which drifts."""
    noise = random.Random(1)
    for night in range(count):
        factors = {3: 1.3 if night > count * 0.6 else 1, 7: 1 + 0.4 * night / count}
        times = [(100 - 2 * k) * MS * factors.get(k, 1) * noise.gauss(1, 0.03) for k in range(30)]
        started = (1_700_000_000 + night * 86400) * S
        rank = Rank(wall=int(sum(times)), run=f"night-{night}", started=started)
        for index, duration in enumerate(times):
            rank.node(f"kernel {index}", time=int(duration))
        rank.alloc("field", size=1 << 28, at_peak=1 << 28, reached=1 << 28)
        rank.meta("commit", f"{noise.getrandbits(160):040x}")
        rank.write(folder / f"night-{night}")


def seconds_until_drawn(browser, action):
    """From the start of a script, or of opening the page, to the second frame after it."""
    script = f"""const done = arguments[0], start = {"performance.now()" if action else 0};
        {action}; requestAnimationFrame(() => requestAnimationFrame(() =>
          done((performance.now() - start) / 1000)))"""
    return browser.driver.execute_async_script(script)


def cpu_seconds(pid):
    """Of a process and all beneath it. Unlike wall time, it means something on a busy machine."""
    parents, ticks = {}, {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            fields = stat.read_text().rpartition(")")[2].split()
            parents[int(stat.parent.name)] = int(fields[1])
            ticks[int(stat.parent.name)] = sum(map(int, fields[11:15]))
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return sum(ticks[member] for member in family) / os.sysconf("SC_CLK_TCK")


def measure_page(browser, page, actions):
    actions = {"open": "", **actions}
    driver = browser.driver.service.process.pid
    samples = {name: [] for name in actions}
    for _ in range(REPEATS):
        browser.driver.get("about:blank")
        for name, action in actions.items():
            before = cpu_seconds(driver)
            if not action:
                browser.open(page)
            wall = seconds_until_drawn(browser, action)
            samples[name].append((wall, cpu_seconds(driver) - before))
    print(f"  {'size':12}{page.stat().st_size / 1e6:6.2f} MB")
    for name, pairs in samples.items():
        wall, cpu = map(statistics.median, zip(*pairs, strict=True))
        print(f"  {name:12}{wall:6.2f} s, {cpu:.2f} s of CPU")
    if complaints := browser.complaints():
        sys.exit("\n".join(complaints))


def measure(browser, what, command, page, actions):
    before = os.times()
    subprocess.run([*command, "-o", page], check=True)
    *_, user, system, wall = (b - a for a, b in zip(before, os.times(), strict=True))
    print(f"{what}\n  {'write':12}{wall:6.2f} s, {user + system:.2f} s of CPU")
    measure_page(browser, page, actions)


def measure_all(browser, build, scratch, pages):
    kpreport, make_run = build / "bin/kpreport", build / "tests/bin/make_run"
    actions = {"zoom": ZOOM, "unfold all": UNFOLD, "search": SEARCH % "kernel_1"}
    for name, what, ranks, form in (
        ("ranks", "4,096 rank files of 5,000 nodes", "4096", []),
        ("merged", "a merged file of 100,000 ranks and 5,000 nodes", "100000", ["merged"]),
    ):
        subprocess.run([make_run, scratch / name, ranks, "5000", *form], check=True)
        measure(browser, what, [kpreport, "html", scratch / name], pages / f"{name}.html", actions)
    write_nights(scratch / "nights", 1000)
    command = [kpreport, "history", scratch / "nights", "--format", "html"]
    actions = {"search": SEARCH % "kernel"}
    measure(browser, "history of 1,000 runs", command, pages / "history.html", actions)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the pages there")
    arguments = parser.parse_args()
    browser = Browser()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            measure_all(browser, arguments.build, Path(scratch), arguments.keep or Path(scratch))
    finally:
        browser.driver.quit()


if __name__ == "__main__":
    main()
