"""Runs a command as systemd does with SystemCallFilter=@system-service: any other call kills it.

Usage: as_service.py [+CALL | -CALL]... COMMAND...   which allow one call more, or one less
"""

import ctypes
import os
import subprocess
import sys

KILL_PROCESS = ctypes.c_uint32(0x80000000)
ALLOW = ctypes.c_uint32(0x7FFF0000)


def calls_in(group, listing):
    (section,) = (part for part in listing.split("\n\n") if part.split()[:1] == [group])
    for name in map(str.strip, section.splitlines()[1:]):
        if name.startswith("@"):
            yield from calls_in(name, listing)
        elif not name.startswith("#"):
            yield name


def main(words):
    listing = subprocess.check_output(
        ["systemd-analyze", "syscall-filter"], text=True, stderr=subprocess.DEVNULL
    )
    allowed = set(calls_in("@system-service", listing))
    while words[0][0] in "+-":
        change = words.pop(0)
        (allowed.add if change[0] == "+" else allowed.discard)(change[1:])
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(KILL_PROCESS))
    for name in allowed:
        number = seccomp.seccomp_syscall_resolve_name(name.encode())
        if number >= 0:
            assert seccomp.seccomp_rule_add(rules, ALLOW, number, 0) == 0
    assert seccomp.seccomp_load(rules) == 0
    os.execvp(words[0], words)


if __name__ == "__main__":
    main(sys.argv[1:])
