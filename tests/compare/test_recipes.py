"""Runs the shell steps of the CI recipes, and the CTest function, on a small project.

The project's program launches as many kernels as its source says, so that verdicts rest on counts
and on no clock. Package managers and gh are stand-ins that log their arguments.
"""

import json
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from harness import KPREPORT, LIBRARY, ROOT, environment, mpirun, program, run
from series import COUNTS_ONLY

NO_TIMES = json.dumps({"rules": COUNTS_ONLY})
AUTHOR = ["-c", "user.name=test", "-c", "user.email=test@localhost"]


def git(*words):
    return run(["git", *AUTHOR, *words], cwd="project").stdout.strip()


def commit(kernels):
    Path("project/kernels").write_text(str(kernels))
    git("add", "kernels", "perf-rules.json")
    git("commit", "--allow-empty", "-m", f"Launch {kernels} kernels")
    return git("rev-parse", "HEAD")


@pytest.fixture
def job():
    """The environment of a job, whose checkout is the folder `project`."""
    for folder in ("project", "bin", "temp"):
        Path(folder).mkdir()
    Path("project/perf-rules.json").write_text(NO_TIMES)
    git("init")
    git("init", "--bare", "../origin")
    git("remote", "add", "origin", Path("origin").resolve())
    for name in ("gh", "sudo", "apt-get"):
        Path("bin", name).write_text(f'#!/bin/sh\necho {name} "$@" >>"{Path.cwd()}/calls"\n')
        Path("bin", name).chmod(0o755)
    return {
        "PATH": f"{Path('bin').resolve()}:{KPREPORT.parent}:{os.environ['PATH']}",
        "PERF_BUILD": "mkdir -p build && cp kernels build",
        "PERF_RUN": f'{program("play")} "repeat $(cat build/kernels)" "for axpy 0" done',
        "PERF_RUNS": "2",
        **dict.fromkeys(("RUNNER_TEMP", "TMPDIR"), str(Path("temp").resolve())),
        "GITHUB_STEP_SUMMARY": str(Path("summary.md").resolve()),
        "GITHUB_PATH": str(Path("path").resolve()),
    }


def bash(script, variables):
    env = environment({name: str(value) for name, value in variables.items()}, tool=False)
    return run(["bash", "-eo", "pipefail", "-c", script], env, status=None, cwd="project")


def github(name, job, steps=None):
    recipe = yaml.safe_load((ROOT / "ci/github-actions.yml").read_text())
    status = 0
    for step in recipe["jobs"][name]["steps"][:steps]:
        if "run" in step and (status == 0 or "!cancelled()" in step.get("if", "")):
            done = bash(step["run"], {**recipe["env"], "NUMBER": "7", **job})
            print(done.stdout, done.stderr)
            status = status or done.returncode
    return status


def gitlab(name, job, steps=None):
    recipe = yaml.safe_load((ROOT / "ci/gitlab-ci.yml").read_text())
    shared = recipe[recipe[name]["extends"]]
    script = "\n".join(shared["before_script"] + recipe[name]["script"][:steps])
    # In GitLab, the variables of a job win over those that the user sets for the whole file.
    done = bash(script, {**job, **shared["variables"]})
    print(done.stdout, done.stderr)
    return done.returncode


@pytest.mark.parametrize("kernels, status, verdict", [(10, 0, "PASS"), (20, 1, "FAIL")])
def test_github_gate(job, kernels, status, verdict):
    commit(10)
    commit(kernels)
    assert github("gate", job) == status
    summary = Path("summary.md").read_text()
    assert verdict in summary.splitlines()[0] and "2 base runs against 2 new runs" in summary
    assert Path("calls").read_text().startswith("gh pr comment 7 --body-file kpmpi-perf/verdict.md")


@pytest.mark.parametrize("kernels, status", [(10, 0), (20, 1)])
def test_gitlab_gate(job, kernels, status):
    base = commit(10)
    commit(kernels)
    assert gitlab("performance", {**job, "CI_MERGE_REQUEST_DIFF_BASE_SHA": base}) == status
    assert ElementTree.parse("project/kpmpi-perf/junit.xml").getroot().get("failures") == str(
        status
    )


def test_runs_that_cannot_be_compared_fail_the_job(job):
    base = commit(10)
    commit(0)
    assert gitlab("performance", {**job, "CI_MERGE_REQUEST_DIFF_BASE_SHA": base}) != 0
    assert not Path("project/kpmpi-perf/junit.xml").exists()


