#!/usr/bin/env bash
# Fetches uv from its makers' Python package, once; prints the program's path.
set -euo pipefail

version=0.13.15

program="${XDG_CACHE_HOME:-$HOME/.cache}/lakana-build/uv-$version-$(uname -m)"
if [[ ! -x $program ]]; then
  mkdir -p "$(dirname "$program")"
  work=$(mktemp -d "$program.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  python3 -m venv "$work" >&2
  "$work/bin/pip" install --quiet --disable-pip-version-check --only-binary :all: "uv==$version" >&2
  mv "$work/bin/uv" "$program"
fi
echo "$program"
