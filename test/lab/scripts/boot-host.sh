#!/bin/bash
# One boot of a lab host: systemd as PID 1, on an overlay, in namespaces of its own. Prints systemd's pid.
# A reboot ends this process with SIGHUP, and a power-off with SIGINT.
#
# HOST_NAME, HOST_NUMBER  its name, and the last part of its address
# HOST_FOLDER             holds what the host writes, from boot to boot
# HOST_BASE               the root file system under the overlay
# HOST_CGROUP             a new cgroup for this boot
# HOST_V1_CGROUPS         for cgroup v1, a word CONTROLLERS:PREFIX for each hierarchy. New cgroups begin with PREFIX
# LAB_NETWORK             the lab's network namespace, as a path
# LAB_NODE                the Node.js program that the host gets, if any
# LAB_CAPABILITIES        what to take out of the bounding set
set -euo pipefail
umask 022

read -ra v1_cgroups <<<"${HOST_V1_CGROUPS:-}"

join_v1_cgroup() {
  mkdir -p "$1"
  # A new cpuset has no processors and no memory.
  for file in cpuset.cpus cpuset.mems; do
    if [ -e "$1/$file" ]; then cat "$1/../$file" >"$1/$file"; fi
  done
  echo $$ >"$1/cgroup.procs"
}

if [ $$ != 1 ]; then
  for entry in "${v1_cgroups[@]}"; do join_v1_cgroup "${entry#*:}-${HOST_CGROUP##*/}"; done
  mkdir "$HOST_CGROUP"
  echo $$ >"$HOST_CGROUP/cgroup.procs"
  exec env --default-signal unshare --mount --pid --net --uts --ipc --cgroup --fork --kill-child bash "$0"
fi

root=$HOST_FOLDER/root
# /proc is still the machine's, so it tells our pid as the machine sees it.
read -r outer_pid _ </proc/self/stat

join_network() {
  local link=host$HOST_NUMBER in_lab=(nsenter "--net=$LAB_NETWORK")
  # The last boot's link may not have gone yet.
  "${in_lab[@]}" ip link delete "$link" 2>/dev/null || true
  "${in_lab[@]}" ip link add "$link" type veth peer name eth0 \
    address "$(printf '02:77:00:00:01:%02x' "$HOST_NUMBER")" netns "/proc/$outer_pid/ns/net"
  "${in_lab[@]}" ip link set "$link" master br0 up
  ip link set lo up
  ip address add "10.77.0.$HOST_NUMBER/24" dev eth0
  ip link set eth0 up
}

mount_disks() {
  mkdir -p "$HOST_FOLDER"/{upper,work,root}
  mount -t overlay overlay -o "lowerdir=$HOST_BASE,upperdir=$HOST_FOLDER/upper,workdir=$HOST_FOLDER/work" "$root"
  # A container's overlay cannot lie on another overlay.
  for runtime in docker containerd kubelet; do
    mkdir -p "$HOST_FOLDER/$runtime" "$root/var/lib/$runtime"
    mount --bind "$HOST_FOLDER/$runtime" "$root/var/lib/$runtime"
  done
  if [ -n "$LAB_NODE" ]; then
    touch "$root/usr/local/bin/node"
    mount --bind -o ro "$LAB_NODE" "$root/usr/local/bin/node"
  fi
  mount -t tmpfs -o mode=755 tmpfs "$root/run"
}

# The kernel is the machine's, so of its settings only the host's own network and name may be written.
mount_kernel() {
  mount -t proc proc "$root/proc"
  mount --bind "$root/proc/sys" "$root/proc/sys"
  mount --bind "$root/proc/sys/net" "$root/proc/sys/net"
  mount --bind "$root/proc/sys/kernel/hostname" "$root/proc/sys/kernel/hostname"
  mount -o remount,bind,ro "$root/proc/sys"
  if [ -e "$root/proc/sysrq-trigger" ]; then
    mount --bind -o ro "$root/proc/sysrq-trigger" "$root/proc/sysrq-trigger"
  fi
  mount -t sysfs -o ro sysfs "$root/sys"
  # The kernel's boot ID never changes, so each boot covers it with a new one.
  cat /proc/sys/kernel/random/uuid >"$root/run/.boot_id"
  mount --bind -o ro "$root/run/.boot_id" "$root/proc/sys/kernel/random/boot_id"
}

mount_cgroups() {
  local top=$root/sys/fs/cgroup
  if [ ${#v1_cgroups[@]} = 0 ]; then
    mount -t cgroup2 cgroup2 "$top"
    return
  fi
  mount -t tmpfs -o mode=755 tmpfs "$top"
  for controllers in "${v1_cgroups[@]%%:*}"; do
    mkdir "$top/${controllers#name=}"
    mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "$top/${controllers#name=}"
  done
  mkdir "$top/unified"
  mount -t cgroup2 cgroup2 "$top/unified"
  mount -o remount,ro "$top"
  init_settings+=(SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1 systemd.unified_cgroup_hierarchy=0)
}

mount_devices() {
  mount -t tmpfs -o mode=755 tmpfs "$root/dev"
  cp -a /dev/{null,zero,full,random,urandom,tty} "$root/dev/"
  mkdir "$root"/dev/{pts,shm}
  mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts "$root/dev/pts"
  ln -s pts/ptmx "$root/dev/ptmx"
  mount -t tmpfs tmpfs "$root/dev/shm"
}

enter_root() {
  mkdir -p "$root/.old"
  cd "$root"
  pivot_root . .old
  cd /
  export PATH=/usr/sbin:/usr/bin
  hash -r
  umount --lazy /.old
  rmdir /.old
  mount --make-rshared /
}

init_settings=()
join_network
mount_disks
mount_kernel
mount_cgroups
mount_devices
echo "$HOST_NAME" >"$root/etc/hostname"
enter_root
hostname "$HOST_NAME"

# Only now is it safe for a test to enter: until here, / was the machine's.
echo "$outer_pid"
exec setpriv --bounding-set "$LAB_CAPABILITIES" env -i container=lab /lib/systemd/systemd "${init_settings[@]}" >&2
