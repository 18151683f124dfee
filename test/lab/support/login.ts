import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../../support/machine.ts";
import type { Host, Lab } from "./lab.ts";

/** A throwaway key that no account has yet: its line for authorized_keys, and a real login with it. */
export function loginKey(lab: Lab, host: Host) {
  const key = join(scratchFolder(), "key");
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", key]);
  const options = [
    "BatchMode=yes",
    "IdentitiesOnly=yes",
    "IdentityAgent=none",
    "StrictHostKeyChecking=accept-new",
    `UserKnownHostsFile=${key}.known`,
  ];
  const flags = ["-F", "/dev/null", "-i", key, ...options.flatMap((option) => ["-o", option])];
  return {
    line: readFileSync(`${key}.pub`, "utf8"),
    logIn: (user: string, command: string) =>
      lab.client(["ssh", ...flags, `${user}@${host.address}`, command]),
  };
}
