#!/bin/bash
# Usage: unshare --net keep-lab.sh FOLDER CGROUP [V1_CGROUP_PREFIX...]
# Holds one lab's network, which has no route out, until standard input closes. It closes however the test runner
# ends, so this is where the lab's processes and files are cleared away.
set -euo pipefail

folder=$1
cgroup=$2
v1_prefixes=("${@:3}")

clear_away() {
  # The cgroup lists every process of every host, and cannot be removed until they have all gone.
  for _ in $(seq 600); do
    [ -d "$cgroup" ] || break
    find "$cgroup" -name cgroup.procs -exec cat {} + | xargs -r kill -KILL || true
    find "$cgroup" -depth -type d -exec rmdir {} + || sleep 0.05
  done
  for prefix in "${v1_prefixes[@]}"; do
    find "$prefix"-* -depth -type d -exec rmdir {} + || true
  done
  rm -rf --one-file-system "$folder"
}
trap 'clear_away >/dev/null 2>&1' EXIT

mkdir -p "$folder"
mkdir "$cgroup"
ip link set lo up
ip link add br0 type bridge
ip address add 10.77.0.1/24 dev br0
ip link set br0 address 02:77:00:00:00:01 up

echo ready
cat >/dev/null
