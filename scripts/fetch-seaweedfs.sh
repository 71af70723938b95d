#!/usr/bin/env bash
# Fetches SeaweedFS, the tests' S3 server, from conda-forge, once; prints the program's path.
# Exits with 3 if that needs micromamba, and there is none.
set -euo pipefail

version=4.18

folder="${XDG_CACHE_HOME:-$HOME/.cache}/lakana-build/seaweedfs-$version-$(uname -m)"
mkdir -p "$(dirname "$folder")"
exec 9>"$folder.lock"
flock 9
if [[ ! -e $folder/complete ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "The S3 tests need SeaweedFS from conda-forge: put micromamba on PATH, and run them again." >&2
    exit 3
  fi
  rm -rf "$folder"
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge \
    "seaweedfs=$version" >&2
  touch "$folder/complete"
fi
echo "$folder/bin/weed"
