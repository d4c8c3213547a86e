#!/usr/bin/env bash
# Lints the JavaScript of the HTML pages with Biome. Usage: tests/html/lint.sh BUILD
# The scripts of a page share their names, so they are linted as one file, BUILD/lint/pages.js: the
# shared scripts, and then each page's own in a block. That finds undeclared and unused names too.
set -euo pipefail
folder=$(realpath "$1")/lint
mkdir -p "$folder"
cd "$(dirname "$0")"
cp biome.json "$folder"
cd ../../kpreport/render/html/assets
{
  cat shared/*.js
  for page in *.html; do
    echo "{"
    cat "${page%.html}"/*.js
    echo "}"
  done
} | grep -vx '"use strict";' >"$folder/pages.js"
cd "$folder"
biome lint --error-on-warnings --colors=off --max-diagnostics=100 pages.js
