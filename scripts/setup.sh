#!/bin/bash
# Installs what a build needs; with --test, --lint or --wheel, what those need. It says what it installs, and leaves
# alone what is there. Packages come from apt, or with PRESET=conda or PRESET=aarch64 from conda-forge, which needs no
# root. NVIDIA's parts are fetched when CMake configures: see cmake/Nvidia.cmake.
set -euo pipefail
cd "$(dirname "$0")/.."
preset=${PRESET:-release}

packages=(g++ make cmake ninja-build python3 python3-pip python3-venv libboost-dev libcli11-dev libfmt-dev nlohmann-json3-dev
  libzstd-dev liblz4-dev liblzma-dev libgtest-dev libgmock-dev)
# nvcc 13.0 takes no GCC after 15. The sysroot is the oldest glibc that the build will run on.
conda_packages=(gxx=15 binutils "sysroot_linux-$(uname -m | sed s/x86_//)=2.28" cmake ninja python=3.13 pip libboost-headers cli11 fmt
  nlohmann_json zstd-static lz4-c lz4-c-static liblzma-static liblzma-devel gtest gmock)
aarch64_tools=(gxx_impl_linux-aarch64=15 sysroot_linux-aarch64=2.28 qemu-execve-aarch64)
aarch64_libraries=(libzstd-dev liblz4-dev liblzma-dev googletest)
sanitizer_wheels=(nvidia-cuda-sanitizer-api==13.2.87 nvidia-cuda-sanitizer-api-cu12==12.9.79)
packing_wheels=(pip scikit-build-core auditwheel==6.8.2 patchelf)
# The fuzzers need clang, the page's tests a browser, completion's tests the shells, and the test of CPython's layout its
# headers.
test_packages=(clang-19 libclang-rt-19-dev chromium fish zsh python3-dev)
conda_test_packages=(fish zsh)
test_wheels=(pytest==9.2.0 pytest-xdist==3.9.0)
# Host stacks are tested on each CPython, and with PyTorch on 3.14. PyPI's PyTorch would bring gigabytes of CUDA.
pythons=(3.9 3.10 3.11 3.12 3.13 3.15)
torch_packages=(python=3.14 'pytorch=2.10.0=cpu_generic*')
# Other versions format and warn differently.
lint_packages=(git clang-format-14 clang-tidy-19)
lint_wheels=(ruff==0.17.8 mypy==2.5.0)

install_packages() {
  local missing=() package
  if ! command -v apt-get > /dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. You need the equivalents of: $*"
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2> /dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  echo "Installing with apt-get: ${missing[*]}"
  if ((EUID != 0)); then
    echo "That needs sudo. With micromamba on PATH, make needs no root: see docs/install.md."
    as_root=(sudo "${as_root[@]}")
  fi
  "${as_root[@]}" apt-get update --quiet=2
  "${as_root[@]}" apt-get install --yes --quiet=2 --no-install-recommends "${missing[@]}"
}

# install_into FOLDER INSTALLER PACKAGE...
install_into() {
  local folder=$PWD/.deps/$1 installer=$2
  shift 2
  [[ -f $folder/installed && $(< "$folder/installed") == "$*" ]] && return
  echo "Installing into ${folder#"$PWD"/}: $*"
  "$installer" "$folder" "$@"
  echo "$*" > "$folder/installed"
}

from_pypi() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check --upgrade "${@:2}"
}

from_conda_forge() {
  if ! command -v micromamba > /dev/null; then
    echo "That needs micromamba on PATH: see docs/install.md." >&2
    exit 1
  fi
  rm -rf "$1"  # It refuses a folder that an interrupted install left.
  micromamba create --yes --override-channels --channel conda-forge --prefix "$@" > /dev/null  # --quiet hides errors too.
}

from_pypi_for_aarch64() {
  python3 -m pip install --quiet --disable-pip-version-check --root-user-action ignore --no-deps --upgrade \
    --platform manylinux_2_25_aarch64 --target "$@"
}

# apt keeps its lists in the folder, so this needs no root and leaves the machine's own packages alone.
from_debian_for_aarch64() {
  local folder=$1 package
  local apt=(apt-get --quiet=2 -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id --user --name)"
    -o Dir::State="$folder/apt" -o Dir::Cache="$folder/apt" -o Dir::Etc::SourceList="$folder/apt/sources.list" -o Dir::Etc::SourceParts=-)
  rm -rf "$folder" && mkdir -p "$folder/apt/lists/partial"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian bookworm main" > "$folder/apt/sources.list"
  "${apt[@]}" update
  (cd "$folder/apt" && "${apt[@]}" download "${@:2}")
  for package in "$folder"/apt/*.deb; do dpkg-deb --extract "$package" "$folder"; done
}

install_pythons() {
  local version
  if ! command -v micromamba > /dev/null; then
    echo "Without micromamba, PyTorch and other versions of Python are not installed. The tests that need them will fail."
    return
  fi
  install_into python/torch from_conda_forge "${torch_packages[@]}"
  for version in "${pythons[@]}"; do
    command -v "python$version" > /dev/null || install_into "python/$version" from_conda_forge "python=$version"
  done
}

install_for_building() {
  if [[ $preset == release ]]; then
    install_packages "${packages[@]}"
    return
  fi
  install_into conda from_conda_forge "${conda_packages[@]}"
  if [[ $preset == aarch64 ]]; then
    install_into aarch64/tools from_conda_forge "${aarch64_tools[@]}"
    install_into aarch64/debian from_debian_for_aarch64 "${aarch64_libraries[@]}"
    install_into aarch64/sanitizer from_pypi_for_aarch64 "${sanitizer_wheels[@]}"
  fi
}

install_for_testing() {
  if [[ $preset == release ]]; then
    install_packages "${test_packages[@]}"
  else
    install_into shells from_conda_forge "${conda_test_packages[@]}"
  fi
  install_into test from_pypi "${test_wheels[@]}"
  install_pythons
}

case "$*" in
  "") install_for_building ;;
  --test)
    install_for_building
    install_for_testing
    ;;
  --lint)
    install_packages "${packages[@]}" "${lint_packages[@]}"
    install_into lint from_pypi "${lint_wheels[@]}"
    ;;
  --wheel) install_into wheel from_pypi "${packing_wheels[@]}" ;;
  *)
    echo "usage: $0 [--test | --lint | --wheel]" >&2
    exit 2
    ;;
esac
