#!/bin/bash
# Usage: fetch-kubernetes.sh LAB
# Makes sure that LAB/kubernetes/bin holds Kubernetes' programs and etcd.
# It installs nothing on this machine, and returns at once if they are already there.
set -euo pipefail

lab=$1
tools=$lab/kubernetes
scratch=$tools.scratch
# Written last, and holding this script's checksum, so a broken or outdated fetch does not match.
marker=$tools.fetched
recipe=$(sha256sum <"$0")

is_fetched() {
  [ -d "$tools" ] && [ "$(cat "$marker" 2>/dev/null)" = "$recipe" ]
}

fetch_kubernetes() {
  if ! command -v micromamba >/dev/null; then
    echo "The lab takes Kubernetes from conda-forge, so it needs micromamba on the PATH." >&2
    exit 1
  fi
  MAMBA_ROOT_PREFIX=$scratch/mamba micromamba create --quiet --yes --prefix "$tools" --channel conda-forge \
    kubernetes-server=1.34 kubernetes-client=1.34
}

# conda-forge and bookworm have etcd 3.4, which refuses streaming lists. apt gets a state of its own to read trixie.
fetch_etcd() {
  local apt=(
    apt-get -qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=/nonexistent
    -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch" -o Acquire::Languages=none
  )
  local mirror
  mirror=$(bash "$(dirname "$0")/debian-mirror.sh")
  mkdir -p "$scratch/lists/partial"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$scratch/sources.list"
  "${apt[@]}" update
  (cd "$scratch" && "${apt[@]}" download etcd-server && dpkg -x etcd-server_*.deb etcd)
  cp "$scratch/etcd/usr/bin/etcd" "$tools/bin/"
}

if is_fetched; then exit 0; fi

mkdir -p "$lab"
# Another run may be fetching them now.
exec 9>"$tools.lock"
flock 9
if is_fetched; then exit 0; fi

rm -rf "$marker" "$tools" "$scratch"
fetch_kubernetes
fetch_etcd
rm -rf "$scratch"
echo "$recipe" >"$marker"
