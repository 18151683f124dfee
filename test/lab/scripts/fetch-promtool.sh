#!/bin/bash
# Usage: fetch-promtool.sh LAB
# Makes sure that LAB holds Debian's promtool, and prints its path. To install the package would start a server.
set -euo pipefail

program=$1/promtool
scratch=$program.scratch

mkdir -p "$1"
# Another run may be fetching it now.
exec 9>"$program.lock"
flock 9
if [ ! -e "$program" ]; then
  rm -rf "$scratch"
  mkdir "$scratch"
  cd "$scratch"
  # It has a package of its own after bookworm.
  { apt-get download promtool || apt-get download prometheus; } >&2
  dpkg-deb --extract ./*.deb .
  mv usr/bin/promtool "$program"
  rm -rf "$scratch"
fi
echo "$program"
