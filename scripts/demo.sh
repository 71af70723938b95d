#!/usr/bin/env bash
# Runs a fresh copy of examples/weather on the real data, and prints its result.
set -euo pipefail
cd "$(dirname "$0")/.."

data=$(scripts/fetch-nycflights13.sh)
PATH=$PWD/build/bin:$PATH
# The demo replaces tables: keep it away from any instance that this shell is set up for.
unset "${!LAKANA_@}"

rm -rf build/demo
cp -r examples/weather build/demo
cd build/demo
cp "$data/weather.csv" "$data/airports.csv" .
echo '/*.csv' >.lakanaignore

show() {
  printf '\n$ lakana %s\n' "$1" >&2
  eval "lakana --local $1"
}

echo "Hourly weather at New York's airports in 2013, from Hadley Wickham's nycflights13 (CC0)." >&2
show 'lock'
show 'load weather.csv raw.weather --mode replace'
show 'load airports.csv raw.airports --mode replace'
show 'run'
show 'sql "FROM gold.station_summary ORDER BY station"'
show 'sql "FROM gold.station_ranking ORDER BY rank"'
printf '\nThe tables are in build/demo. Try: build/bin/lakana -C build/demo table list\n' >&2
