#!/bin/bash
# Runs the unit tests under ASan and UBSan, and the runtime's threads under TSan. The ordinary build must exist.
set -euo pipefail
cd "$(dirname "$0")/.."
jobs=${JOBS:-$(nproc)}

run_suites() {
  local preset=$1
  shift
  cmake --preset "$preset"
  cmake --build --preset "$preset" --parallel "$jobs" --target "${@/%/_test}"
  ctest --test-dir "build/$preset" --parallel "$jobs" --output-on-failure --tests-regex "^($(IFS='|' && echo "$*"))$"
}

mapfile -t unit_suites < <(sed -n 's/^nanscope_test(\([a-z_]*\).*/\1/p' tests/{,*/}*/CMakeLists.txt)
# A limit on time holds for the ordinary build, whose suite checks it.
GTEST_FILTER=-Ranks.MergesAThousandInUnderTenSeconds run_suites sanitize "${unit_suites[@]}"
run_suites threads runtime

# The injected library itself, in a program whose 32 threads launch at once on the simulator, and in one that keeps
# the tracker busy. The programs only link TSan, since nvcc's launch stubs race.
cmake --build --preset threads --parallel "$jobs" --target nanscope_inject
nvcc=$(sed -n 's/^NVCC:FILEPATH=//p' build/release/CMakeCache.txt)
run_with_threads() {
  "$nvcc" -arch=sm_90 -cudart=none -Lbuild/release/simulator -ltsan -lcuda "tests/gpu/$1" -o build/threads/program
  rm -rf build/threads/records && mkdir build/threads/records
  LD_LIBRARY_PATH=build/release/simulator NANSCOPE_OUT=build/threads/records TSAN_OPTIONS=ignore_noninstrumented_modules=1 \
    CUDA_INJECTION64_PATH=build/threads/lib/nanscope/libnanscope_inject.so build/threads/program "${@:2}"
  build/release/bin/nanscope report build/threads/records
}
run_with_threads runtime/load.cu threads | grep "checked 1600 of 1600"
WAITS=1 LAUNCHES=2000 run_with_threads programs/flow.cu scaler_recovers flood | grep "reached the host"
