"""The installed product: a moved prefix, the packages, and users' projects."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, ROOT, SANITIZED, environment, mpirun, nodes, program, run, unavailable

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer build is not installed")
EXAMPLE = ROOT / "examples/api/plain_c.c"


def needs(command):
    if not shutil.which(command):
        unavailable(f"{command} is not installed")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run(["cmake", "--install", BUILD, "--prefix", folder / "first"])
    return (folder / "first").rename(folder / "moved")


def main_job(kpreport, with_mpi=True):
    """The Tpetra solve, under the library that this kpreport finds beside itself."""
    env = environment(tool=False)
    out = run([kpreport, "run", "--", *mpirun("openmpi", 2), program("tpetra_cg"), "8"], env=env)
    parsed = json.loads(run([kpreport, "json"], env=env).stdout)
    assert parsed["run"]["ranks_present"] == 2 and parsed["run"]["complete"]
    assert any(node["kind"] == "reduce" for node in parsed["nodes"])
    assert any(node["kind"] == "mpi" for node in parsed["nodes"]) == with_mpi
    assert len(list(Path("kpmpi-out").glob("*/merged.kpt"))) == 1
    return out


def check_app(app, kpreport, env=None):
    run([app], env=environment(env, tool=False, output="own"))
    parsed = json.loads(run([kpreport, "json", "own"]).stdout)
    assert nodes(parsed)["step"]["calls"]["mean"] == 5


def test_a_moved_prefix(prefix):
    main_job(prefix / "bin/kpreport")
    assert json.loads((prefix / "share/kpmpi/report.schema.json").read_text())["$schema"]
    for binary in [prefix / "bin/kpreport", *prefix.rglob("*.so")]:
        assert str(BUILD) not in run(["readelf", "-d", binary]).stdout


def test_the_deb_and_the_tarball():
    needs("dpkg")
    run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", Path.cwd()])
    (deb,), (tarball,) = Path().glob("*.deb"), Path().glob("*.tar.gz")
    assert "bin/kpreport" in run(["tar", "tf", tarball]).stdout
    assert "mpi" not in run(["dpkg-deb", "-f", deb, "Depends"]).stdout
    run(["dpkg", "-x", deb, "root"])
    main_job(Path("root/usr/bin/kpreport").resolve())


def consumer(*options):
    source = ROOT / "tests/install/consumer"
    out = run(["cmake", "-S", source, "-B", "b", f"-DKPMPI_EXAMPLE={EXAMPLE}", *options])
    run(["cmake", "--build", "b", "-j", str(os.cpu_count())], timeout=500)
    kpreport = Path("b/paths.txt").read_text().strip()
    check_app("b/app", kpreport)
    return out.stdout, kpreport


def test_find_package(prefix):
    assert consumer(f"-DCMAKE_PREFIX_PATH={prefix}")[1].startswith(str(prefix))


def test_fetch_content_with_clang_and_no_optional_dependency():
    needs("clang")
    commit = run(["git", "-C", ROOT, "rev-parse", "HEAD"]).stdout.strip()
    parts = re.findall(r"^(KPMPI_WITH_\w+):", (BUILD / "CMakeCache.txt").read_text(), re.M)
    printed, kpreport = consumer(
        *(f"-DKPMPI_URL=file://{ROOT}", f"-DKPMPI_COMMIT={commit}", "-DCMAKE_C_COMPILER=clang"),
        *("-DKPMPI_WERROR=ON", "-DCMAKE_BUILD_TYPE=None", *(f"-D{part}=OFF" for part in parts)),
    )
    assert len(parts) >= 5 and "  off  " in printed and "  on  " not in printed
    assert main_job(kpreport, with_mpi=False).stderr.count("kpmpi summary") == 1


def test_pkg_config(prefix):
    needs("pkg-config")
    (folder,) = prefix.rglob("pkgconfig")
    env = {**os.environ, "PKG_CONFIG_PATH": str(folder)}
    flags = run(["pkg-config", "--cflags", "--libs", "kpmpi"], env=env).stdout.split()
    run(["cc", "-std=c99", "-pedantic", "-Werror", EXAMPLE, *flags])
    check_app("./a.out", prefix / "bin/kpreport", {"LD_LIBRARY_PATH": str(folder.parent)})


def commands(prefix):
    text = run([prefix / "bin/kpreport", "--help"]).stdout
    return re.findall(r"^  ([a-z-]+) ", text.split("Commands:")[1].split("Examples:")[0], re.M)


def test_man_pages_have_every_option(prefix):
    needs("groff")

    def page(path):
        out = run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / "share/man" / path])
        assert out.stderr == ""
        return out.stdout

    assert {"top-down", "bench", "watch"} < set(commands(prefix))
    assert "KPMPI_REDUCE_TIMEOUT" in page("man7/kpmpi.7")
    for command in commands(prefix):
        text = page(f"man1/kpreport-{command}.1")
        help_text = run([prefix / "bin/kpreport", command, "--help"]).stdout
        assert all(option in text for option in re.findall(r"^  (--[a-z-]+)", help_text, re.M))
    assert all(command in page("man1/kpreport.1") for command in commands(prefix)[-2:])


@pytest.mark.parametrize(
    ("words", "expected"),
    [("to", "top-down"), ("top-down --thr", "--threshold"), ("export --format sp", "speedscope")],
)
def test_completion(prefix, words, expected):
    bash = (
        f"source {prefix}/share/bash-completion/completions/kpreport;"
        f"COMP_WORDS=(kpreport {words});"
        'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _kpreport; echo "${COMPREPLY[@]}"'
    )
    assert run(["bash", "-c", bash]).stdout.split() == [expected]
    needs("zsh")
    setup = f"fpath=({prefix}/share/zsh/site-functions $fpath); autoload compinit; compinit -u -D"
    zsh = (
        f"zmodload zsh/zpty; zpty z zsh -f -i; zpty -w z '{setup}; kpreport() {{ echo GOT:$*:; }}';"
        f"zpty -w z $'kpreport {words}\\t'; zpty -w z exit; zpty -r z"
    )
    assert expected in re.findall(r"GOT:([^$]*?):", run(["zsh", "-fc", zsh]).stdout)[0]


def test_the_module_file(prefix):
    needs("modulecmd")
    env = {**os.environ, "MODULEPATH": str(prefix / "share/modulefiles")}
    script = 'eval "$(modulecmd bash load kpmpi)"; command -v kpreport; echo "$KOKKOS_TOOLS_LIBS"'
    kpreport, library = run(["bash", "-c", script], env=env).stdout.split()
    assert kpreport == str(prefix / "bin/kpreport") and Path(library).is_file()
