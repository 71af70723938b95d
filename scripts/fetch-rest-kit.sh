#!/usr/bin/env bash
# Fetches Apache Iceberg's REST compatibility kit with Maven, once; prints the folder of its jars.
set -euo pipefail

pom="$(cd "$(dirname "$0")/.." && pwd)/tests/rest_kit/pom.xml"
folder="${XDG_CACHE_HOME:-$HOME/.cache}/lakana-build/rest-kit-$(sha256sum <"$pom" | cut -c -12)"
if [[ ! -e $folder/complete ]]; then
  mvn --quiet --batch-mode --file "$pom" dependency:copy-dependencies "-DoutputDirectory=$folder" >&2
  touch "$folder/complete"
fi
echo "$folder"
