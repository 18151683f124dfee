import { execFileSync } from "node:child_process";
import type { Host } from "./host.ts";

/** Copies one of this machine's folders to a host, over what is there. */
export async function copyFolder(folder: string, host: Host, to: string): Promise<void> {
  const archive = execFileSync("tar", ["-c", "--exclude=.git", "-C", folder, "."], { maxBuffer: Infinity });
  await host.run(["sh", "-ec", 'mkdir -p "$1"; tar -x --no-same-owner -C "$1"', "copy", to], archive);
}