def test_history_grows_with_each_push(job):
    commits = []
    for kernels in (10, 20):
        commits.append(commit(kernels))
        assert github("history", {**job, "GITHUB_SHA": commits[-1]}) == 0
        shutil.rmtree("project/kpmpi-perf")
        assert gitlab("pages", {**job, "CI_COMMIT_SHA": commits[-1]}) == 0
        shutil.rmtree("project/kpmpi-perf")
        git("worktree", "remove", "../temp/site")
    published = git("--git-dir=../origin", "show", "perf-history:index.html")
    for page in (published, Path("project/public/index.html").read_text()):
        assert all(f'"commit":"{sha}"' in page for sha in commits)


def test_kpmpi_is_built_where_the_runner_lacks_it(job):
    path = job["PATH"].replace(f"{KPREPORT.parent}:", "")
    if shutil.which("kpreport", path=path):
        pytest.skip("kpreport is installed")
    Path("project/CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(stand_in NONE)\n"
        f'file(COPY "{KPREPORT}" DESTINATION bin)\n'
    )
    git("add", "CMakeLists.txt")
    commit(1)
    job = {**job, "PATH": path, "PERF_KPMPI_URL": Path("project").resolve().as_uri()}
    assert github("gate", job, steps=2) == gitlab("pages", job, steps=0) == 0
    assert Path(Path("path").read_text().strip(), "kpreport").exists()
    assert Path("calls").read_text().count("libcjson-dev") == 2


def test_cmake_function():
    Path("perf rules.json").write_text(NO_TIMES)
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.18)
        project(consumer NONE)
        enable_testing()
        add_library(kpmpi::kpmpi SHARED IMPORTED)
        add_executable(kpmpi::kpreport IMPORTED)
        add_executable(app IMPORTED)
        set_property(TARGET kpmpi::kpmpi PROPERTY IMPORTED_LOCATION "{LIBRARY}")
        set_property(TARGET kpmpi::kpreport PROPERTY IMPORTED_LOCATION "{KPREPORT}")
        set_property(TARGET app PROPERTY IMPORTED_LOCATION "{program("play")}")
        include("{ROOT}/cmake/KpmpiTest.cmake")
        kpmpi_add_test(NAME speed COMMAND env app "repeat ${{KERNELS}}" "for a;$b 0" done RUNS 2
                       BASELINE base RULES "perf rules.json" ENVIRONMENT KPMPI_META=k=v)
        kpmpi_add_test(NAME turns COMMAND app "repeat ${{KERNELS}}" "for it's 0" done STRICT
                       BASE_COMMAND app "repeat 10" "for it's 0" done RULES "perf rules.json")
    """)

    def ctest(kernels):
        run(["cmake", "-S.", "-Bbuild dir", f"-DKERNELS={kernels}"])
        env = environment(tool=False)
        return run(["ctest", "--output-on-failure"], env, status=None, cwd="build dir")

    missing = ctest(10)
    assert missing.returncode and "speed-baseline" in missing.stdout
    run(["cmake", "--build", "build dir", "--target", "speed-baseline"], environment(tool=False))
    assert sorted(os.listdir("base")) == ["kpmpi-1.json", "kpmpi-2.json"]
    assert '"k"' in Path("base/kpmpi-1.json").read_text()
    assert ctest(10).returncode == 0
    doubled = ctest(20)
    assert doubled.returncode and doubled.stdout.count("FAIL: 1 regression") == 2
    assert "a;$b" in doubled.stdout and "it's" in doubled.stdout
    assert 'failures="1"' in Path("build dir/kpmpi-tests/speed/junit.xml").read_text()


def test_the_default_commands_start_on_a_single_core(job):
    app = Path("project/build/app")
    app.parent.mkdir()
    app.write_text(f"#!/bin/sh\ntouch '{Path.cwd()}'/$RECIPE-$OMPI_COMM_WORLD_RANK\n")
    app.chmod(0o755)
    Path("hosts").write_text("localhost slots=1\n")
    Path("bin/mpirun").symlink_to(mpirun("openmpi", 2)[2])
    one_core = {
        "PATH": job["PATH"],
        "TMPDIR": job["TMPDIR"],
        "OMPI_MCA_rmaps_base_oversubscribe": "0",
        "OMPI_MCA_orte_default_hostfile": Path("hosts").resolve(),
    }
    assert bash("mpirun -np 2 true", one_core).returncode != 0
    github_run = yaml.safe_load((ROOT / "ci/github-actions.yml").read_text())["env"]["PERF_RUN"]
    shared = yaml.safe_load((ROOT / "ci/gitlab-ci.yml").read_text())[".performance"]
    bash(github_run, {**one_core, "RECIPE": "github"})
    bash(shared["before_script"][0] + "$PERF_RUN", {**one_core, "RECIPE": "gitlab"})
    assert Path("github-1").exists() and Path("gitlab-1").exists()
