#!/bin/bash
# Runs the unit tests, and CUDA programs on the simulator, under qemu. `make test-aarch64` configures the build first.
set -euo pipefail
cd "$(dirname "$0")/.."
jobs=${JOBS:-$(nproc)}
build=$PWD/build/aarch64
tools=$PWD/.deps/aarch64/tools

if [[ ${1-} != --emulated ]]; then
  mapfile -t suites < <(sed -n 's/^nanscope_test(\([a-z_]*\).*/\1/p' tests/{,*/}*/CMakeLists.txt)
  cmake --build "$build" --parallel "$jobs" --target nanscope_product simulator "${suites[@]/%/_test}"
  # Tests start programs of both machines, so the kernel must choose. From Linux 6.7 a namespace has its own table.
  exec unshare --user --map-root-user --mount "$0" --emulated "^($(IFS='|' && echo "${suites[*]}"))$"
fi

mkdir -p "$build/binfmt"
mount -t binfmt_misc none "$build/binfmt"
printf '%s' ":aarch64:M:18:\\xb7\\x00::$tools/bin/qemu-execve-aarch64:" > "$build/binfmt/register"  # By the ELF header's machine.
export QEMU_LD_PREFIX=$tools/aarch64-conda-linux-gnu/sysroot
ln --symbolic --force "$tools"/lib/gcc/aarch64-*/*/{libstdc++.so.6,libgcc_s.so.1} "$QEMU_LD_PREFIX/lib64"

# The native suite checks these two. One is a limit on time. The other compares ignored signals, and the sysroot's
# libpthread takes over two private ones that posix_spawn leaves ignored.
GTEST_FILTER=-Ranks.MergesAThousandInUnderTenSeconds:Command.LeavesStreamsArgumentsAndStatusAlone \
  ctest --test-dir "$build" --parallel "$jobs" --output-on-failure --tests-regex "$2"

# For an Arm host, a toolkit's nvcc would look for headers and libraries in a folder that it lacks.
cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
headers=$(cached NANSCOPE_CUDA_INCLUDE)
export NVCC_CCBIN=$tools/bin/aarch64-conda-linux-gnu-g++ NVCC_APPEND_FLAGS="-I$headers -I$headers/cccl -cudadevrt none"
export NANSCOPE=$build/bin/nanscope NANSCOPE_SIMULATOR=$build/simulator NANSCOPE_TEST_CACHE=$build/tests/gpu/programs
NVCC=$(cached NVCC) .deps/test/bin/python -m pytest --quiet -n "$jobs" -m simulated \
  tests/gpu/test_verdicts.py tests/gpu/runtime/test_graphs.py
