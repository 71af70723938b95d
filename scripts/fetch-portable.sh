#!/usr/bin/env bash
# Fetches the compiler and the libraries of `make dist` from conda-forge, once; prints their folder.
set -euo pipefail

arch=$(uname -m)
list="$(dirname "$0")/../cmake/portable/packages.txt"
mapfile -t packages < <(sed -e '/^#/d' -e '/^$/d' -e "s/@PLATFORM@/linux-${arch/x86_64/64}/" "$list")
key=$(sha256sum <<<"${packages[*]}" | cut -c -12)

folder="${XDG_CACHE_HOME:-$HOME/.cache}/lakana-build/portable-$key-$arch"
mkdir -p "$(dirname "$folder")"
exec 9>"$folder.lock"
flock 9
if [[ ! -e $folder/complete ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "The portable build takes its compiler from conda-forge: put micromamba on PATH, and try again." >&2
    exit 1
  fi
  rm -rf "$folder"
  # Only the package cache has the licences, so it is kept here, where nobody else cleans it.
  export CONDA_PKGS_DIRS=$folder.packages CONDA_OVERRIDE_GLIBC=2.28
  options=(--yes --prefix "$folder" --override-channels --channel conda-forge)
  micromamba create "${options[@]}" "${packages[@]:0:${#packages[@]}-1}" >&2
  micromamba install "${options[@]}" --no-deps "${packages[-1]}" >&2
  touch "$folder/complete"
fi
echo "$folder"
