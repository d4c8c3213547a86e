"""A program that replaces itself leaves its profile, and one that tries to is not disturbed."""

import pytest
from harness import environment, nodes, program, report, run


def replace(*arguments):
    """With no snapshots, only the stand-ins can save."""
    env = environment({"FROM": "environment"}, checkpoint=0, summary="none")
    return run([program("exec"), *arguments], env)


@pytest.mark.parametrize(
    ("function", "shell", "source"),
    [
        *((name, "/bin/sh", "environment") for name in ("execl", "execv")),
        *((name, "sh", "environment") for name in ("execlp", "execvp")),
        *((name, "/bin/sh", "argument") for name in ("execle", "execve", "fexecve", "execveat")),
        ("execvpe", "sh", "argument"),
    ],
)
def test_the_profile_is_saved_first(function, shell, source):
    done = replace(function, shell)
    assert (done.stdout, done.stderr) == (f"word {source}\n", "")
    (entry,) = report()["run"]["unfinished"]
    assert (entry["reason"], entry["path"]) == ("checkpoint", ["solve"])


@pytest.mark.parametrize("function", ["execl", "execvp"])
@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (["/no/such/shell"], "No such file or directory\n"),
        (["/bin/sh", "vfork"], "word environment\n"),
        (["/no/such/shell", "vfork"], ""),
    ],
)
def test_a_program_that_lives_on_ends_as_usual(function, arguments, printed):
    done = replace(function, *arguments)
    assert (done.stdout, done.stderr) == (printed, "")
    assert report()["run"]["complete"] and "solve/later" in nodes(report())
