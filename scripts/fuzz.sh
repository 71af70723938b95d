#!/usr/bin/env bash
# Runs fuzz targets, by default all, JOBS at once. Each keeps its corpus, log and findings in
# build/address/fuzz/. Usage, after `make fuzz` has built the program: fuzz.sh SECONDS [TARGET...]
set -uo pipefail
cd "$(dirname "$0")/../build/address" || exit

run() {
  local log=fuzz/$2.log
  if bin/fuzz "$2" "fuzz/$2" -max_total_time="$1" -timeout=25 -rss_limit_mb=2048 -max_len=8192 \
    -len_control=0 -artifact_prefix="fuzz/$2-" &>"$log"; then
    echo "$2: $(grep DONE "$log")"
  else
    tail -n 40 "$log" >&2
    echo "$2 failed. To see it again: build/address/bin/fuzz $2 build/address/fuzz/$2-FILE" >&2
    return 1
  fi
}
export -f run

mkdir -p fuzz
{ if (($# > 1)); then printf '%s\n' "${@:2}"; else bin/fuzz; fi; } |
  xargs --no-run-if-empty --max-procs="${JOBS:-1}" --max-args=1 bash -c 'run "$@"' run "$1"
