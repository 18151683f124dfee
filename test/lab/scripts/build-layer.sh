#!/bin/bash
# Usage: build-layer.sh LAB SUITE PACKAGE...
# Makes sure that LAB holds a layer over the hosts' root with these Debian packages, and prints its folder.
# It installs nothing on this machine, and returns at once if the layer is already there.
set -euo pipefail

lab=$1
root=$lab/root-$2
packages=("${@:3}")
recipe=$({ cat "$0" "$root.built" && printf '%s\n' "${packages[@]}" | sort; } | sha256sum | cut -c1-16)
layer=$lab/layer-$recipe
scratch=$layer.scratch

install_packages() {
  local top=$scratch/top
  rm -rf "$scratch"
  mkdir -p "$scratch"/{upper,work,top}
  mount -t overlay overlay -o "lowerdir=$root,upperdir=$scratch/upper,workdir=$scratch/work" "$top"
  mount -t proc proc "$top/proc"
  mount -t tmpfs tmpfs "$top/run"
  mount -t tmpfs tmpfs "$top/dev"
  cp -a /dev/{null,zero,random,urandom} "$top/dev/"
  mkdir -m 1777 "$top/dev/shm" "$top/run/lock"
  ln -s /proc/self/fd "$top/dev/fd"
  # Keeps the packages from starting their daemons on this machine.
  printf '#!/bin/sh\nexit 101\n' >"$top/usr/sbin/policy-rc.d"
  chmod +x "$top/usr/sbin/policy-rc.d"
  local install=(chroot "$top" apt-get install -y --no-install-recommends "${packages[@]}")
  for file in hosts resolv.conf; do mount --bind -o ro "/etc/$file" "$top/etc/$file"; done
  "${install[@]}" --download-only
  umount "$top"/etc/{hosts,resolv.conf}
  # Some packages' scripts run their own server for a moment, so they get a network with nothing on it.
  LC_ALL=C.UTF-8 DEBIAN_FRONTEND=noninteractive unshare --net sh -c 'ip link set lo up && exec "$@"' - "${install[@]}"
  chroot "$top" apt-get clean
  rm "$top/usr/sbin/policy-rc.d"
  umount --recursive --lazy "$top"
}

if [ ! -d "$layer" ]; then
  if [ -z "${LAB_BUILD_IS_ISOLATED:-}" ]; then
    # The lock makes other runs wait. The namespaces take the build's mounts and processes away when it ends.
    LAB_BUILD_IS_ISOLATED=1 exec flock "$layer.lock" unshare --mount --pid --ipc --fork --kill-child --mount-proc bash "$0" "$@"
  fi
  umask 022
  install_packages >&2
  # Nothing new starts at a boot, so that a test pays only for what it starts, and no two want one port.
  find "$scratch/upper/etc" -type l \( -path '*.wants/*' -o -path '*/rc?.d/S*' \) -delete
  mv "$scratch/upper" "$layer"
  rm -rf "$scratch"
fi
echo "$layer"
