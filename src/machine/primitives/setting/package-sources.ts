// The files that tell a package manager where to find packages, and how.
import { isWithin } from "#model/paths.ts";

const SOURCES = [
  "/etc/apt/sources.list",
  "/etc/apt/sources.list.d",
  "/etc/apt/keyrings",
  "/etc/apt/trusted.gpg",
  "/etc/apt/trusted.gpg.d",
  "/etc/apt/auth.conf",
  "/etc/apt/auth.conf.d",
  "/usr/share/keyrings",
  "/etc/yum.repos.d",
  "/etc/pki/rpm-gpg",
  "/etc/dnf/vars",
];

/** Whether the lists of packages depend on it. */
export function isSource(place: string): boolean {
  return SOURCES.some((each) => isWithin(place, each));
}

/** Whether a package manager reads it, as it also does its pins and its proxy. */
export function isReadByManager(place: string): boolean {
  return isSource(place) || isWithin(place, "/etc/apt") || isWithin(place, "/etc/dnf");
}
