#!/bin/bash
# Usage: gate.sh BASE
# Prints, as Markdown, what going from the commit BASE to this checkout would do. Exits 3 if anything would restart.
set -euo pipefail
cd "$(dirname "$0")"

base=$(mktemp -d)
trap 'rm -rf "$base"' EXIT
git archive "$1" site | tar -x -C "$base"
lightfoot plan -f site --from "$base/site" --allow reload --format markdown
