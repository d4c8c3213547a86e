# shellcheck shell=bash
# Sourced by demo.sh and cluster.sh: builds kpmpi and the examples. BUILD names the build folder.
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build=$(realpath -m "${BUILD:-$root/build}")
# shellcheck source=ci/packages.sh
source "$root/ci/packages.sh"

# Shows a command, and runs it.
show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

# Leaves the shell in the build folder, with the programs on its PATH.
build_examples() {
  echo "Building in $build"
  mkdir -p "$build"
  if ! {
    cmake -S "$root" -B "$build" -DKPMPI_EXAMPLES=ON &&
      cmake --build "$build" --parallel "$(nproc)"
  } >"$build/demo.log" 2>&1; then
    tail -n 40 "$build/demo.log" >&2
    echo "The build failed; all of its output is in $build/demo.log" >&2
    exit 1
  fi
  export PATH="$build/bin:$PATH"
  cd "$build" || exit 1
}
