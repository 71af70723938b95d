#!/usr/bin/env bash
# Runs every static check, or with --fix every formatter, on the files given or on all of them.
# Usage, after `make venv`: lint.sh [--fix] [FILE...]
set -uo pipefail

fix=false
if [[ ${1:-} == --fix ]]; then
  fix=true
  shift
fi
root=$(realpath "$(dirname "$0")/..")
# With no paths, git lists the whole checkout; with a folder, what is in it.
(($#)) || set -- "$root"
listed=$(git ls-files --full-name --cached --others --exclude-standard --error-unmatch -- "$@") ||
  exit 2
cd "$root" || exit
tools=build/venv/bin

cpp=() any_cpp=() python=() typed=() shell=() web=()
while read -r file; do
  [[ -f $file ]] || continue
  case $file in
    web/*) web+=("$file") ;;
    src/*.cc | src/*.h) cpp+=("$file") any_cpp+=("$file") ;;
    *.cc | *.h) any_cpp+=("$file") ;; # Only the portable build can compile these.
    *.sh | .ci/run) shell+=("$file") ;;
    tests/*.py | examples/*.py | sample/*.py) python+=("$file") ;;
    *.py) python+=("$file") typed+=("$file") ;;
  esac
done <<<"$listed"

failed=()
check() {
  echo "-- $1"
  "${@:2}" || failed+=("$1")
}

if $fix; then
  ((${#web[@]})) && check biome scripts/web.sh format
  ((${#any_cpp[@]})) && check clang-format clang-format-19 -i "${any_cpp[@]}"
  ((${#python[@]})) && check "ruff check" $tools/ruff check --fix-only --quiet "${python[@]}"
  ((${#python[@]})) && check "ruff format" $tools/ruff format --quiet "${python[@]}"
else
  ((${#shell[@]})) && check shellcheck shellcheck "${shell[@]}"
  ((${#python[@]})) && check "ruff check" $tools/ruff check --quiet "${python[@]}"
  ((${#python[@]})) && check "ruff format" $tools/ruff format --diff --quiet "${python[@]}"
  ((${#typed[@]})) && check mypy $tools/mypy "${typed[@]}"
  ((${#web[@]})) && check "tsc and biome" scripts/web.sh lint
  ((${#any_cpp[@]})) && check clang-format clang-format-19 --dry-run --Werror "${any_cpp[@]}"
  ((${#cpp[@]})) && check "folder order" $tools/python scripts/folder_order.py "${cpp[@]}"
  ((${#cpp[@]})) && check "Linux-only calls" $tools/python scripts/linux_only.py "${cpp[@]}"
  ((${#cpp[@]})) && check "private names" $tools/python scripts/private_names.py
  ((${#cpp[@]})) && check "table owners" $tools/python scripts/table_owners.py
  check "error wording" $tools/python scripts/error_wording.py
  ((${#cpp[@]})) && check clang-tidy $tools/python scripts/tidy.py "${cpp[@]}"
fi

if ((${#failed[@]})); then
  printf 'Failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
