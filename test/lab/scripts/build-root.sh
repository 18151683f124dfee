#!/bin/bash
# Usage: build-root.sh LAB SUITE
# Makes sure that LAB/root-SUITE holds the root file system that lab hosts start from.
# It installs nothing on this machine, and returns at once if the root is already there.
set -euo pipefail

lab=$1
suite=$2
root=$lab/root-$suite
# Written last, and holding this script's checksum, so a broken or outdated build does not match.
marker=$root.built
recipe=$(sha256sum <"$0")

packages=(
  systemd systemd-sysv dbus iproute2 iptables procps curl ca-certificates
  docker.io docker-registry containernetworking-plugins busybox-static
  nginx-light openssh-server chrony acl attr
)
# Nothing on a host may reach out, or touch the state of the kernel that it shares.
masked=(
  apt-daily.timer apt-daily-upgrade.timer e2scrub_all.timer e2scrub_reap.service fstrim.timer
  systemd-sysctl.service systemd-binfmt.service systemd-modules-load.service systemd-pstore.service
  proc-sys-fs-binfmt_misc.automount console-getty.service getty-static.service
  sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount sys-fs-fuse-connections.mount
  systemd-journald-audit.socket
)
disabled=(docker-registry.service chrony.service)
if [ "$suite" != bookworm ]; then
  packages+=(docker-cli etcd-server)
  disabled+=(etcd.service)
fi

is_built() {
  [ -d "$root" ] && [ "$(cat "$marker" 2>/dev/null)" = "$recipe" ]
}

bootstrap() {
  local tools=$root.tools from
  from=$(bash "$(dirname "$0")/debian-mirror.sh")
  rm -rf "$tools"
  mkdir "$tools"
  (cd "$tools" && apt-get download debootstrap && dpkg -x debootstrap_*.deb .)
  DEBOOTSTRAP_DIR=$tools/usr/share/debootstrap "$tools/usr/sbin/debootstrap" --variant=minbase "$suite" "$root" "$from"
  rm -rf "$tools"
}

install_packages() {
  # Keeps the packages from starting their daemons on this machine.
  printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
  chmod +x "$root/usr/sbin/policy-rc.d"
  echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/lab"
  cp /etc/hosts "$root/etc/hosts"
  chroot "$root" apt-get update
  DEBIAN_FRONTEND=noninteractive chroot "$root" apt-get install -y --no-install-recommends "${packages[@]}"
  chroot "$root" apt-get clean
  rm "$root/usr/sbin/policy-rc.d"
}

configure() {
  chroot "$root" systemctl mask "${masked[@]}"
  chroot "$root" systemctl disable "${disabled[@]}"
  # A host may not set the clock, so chronyd only watches it.
  echo 'DAEMON_OPTS="-x"' >"$root/etc/default/chrony"
  mkdir -p "$root/etc/systemd/system/chrony.service.d"
  printf '[Unit]\nConditionCapability=\n' >"$root/etc/systemd/system/chrony.service.d/lab.conf"
  rm -f "$root/etc/resolv.conf"
  : >"$root/etc/resolv.conf"
  : >"$root/etc/machine-id"
  echo '127.0.0.1 localhost' >"$root/etc/hosts"
}

if is_built; then exit 0; fi

if [ -z "${LAB_BUILD_IS_ISOLATED:-}" ]; then
  mkdir -p "$lab"
  # The lock makes other runs wait. The namespaces take the build's mounts and processes away when it ends.
  LAB_BUILD_IS_ISOLATED=1 exec flock "$root.lock" unshare --mount --pid --fork --kill-child --mount-proc bash "$0" "$@"
fi

umask 022
rm -rf "$marker" "$root"
bootstrap
mount -t proc proc "$root/proc"
install_packages
configure
umount "$root/proc"
echo "$recipe" >"$marker"
echo "Built $root in $SECONDS s."
