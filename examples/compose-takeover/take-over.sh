#!/bin/sh
# Usage: take-over.sh SERVICE
# Makes one service of the running stack Lightfoot's, and stops if that would change or disturb anything.
set -eu
cd "$(dirname "$0")"

mkdir -p site
lightfoot import compose.yaml --service "$1" >"site/$1.yaml"
# Exits 3 unless the container runs exactly as the module says.
lightfoot plan -f "site/$1.yaml" --exit-code
lightfoot apply -f "site/$1.yaml" --allow none
