#!/usr/bin/env bash
# Checks the format and lints of the given files, or of all that git knows.
# Usage: ci/lint.sh BUILD [FILE...]   where BUILD is configured with -DKPMPI_TESTS=ON and built.
set -euo pipefail
build=$(realpath "$1")
shift
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || { mapfile -t all < <(git ls-files --cached --others --exclude-standard) && set -- "${all[@]}"; }
files=$(printf '%s\n' "$@")
status=0

# each PATTERN COMMAND...: runs the command on the files whose names match.
each() {
  { grep -E "$1" <<<"$files" || true; } | xargs -r -d '\n' "${@:2}" || status=1
}

each '\.(c|h|cpp|hpp|cu)$' clang-format --dry-run --Werror
each '\.sh$|^\.ci/run$' shellcheck -x
each '\.py$' ruff check -q --no-cache
each '\.py$' ruff format -q --no-cache --check
files=$(grep -v '^tests/' <<<"$files" || true) each '\.py$' mypy --cache-dir "$build/mypy"
ci/layers.py || status=1
if grep -qE '\.js$' <<<"$files"; then
  if command -v biome >/dev/null || [ "${CI:-}" = true ]; then
    tests/html/lint.sh "$build" || status=1
  else
    echo "biome is not installed, so the JavaScript is not linted"
  fi
fi

# A source that is built several ways is linted the first way.
mkdir -p "$build/tidy"
jq 'unique_by(.file)' "$build/compile_commands.json" >"$build/tidy/compile_commands.json"
built=$(jq -r '.[].file' "$build/tidy/compile_commands.json" | xargs -d '\n' realpath --relative-to=.)
{ grep -E '\.(c|cpp)$' <<<"$files" | grep -vxF "$built" || true; } | sed 's/^/not built here, so not linted: /'
files=$(grep -xF "$built" <<<"$files" || true)
each '\.(c|cpp)$' -P "$(nproc)" -n 3 clang-tidy -p "$build/tidy" --quiet \
  2> >(grep -v 'warnings\? generated' >&2)
exit $status
