import type { Files } from "../../../host/files.ts";
import { errorCode } from "#os/errors.ts";
import { textOf } from "#model/bytes.ts";

const MAX_BYTES = 1024 * 1024;

export function childrenOf(files: Files, parent: number): string[] {
  // The name before the state is in brackets, and may hold anything.
  const parentOf = (pid: string): string | undefined =>
    readProcess(files, pid, "stat")
      ?.replace(/^.*\) /s, "")
      .split(" ")[1];
  return files.list("/proc").filter((pid) => /^\d+$/.test(pid) && parentOf(pid) === String(parent));
}

/** The arguments that it really has, joined by spaces. Undefined where it is gone. */
export function commandLineOfProcess(files: Files, pid: number | undefined): string | undefined {
  return pid === undefined ? undefined : readProcess(files, String(pid), "cmdline")?.replaceAll("\0", " ");
}

function readProcess(files: Files, pid: string, name: string): string | undefined {
  try {
    return textOf(files.read(`/proc/${pid}/${name}`, MAX_BYTES));
  } catch (error) {
    if (errorCode(error) === undefined) throw error;
    return undefined;
  }
}
