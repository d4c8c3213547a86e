# shellcheck shell=bash
# Sourced by the set-up scripts: the packages for each job, and ways to install them.

kp_build_packages=(
  build-essential cmake ninja-build zlib1g-dev libcjson-dev libiberty-dev libunwind-dev libdw-dev
)
kp_demo_packages=(
  "${kp_build_packages[@]}" libopenmpi-dev openmpi-bin
  libtrilinos-kokkos-dev libtrilinos-kokkos-kernels-dev libtrilinos-teuchos-dev
  libtrilinos-tpetra-dev libtrilinos-belos-dev libtrilinos-epetra-dev
)
kp_cluster_packages=("${kp_demo_packages[@]}" slurmctld slurmd slurm-client munge libpmi2-0 iproute2)
kp_test_packages=(
  "${kp_cluster_packages[@]}" libmpich-dev mpich gfortran git jq pkgconf file locales groff-base zsh
  libotf2-trace-dev otf2-tools libdevel-nytprof-perl
  environment-modules systemd strace time prometheus prometheus-node-exporter
  clang clang-format clang-tidy libclang-rt-dev shellcheck chromium chromium-driver
  python3 python3-venv python3-pytest python3-jsonschema python3-selenium python3-yaml
)

# For the test of rebinding MPI calls on AArch64.
[ "$(uname -m)" != x86_64 ] || kp_test_packages+=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)

# install_packages build|demo|cluster|test
install_packages() {
  local -a wanted missing=() as_root=()
  case $1 in
    build) wanted=("${kp_build_packages[@]}") ;;
    demo) wanted=("${kp_demo_packages[@]}") ;;
    cluster) wanted=("${kp_cluster_packages[@]}") ;;
    test) wanted=("${kp_test_packages[@]}") ;;
  esac
  if ! command -v apt-get >/dev/null; then
    echo "No apt-get here; going on in the hope that the like of these is installed: ${wanted[*]}" >&2
    return
  fi
  local package
  for package in "${wanted[@]}"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
      missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing ${missing[*]}" >&2
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    "${missing[@]}" >/dev/null
}

# install_test_tools FOLDER
# Puts what Debian lacks into folders beneath FOLDER: newer MPIs, and the linter for JavaScript.
install_test_tools() {
  if [ "$(uname -m)" = x86_64 ] && [ ! -e "$1/intel/lib/libmpi.so" ]; then
    pip install --quiet --disable-pip-version-check --no-deps --ignore-installed \
      --no-warn-script-location --prefix "$1/intel" impi-rt==2021.17.2
  fi
  if ! command -v micromamba >/dev/null; then
    echo "There is no micromamba, so the newer MPIs and the JavaScript are not checked." >&2
    return
  fi
  local entry
  for entry in openmpi-5:openmpi=5 mpich-4.3:mpich=4.3 mpich-5:mpich=5 biome:biome=2.4.10; do
    [ -d "$1/${entry%%:*}/bin" ] ||
      micromamba create --quiet --yes --prefix "$1/${entry%%:*}" --channel conda-forge "${entry#*:}" >/dev/null
  done
}
