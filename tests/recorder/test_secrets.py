"""Passwords, tokens and keys reach no file and no report, also from files of earlier releases."""

import json
import re
import shlex
import zlib
from pathlib import Path

import pytest
from harness import environment, kpreport, play, program, report, run
from kpt import Rank

SECRET = "hunter2x"

# Arguments as they are typed, and as they are stored. S stands for the secret.
ARGUMENTS = [
    ("--password=S -n 4", "--password=*** -n 4"),
    ("--password S in.txt", "--password *** in.txt"),
    ("-db-pass 'S it'\"'\"'s S' next", "-db-pass *** next"),
    ("--pass 2 --pw=ab --key=c", "--pass *** --pw=*** --key=***"),
    ("--user me:S -u me:S --proxy-user=me:S", "--user me:*** -u me:*** --proxy-user=me:***"),
    ("'curl -u me:S -v'", "'curl -u me:*** -v'"),
    ("-var token S", "-var token ***"),
    ("--apiKey=S --WANDB_API_KEY=S,S", "--apiKey=*** --WANDB_API_KEY=***"),
    ("--client.secret S AWS_SECRET_ACCESS_KEY=S", "--client.secret *** AWS_SECRET_ACCESS_KEY=***"),
    ("--in=https://me:S@host:80/a@b", "--in=https://***@host:80/a@b"),
    ("https://S@host/ s3://id:S/S@bucket/x", "https://***@host/ s3://***@bucket/x"),
    (
        "'https://host/?a=1&access_token=S&sig=S&b=2'",
        "'https://host/?a=1&access_token=***&sig=***&b=2'",
    ),
    ("-H 'Authorization: Bearer S'", "-H 'Authorization: ***'"),
    ('\'{"token": "S"}\'', "'{\"token\": ***'"),
    ("'--extra=-v --token S'", "'--extra=-v --token ***'"),
    ("--kokkos-tools-args=--meta=token=S", "--kokkos-tools-args=--meta=token=***"),
]
HARMLESS = "--max-tokens 5 --secretion=2 --author me --bypass 1 --sig 0.3 key.txt 7 --no-auth --n=1"
HARMLESS += " https://host:80/a@b --user me -u 0:10"
METADATA = {"api_key": SECRET, "source": f"ftp://me:{SECRET}@host/x", "steps": "10"}
MASKED_METADATA = {"api_key": "***", "source": "ftp://***@host/x", "steps": "10"}


def words(typed):
    return shlex.split(re.sub(r"\bS\b", SECRET, typed))


def holds_secret(path):
    """Looks into whatever inflates, wherever it starts."""
    data = Path(path).read_bytes()
    found = SECRET.encode() in data
    for start in range(len(data)):
        for window in (15, -15):
            try:
                found |= SECRET.encode() in zlib.decompressobj(window).decompress(data[start:])
            except zlib.error:
                pass
    return found


def stored_arguments(arguments):
    # `play` passes over a block that is repeated 0 times.
    run([program("play"), "repeat 0", *arguments, "done"], env=environment())
    return shlex.split(report()["run"]["command"])[2:-1]


@pytest.mark.parametrize(("typed", "stored"), ARGUMENTS)
def test_arguments(typed, stored):
    assert stored_arguments(words(typed)) == shlex.split(stored)
    assert [holds_secret(path) for path in Path().glob("kpmpi-out/*/*.kpt")] == [False, False]


def test_other_arguments_stay():
    assert stored_arguments(HARMLESS.split()) == HARMLESS.split()


def test_metadata_from_the_option_and_the_program():
    pairs = ",".join(f"{key}={value}" for key, value in METADATA.items())
    play(f"meta Password {SECRET[:-1]}%{ord(SECRET[-1]):x}", meta=pairs)
    assert report()["run"]["metadata"] == {**MASKED_METADATA, "Password": "***"}
    assert [holds_secret(path) for path in Path().glob("kpmpi-out/*/*.kpt")] == [False, False]


@pytest.mark.parametrize("form", ["kpt", "json"])
def test_older_files_are_masked_when_shown_merged_or_exported(form):
    command = f"./app '--password={SECRET}'"
    rank = Rank()
    rank.node("k", time=1)
    rank.run["command"] = command
    for key, value in METADATA.items():
        rank.meta(key, value)
    old = rank.write("old")
    assert holds_secret(old)
    if form == "json":
        parsed = report(old)
        parsed["run"].update(command=command, metadata=METADATA)
        old = Path("old.json")
        old.write_text(json.dumps(parsed))
    shown = report(old)["run"]
    assert (shown["command"], shown["metadata"]) == ("./app '--password=***'", MASKED_METADATA)
    assert SECRET not in kpreport("info", old).stdout
    kpreport("html", "-o", "page.html", old)
    assert SECRET not in Path("page.html").read_text()
    if form == "kpt":
        kpreport("merge", "-o", "merged.kpt", old)
        assert not holds_secret("merged.kpt")
