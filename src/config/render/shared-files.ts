/** Files that the system, a package or another tool also writes. */
const WELL_KNOWN = new Set([
  "/etc/chrony.conf",
  "/etc/chrony/chrony.conf",
  "/etc/containerd/config.toml",
  "/etc/containers/registries.conf",
  "/etc/containers/storage.conf",
  "/etc/crio/crio.conf",
  "/etc/crontab",
  "/etc/crypttab",
  "/etc/default/grub",
  "/etc/dnf/dnf.conf",
  "/etc/docker/daemon.json",
  "/etc/environment",
  "/etc/exports",
  "/etc/fstab",
  "/etc/group",
  "/etc/gshadow",
  "/etc/hosts",
  "/etc/krb5.conf",
  "/etc/modules",
  "/etc/NetworkManager/NetworkManager.conf",
  "/etc/nsswitch.conf",
  "/etc/passwd",
  "/etc/profile",
  "/etc/resolv.conf",
  "/etc/security/limits.conf",
  "/etc/shadow",
  "/etc/shells",
  "/etc/ssh/ssh_config",
  "/etc/ssh/sshd_config",
  "/etc/subgid",
  "/etc/subuid",
  "/etc/sudoers",
  "/etc/sysctl.conf",
  "/etc/systemd/journald.conf",
  "/etc/systemd/logind.conf",
  "/etc/systemd/resolved.conf",
  "/etc/systemd/system.conf",
  "/etc/systemd/timesyncd.conf",
  "/var/lib/kubelet/config.yaml",
]);

/** In any user's home. */
const WELL_KNOWN_ENDINGS = ["/.ssh/authorized_keys", "/.ssh/known_hosts", "/.docker/config.json"];

export function isWellKnownShared(path: string): boolean {
  return WELL_KNOWN.has(path) || WELL_KNOWN_ENDINGS.some((ending) => path.endsWith(ending));
}

/** A file that is found keeps its own mode, so for these a declaration without one says nothing of who may read. */
export function isUsuallyPrivate(path: string): boolean {
  return /^\/etc\/(g?shadow|sudoers|crypttab)$|\/\.(ssh|docker)\//.test(path);
}
