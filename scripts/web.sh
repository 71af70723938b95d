#!/usr/bin/env bash
# Builds, checks or formats the web page, after installing the packages that this takes.
# Usage: web.sh build FOLDER | lint | format
set -euo pipefail

[[ ${1:-} != build ]] || folder=$(realpath -m "${2:?the folder to build into}")
cd "$(dirname "$0")/../web"

# install TOOL NPM_OPTION
install() {
  [[ -x node_modules/.bin/$1 ]] && cmp -s package-lock.json node_modules/installed.json && return
  npm ci --loglevel=error "$2" >&2 || exit
  cp package-lock.json node_modules/installed.json
}

PATH=$PWD/node_modules/.bin:$PATH
case ${1:-} in
  build) install vite --omit=dev && vite build --logLevel warn --emptyOutDir --outDir "$folder" ;;
  lint) install biome --include=dev && tsc && biome check --error-on-warnings ;;
  format) install biome --include=dev && biome check --write --linter-enabled=false ;;
  *) echo "Usage: $0 build FOLDER | lint | format" >&2 && exit 2 ;;
esac
