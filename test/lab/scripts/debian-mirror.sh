#!/bin/bash
# Prints the address of the Debian mirror that this machine's own apt uses.
set -euo pipefail

codename=$(. /etc/os-release && echo "$VERSION_CODENAME")
# shellcheck disable=SC2016 # apt expands these itself.
mirror=$(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' | awk -v want="$codename" '$2 == want && !found++ { print $1 }')
if [ -z "$mirror" ]; then
  echo "apt knows no Debian mirror. Run apt-get update, then try again." >&2
  exit 1
fi
echo "$mirror"
