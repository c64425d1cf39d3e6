#!/bin/bash
# Packs a finished build as a wheel in FOLDER, beside the wheels that it depends on. The folder then installs without a
# network: pip install --no-index --find-links FOLDER nanscope
#
# auditwheel refuses a build that would not run on PLATFORM. Without one, it finds the oldest glibc that will do.
set -euo pipefail
if (($# != 2 && $# != 3)); then
  echo "usage: $0 BUILD_FOLDER FOLDER [PLATFORM]" >&2
  exit 2
fi
root=$(realpath "$(dirname "$0")/..")
build=$(realpath "$1")
platform=${3-auto}
machine=$(sed -n 's/^set(CMAKE_SYSTEM_PROCESSOR "\(.*\)")/\1/p' "$build"/CMakeFiles/*/CMakeSystem.cmake | sort --unique)

"$root/scripts/setup.sh" --wheel
export PATH=$root/.deps/wheel/bin:$PATH PIP_DISABLE_PIP_VERSION_CHECK=1
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT

_PYTHON_HOST_PLATFORM=linux-$machine pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$scratch/plain" "$root" \
  -C cmake.source-dir=cmake/prebuilt -C cmake.define.NANSCOPE_BUILD="$build"
auditwheel repair --only-plat --plat "$platform" --wheel-dir "$scratch/audited" "$scratch"/plain/*.whl

# pip takes only the tags that it is given, and NVIDIA's wheels have an older one than ours.
wheel=$(echo "$scratch"/audited/*.whl)
tag=${wheel##*-}
mkdir -p "$2" && rm -f "$2"/nanscope-*.whl
pip download --quiet --only-binary :all: --platform "${tag%.whl}" --platform "manylinux_2_25_$machine" --dest "$2" "$wheel"
