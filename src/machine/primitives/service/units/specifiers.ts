// The `%` specifiers of systemd.unit(5), as the system's manager fills them in.
import { bytesAt, type Disk } from "#model/disk.ts";
import { keyAt } from "../../disk/shared-edit.ts";
import { partsOfName } from "./names.ts";

/** The user and the home are the manager's, whatever `User=` says. */
// prettier-ignore
const FIXED: Record<string, string> = {
  "%": "%", C: "/var/cache", D: "/usr/share", E: "/etc", L: "/var/log", S: "/var/lib", t: "/run", T: "/tmp",
  V: "/var/tmp", g: "root", G: "0", h: "/root", u: "root", U: "0",
};

// prettier-ignore
const OS_RELEASE_KEYS: Record<string, string> = {
  o: "ID", w: "VERSION_ID", W: "VARIANT_ID", B: "BUILD_ID", M: "IMAGE_ID", A: "IMAGE_VERSION",
};

/** Those that depend on the machine are filled in only if its `disk` is given. One that is not known stays. */
export function expandSpecifiers(text: string, unit: string, disk?: Disk): string {
  return text.replace(
    /%(.)/g,
    (specifier, letter: string) =>
      FIXED[letter] ?? ofName(unit)[letter] ?? (disk && ofMachine(disk, letter)) ?? specifier,
  );
}

function ofName(unit: string): Record<string, string> {
  const { stem, prefix, instance } = partsOfName(unit);
  const last = prefix.slice(prefix.lastIndexOf("-") + 1);
  return {
    n: unit,
    N: stem,
    p: prefix,
    P: unescaped(prefix),
    i: instance,
    I: unescaped(instance),
    j: last,
    J: unescaped(last),
    f: `/${unescaped(instance || prefix)}`,
  };
}

/** As `systemd-escape --unescape`. Each `\xNN` is one byte of UTF-8. */
function unescaped(name: string): string {
  return name
    .replaceAll("-", "/")
    .replaceAll(/(?:\\x[\da-f]{2})+/gi, (bytes) =>
      Buffer.from(bytes.replaceAll("\\x", ""), "hex").toString(),
    );
}

function ofMachine(disk: Disk, letter: string): string | undefined {
  const firstWordOf = (path: string): string | undefined => /^[^#\s]+/m.exec(bytesAt(disk, path) ?? "")?.[0];
  if (letter === "H") return firstWordOf("/etc/hostname");
  if (letter === "l") return firstWordOf("/etc/hostname")?.split(".")[0];
  if (letter === "m") return firstWordOf("/etc/machine-id");
  const key = OS_RELEASE_KEYS[letter];
  if (key === undefined) return undefined;
  const value = keyAt(disk, "/etc/os-release", "env", [key]);
  return typeof value === "string" ? value : "";
}
