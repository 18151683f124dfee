#!/bin/bash
# Usage: fetch-compose.sh LAB
# Makes sure that LAB holds Docker Compose, which is one static program, and prints its path.
set -euo pipefail

version=5.5.1
program=$1/docker-compose-$version
scratch=$program.scratch

mkdir -p "$1"
# Another run may be fetching it now.
exec 9>"$program.lock"
flock 9
if [ ! -e "$program" ]; then
  if ! command -v micromamba >/dev/null; then
    echo "The lab takes Compose from conda-forge, so it needs micromamba on the PATH." >&2
    exit 1
  fi
  rm -rf "$scratch"
  micromamba create --quiet --yes --always-copy --prefix "$scratch" --channel conda-forge "docker-compose=$version" >&2
  mv "$scratch/bin/docker-compose" "$program"
  rm -rf "$scratch"
fi
echo "$program"
