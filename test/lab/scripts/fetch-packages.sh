#!/bin/bash
# Usage: fetch-packages.sh LAB SUITE
# Makes sure that LAB/packages-SUITE is a repository of the Debian packages that tests install on hosts, which cannot
# reach a mirror. It installs nothing on this machine, and returns at once if the repository is already there.
set -euo pipefail

lab=$1
suite=$2
root=$lab/root-$suite
repository=$lab/packages-$suite
scratch=$repository.scratch
# What a host lacks depends on the root that it starts from.
marker=$repository.fetched
recipe=$(cat "$0" "$root.built" | sha256sum)

packages=(
  dnf dnf-plugins-core rpm createrepo-c grub2-common sudo nginx nginx-common chrony nftables postgresql python3-psycopg2
  gpg gpg-agent kmod unattended-upgrades
)

is_fetched() {
  [ -d "$repository" ] && [ "$(cat "$marker" 2>/dev/null)" = "$recipe" ]
}

if is_fetched; then exit 0; fi
exec 9>"$repository.lock"
flock 9
if is_fetched; then exit 0; fi

rm -rf "$marker" "$repository" "$scratch"
mkdir -p "$scratch/lists/partial" "$scratch/archives/partial" "$repository"
cp "$root/var/lib/dpkg/status" "$scratch/status"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(bash "$(dirname "$0")/debian-mirror.sh") $suite main" \
  >"$scratch/sources.list"
apt=(
  apt-get -qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=/nonexistent
  -o "Dir::State::Lists=$scratch/lists" -o "Dir::State::status=$scratch/status" -o "Dir::Cache=$scratch"
  -o Dir::Cache::Archives=archives -o Acquire::Languages=none -o Debug::NoLocking=true
)
"${apt[@]}" update
"${apt[@]}" install --download-only --reinstall --no-install-recommends "${packages[@]}"

for file in "$scratch"/archives/*.deb; do
  name=$(dpkg-deb --field "$file" Package).deb
  mv "$file" "$repository/$name"
  dpkg-deb --field "$repository/$name"
  printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' \
    "$name" "$(stat -c %s "$repository/$name")" "$(sha256sum <"$repository/$name" | cut -d' ' -f1)"
done >"$repository/Packages"
rm -rf "$scratch"
echo "$recipe" >"$marker"
