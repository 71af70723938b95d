#!/usr/bin/env bash
# Runs a command, and fails if it does or if a program of that build leaves a sanitizer's report.
# Usage: sanitize.sh BUILD_FOLDER COMMAND...
set -uo pipefail
shopt -s nullglob

folder=$1/reports
rm -rf "$folder" && mkdir "$folder" || exit
"${@:2}"
status=$?
reports=("$folder"/*)
((${#reports[@]})) || exit $status
cat "${reports[@]}" >&2
exit 1
