import { isWithin, parentOf } from "./paths.ts";

const ALL_OF = ["/boot", "/dev", "/proc", "/sys", "/var/lib/dpkg", "/var/lib/rpm", "/var/lib/docker"];

// prettier-ignore
const SHARED = new Set([
  "/", "/bin", "/etc", "/home", "/lib", "/lib32", "/lib64", "/media", "/mnt", "/opt", "/root", "/run", "/sbin", "/srv",
  "/tmp", "/usr", "/var", "/etc/default", "/etc/pam.d", "/etc/security", "/etc/ssh", "/etc/ssl", "/etc/systemd",
  "/etc/systemd/system", "/lib/modules", "/lib/systemd", "/lib/systemd/system", "/usr/lib/modules", "/usr/lib/systemd",
  "/usr/lib/systemd/system", "/var/backups", "/var/cache", "/var/lib", "/var/local", "/var/lock", "/var/log", "/var/mail",
  "/var/opt", "/var/run", "/var/spool", "/var/tmp",
]);

/** Whether the system, or a person, keeps so much in the folder that to make it exclusive must be a mistake. */
export function isSystemFolder(path: string): boolean {
  return (
    SHARED.has(path) ||
    ["/home", "/usr"].includes(parentOf(path)) ||
    /^\/usr\/local\/(?:s?bin|lib|etc|share)$|^(?:\/usr)?\/lib\/[^/]+-linux-[^/]+$/.test(path) ||
    ALL_OF.some((folder) => isWithin(path, folder))
  );
}
