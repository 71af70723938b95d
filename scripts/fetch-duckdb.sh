#!/usr/bin/env bash
# Fetches DuckDB's own build of its library, and a C header for it, once; prints their folder.
set -euo pipefail

version=2.0.0-r.1
header_version=1.4.4
header_hash=5bb967dcbcd517670ba5f169f238fb9d6787e53752c60ebe24386169d76941ed
case "$(uname -m)" in
  x86_64) arch=x64 hash=2f9b6e86ad150db10be37ba9488840ef80d13e5bc19cc9c38a67f0969ef3e556 ;;
  aarch64) arch=arm64 hash=7beb1a3497a24a5ae4de0fbd530d369ef32c557e64fef2ccf332ae4e1308a2d5 ;;
  *) echo "No DuckDB build is known for $(uname -m): set DUCKDB_ROOT." >&2; exit 1 ;;
esac

root="${XDG_CACHE_HOME:-$HOME/.cache}/lakana-build/duckdb-$version-$arch"
if [[ ! -d $root ]]; then
  if ! command -v npm >/dev/null; then
    echo "npm fetches DuckDB, and is missing: run scripts/setup.sh, or set DUCKDB_ROOT." >&2
    exit 1
  fi
  mkdir -p "$(dirname "$root")"
  work=$(mktemp -d "$root.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  library=$(npm pack --silent "@duckdb/node-bindings-linux-$arch@$version")
  header=$(npm pack --silent "duckdb@$header_version")
  printf '%s  %s\n' "$hash" "$library" "$header_hash" "$header" | sha256sum --check --quiet >&2
  mkdir files
  tar -xf "$library" -C files --strip-components=1 package/libduckdb.so package/LICENSE
  tar -xf "$header" -C files --strip-components=5 package/src/duckdb/src/include/duckdb.h
  mv -T files "$root" || [[ -d $root ]]
fi
echo "$root"
