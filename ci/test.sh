#!/usr/bin/env bash
# Installs what is missing, builds, lints and runs the tests: as built for users, under ASan and
# UBSan, and the threaded ones under ThreadSanitizer. The tests under Slurm need root, and those of
# newer MPIs need micromamba; without these they are skipped, unless CI=true. Arguments go to CMake, as in
#   ci/test.sh -DKPMPI_TEST_KOKKOS=/path/to/kokkos-5
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=ci/packages.sh
. ci/packages.sh

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

step "Packages"
install_packages test
python=$([ -x /usr/bin/python3 ] && echo /usr/bin/python3 || echo python3)
[ -x .venv/bin/pip ] || "$python" -m venv --system-site-packages .venv
export PATH=$PWD/.venv/bin:$PATH
pip install --quiet --disable-pip-version-check --no-compile -r ci/requirements.txt
pip install --quiet --disable-pip-version-check --no-compile --no-deps -r ci/requirements-readers.txt
export KP_TEST_MPIS=${KP_TEST_MPIS:-$PWD/build-tools}
install_test_tools "$KP_TEST_MPIS"
PATH=$PATH:$KP_TEST_MPIS/biome/bin
options=(-G Ninja -DKPMPI_TESTS=ON "-DKPMPI_PYTHON=$PWD/.venv/bin/python" "$@")

# The CUPTI and NVTX shims are compiled and linted without a GPU, from NVIDIA's wheels if need be.
cmake -S . -B build-test "${options[@]}" >/dev/null
if grep -q '^KP_CUPTI_INCLUDE:.*NOTFOUND' build-test/CMakeCache.txt; then
  pip install --quiet --disable-pip-version-check -r ci/requirements-cuda.txt
  cuda=$(echo "$PWD"/.venv/lib/python*/site-packages/nvidia/cu13)
  options+=("-DKPMPI_CUPTI_ROOT=$cuda" "-DKPMPI_NVTX_INCLUDE_DIR=$cuda/include")
fi

jobs=$(($(nproc) + 1))
run_tests() { ctest --test-dir "$1" -j "$jobs" --output-on-failure --no-tests=error "${@:2}"; }

build() { cmake --build "$@" -- --quiet; }

step "Build"
cmake -S . -B build-test "${options[@]}" | grep -E 'optional parts|^--   '
build build-test

step "Lint"
ci/lint.sh build-test

step "Tests"
run_tests build-test

step "Tests under ASan and UBSan"
cmake -S . -B build-asan "${options[@]}" -DKPMPI_SANITIZE=address,undefined >/dev/null
build build-asan
run_tests build-asan

step "Threaded tests under ThreadSanitizer"
cmake -S . -B build-tsan "${options[@]}" -DKPMPI_SANITIZE=thread -DKPMPI_EXAMPLES=OFF >/dev/null
build build-tsan --target kpmpi kpreport play hostile handlers handler_plugin \
  timeline_load timeline_faults
KP_TEST_BUILD=build-tsan PYTHONDONTWRITEBYTECODE=1 python -m pytest -k thread \
  tests/recorder tests/survival tests/timeline

step "All passed"
