#!/bin/bash
# Installs what a build needs on Debian or Ubuntu; with --test or --lint, what those need too. It says what it installs,
# and leaves alone what is there. NVIDIA's parts are fetched when CMake configures: see cmake/Nvidia.cmake.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(g++ make cmake ninja-build python3 python3-pip python3-venv libboost-dev libcli11-dev libfmt-dev nlohmann-json3-dev
  libzstd-dev liblz4-dev liblzma-dev libgtest-dev libgmock-dev)
# The fuzzers need clang, the page's tests a browser, completion's tests the shells, and the test of CPython's layout its
# headers.
test_packages=(clang-19 libclang-rt-19-dev chromium fish zsh python3-dev)
test_wheels=(pytest==9.2.0 pytest-xdist==3.9.0)
# Host stacks are tested on each CPython, and with PyTorch on the last. PyPI's PyTorch would bring gigabytes of CUDA.
pythons=(3.9 3.10 3.11 3.12 3.13)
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
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  echo "Installing with apt-get: ${missing[*]}"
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
  "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

from_conda_forge() {
  rm -rf "$1"  # It refuses a folder that an interrupted install left.
  micromamba create --yes --override-channels --channel conda-forge --prefix "$@" > /dev/null  # --quiet hides errors too.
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

case "$*" in
  "") install_packages "${packages[@]}" ;;
  --test)
    install_packages "${packages[@]}" "${test_packages[@]}"
    install_into test from_pypi "${test_wheels[@]}"
    install_pythons
    ;;
  --lint)
    install_packages "${packages[@]}" "${lint_packages[@]}"
    install_into lint from_pypi "${lint_wheels[@]}"
    ;;
  *)
    echo "usage: $0 [--test | --lint]" >&2
    exit 2
    ;;
esac
