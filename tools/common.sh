# shellcheck shell=bash
# What tools/run, tools/test and tools/lint share. They print their own progress to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
venv=$root/.venv
export CCACHE_BASEDIR=$root # Build folders and checkouts then share their objects.
export CCACHE_SLOPPINESS=pch_defines,time_macros # Without these, it skips precompiled headers.

build_packages=(g++ cmake ninja-build ccache pkg-config libhdf5-dev libfftw3-dev libfmt-dev
  libtomlplusplus-dev nlohmann-json3-dev libcxxopts-dev libpng-dev zlib1g-dev libboost-dev
  libzip-dev libopenmpi-dev openmpi-bin)
# shellcheck disable=SC2034
test_packages=("${build_packages[@]}" libgtest-dev libgmock-dev librapidcheck-dev
  python3 python3-dev python3-venv)

say() { printf '==> %s\n' "$*" >&2; }

# install_packages PACKAGE...: installs the missing ones. Without root, it lists them and fails.
install_packages() {
  [[ -z ${GPUSIM_NO_INSTALL:-} ]] || return 0
  if ! command -v apt-get >/dev/null; then
    say "No apt here. Going on as if you had these Debian packages: $*"
    return 0
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! sudo -n true 2>/dev/null; then
      say "Some packages are missing. Install them as root, then run this again:"
      echo "    apt-get update && apt-get install ${missing[*]}" >&2
      say "If you have them from elsewhere (modules, conda), set GPUSIM_NO_INSTALL=1."
      return 1
    fi
    as_root=(sudo)
  fi
  say "Installing with apt: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Brings .venv up to date with tools/requirements.txt.
install_python_packages() {
  local wanted=$root/tools/requirements.txt installed=$venv/requirements.txt
  if cmp -s "$wanted" "$installed"; then return 0; fi
  say "Installing into .venv the Python packages of tools/requirements.txt"
  python3 -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$wanted" >&2
  cp "$wanted" "$installed"
}

use_ccache() {
  if command -v ccache >/dev/null; then
    export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
  fi
}

# configure [CMAKE_OPTION...]: configures build/ with the preset GPUSIM_PRESET. Without that, a
# new build/ gets the preset "release", and an existing one keeps its settings.
configure() {
  local how=(--preset "${GPUSIM_PRESET:-release}")
  if [[ -z ${GPUSIM_PRESET:-} && -f $root/build/CMakeCache.txt ]]; then how=(); fi
  use_ccache
  say "Configuring build/"
  cmake -S "$root" -B "$root/build" "${how[@]}" "$@" >&2
}

# With the tests, and the Python package for .venv.
configure_all() {
  configure -DGPUSIM_TESTS=ON -DGPUSIM_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python"
}

# build TARGET
build() {
  say "Building"
  cmake --build "$root/build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$1" >&2
}
