#!/usr/bin/env bash
# Fetches Apache Spark, from its makers' Python package, and Iceberg's libraries for it, once; prints
# the folder to use as SPARK_HOME.
set -euo pipefail

version=4.1.3
iceberg_version=1.11.0
declare -A hashes=(
  [iceberg-spark-runtime-4.1_2.13]=d6ea6c5d099288daeb7d5a92061bd3d7d8f296492632b42378e5f2f0e3066242
  [iceberg-aws-bundle]=38f01da7e96850cdd05e6616d758b77b43314b712a8808e3f9a824d56976162f
)

folder="${XDG_CACHE_HOME:-$HOME/.cache}/lakana-build/spark-$version-iceberg-$iceberg_version"
mkdir -p "$(dirname "$folder")"
exec 9>"$folder.lock"
flock 9
if [[ ! -e $folder/complete ]]; then
  if ! command -v mvn >/dev/null; then
    echo "Maven fetches Iceberg's runtime, and is missing: run scripts/setup.sh spark." >&2
    exit 1
  fi
  uv=$("$(dirname "$0")/fetch-uv.sh")
  rm -rf "$folder"
  mkdir "$folder"
  cd "$folder"
  "$uv" pip install --quiet --no-deps --target . "pyspark==$version" >&2
  for name in "${!hashes[@]}"; do
    mvn --quiet --batch-mode dependency:copy -DoutputDirectory=pyspark/jars \
      "-Dartifact=org.apache.iceberg:$name:$iceberg_version" >&2
    echo "${hashes[$name]}  pyspark/jars/$name-$iceberg_version.jar" | sha256sum --check --quiet >&2
  done
  touch complete
fi
echo "$folder/pyspark"
