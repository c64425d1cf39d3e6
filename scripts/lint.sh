#!/bin/bash
# Runs every linter, and fails at the end if any did. Usage: scripts/lint.sh BUILD_FOLDER | --fix-format
set -uo pipefail
cd "$(dirname "$0")/.." || exit
tools=.deps/lint/bin

files() { git ls-files --cached --others --exclude-standard -- "$@"; }
mapfile -t cpp_files < <(files '*.h' '*.cpp' '*.cu' '*.cuh')

if [[ $1 == --fix-format ]]; then
  clang-format-14 -i "${cpp_files[@]}" && $tools/ruff format --quiet
  exit
fi

# It reads each target as one file, as the compiler does. The largest go first, so that no core waits for the last.
tidy() {
  sed -n 's/^ *"file": "\(.*\.c[px][px]\)",\?$/\1/p' "$1/compile_commands.json" | sort --unique |
    while read -r file; do [[ ! -f $file ]] || echo "$(grep --count '^#include' "$file") $file"; done | sort --numeric-sort --reverse | cut -d ' ' -f 2- |
    xargs --delimiter='\n' --max-args=1 --max-procs="${JOBS:-$(nproc)}" clang-tidy-19 --quiet -p "$1" 2>&1 |
    { grep --invert-match ' warnings\? generated\.$' || true; }
}

failed=()
check() {
  local name=$1 start=$SECONDS
  shift
  "$@" || failed+=("$name")
  echo "lint: $name took $((SECONDS - start)) s"
}

check sources scripts/check_sources.py
check clang-format clang-format-14 --dry-run --Werror "${cpp_files[@]}"
check ruff $tools/ruff check --quiet
check "ruff format" $tools/ruff format --check --quiet
check mypy $tools/mypy
check clang-tidy tidy "$1"

if ((${#failed[@]})); then
  echo "lint: failed: ${failed[*]}" >&2
  exit 1
fi
