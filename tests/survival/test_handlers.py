"""A program that sets its own signal actions sees and does the same as without the tool, and still
leaves its profile. The scenes are in handlers.c."""

import signal

import pytest
from harness import TEST_BIN, environment, program, report, run

# The sanitizers' own handlers would turn each signal into an exit status.
HANDLERS_OFF = "handle_segv=0:use_sigaltstack=0:report_signal_unsafe=0"
PLAIN = {"ASAN_OPTIONS": HANDLERS_OFF, "TSAN_OPTIONS": HANDLERS_OFF}


def default_actions():
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.parametrize(
    ("scene", "status", "reason", "place"),
    [
        ("look_at_actions", -signal.SIGHUP, "SIGHUP", "solve"),
        ("chain_to_default", -signal.SIGTERM, "SIGTERM", "solve"),
        ("chain_in_constructor", -signal.SIGTERM, "SIGTERM", "solve"),
        ("exit_in_handler", 7, "SIGUSR1", "solve"),
        ("raise_again", -signal.SIGINT, "SIGINT", "solve"),
        ("fault_with_reset", -signal.SIGSEGV, "SIGSEGV", "solve"),
        ("fault_after_repairs", -signal.SIGSEGV, "SIGSEGV", "solve/later"),
        ("overflow_after_repairs", -signal.SIGSEGV, "SIGSEGV", "solve/later"),
        ("abort_after_handled_one", -signal.SIGABRT, "SIGABRT", "solve/later"),
        ("wait_in_sigsuspend", -signal.SIGTERM, "SIGTERM", "solve"),
        ("reset_in_vfork_child", 5, "exit", "solve/later"),
        ("overflow_on_new_thread", -signal.SIGSEGV, "SIGSEGV", "solve"),
        ("overflow_on_openmp_worker", -signal.SIGSEGV, "SIGSEGV", "solve"),
    ],
)
def test_a_scene(scene, status, reason, place):
    command = [program("handlers"), scene, TEST_BIN / "libhandler_plugin.so"]
    alone, profiled = (
        run(command, env=environment(PLAIN, tool=tool), status=status, preexec_fn=default_actions)
        for tool in (False, True)
    )
    assert profiled.stdout == alone.stdout
    (stopped,) = report()["run"]["unfinished"]
    assert (stopped["reason"], "/".join(stopped["path"])) == (reason, place)
    assert profiled.stderr.count(f" in {place}; its profile is in") == 1


def test_a_handler_that_is_set_past_the_stand_ins_stays_in_charge():
    command = [program("handlers"), "set_past_the_tool"]
    done = run(command, env=environment(PLAIN), status=-signal.SIGTERM)
    assert done.stdout.startswith("chain\n15: 0 other") and done.stdout.count("chain") == 1
    assert report()["run"]["unfinished"][0]["path"] == ["solve", "later"]


def test_an_inherited_ignored_signal_looks_the_same():
    """A shell starts a background job in this way."""
    command = ["sh", "-c", 'trap "" QUIT; exec "$@"', "sh", program("handlers"), "look_at_actions"]
    alone, profiled = (run(command, environment(tool=tool), None) for tool in (False, True))
    assert "ignore" in alone.stdout and profiled.stdout == alone.stdout
