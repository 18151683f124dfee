#!/bin/bash
# Usage: rotate.sh IDENTITY KEY
# Gives one key of the Secret "shared" a new random value, and commits it. Only the encrypted file touches the disk.
set -euo pipefail
identity=$(realpath "$1")
key=$2
file=site/shared.yaml.age
cd "$(dirname "$0")"

if [ -e "$file" ]; then
  others=$(age --decrypt --identity "$identity" "$file" | grep -v "^  $key: ")
else
  others=$'apiVersion: v1\nkind: Secret\nmetadata: {name: shared}\nstringData:'
fi
printf '%s\n  %s: "%s"\n' "$others" "$key" "$(openssl rand -hex 24)" |
  age --armor --recipient "$(age-keygen -y "$identity")" --output "$file.new"
mv "$file.new" "$file"
git add "$file"
git commit --quiet --message "Rotate $key" -- "$file"
