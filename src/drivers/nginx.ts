import { errorCode, type Files } from "../host/files.ts";
import type { Host } from "../host/host.ts";
import { textOf } from "../model/bytes.ts";
import { NGINX_ERROR_LOG } from "../programs/nginx.ts";
import { ProgramFailure } from "./command.ts";

/** It tries for two and a half seconds to bind a port before it gives up. */
const RELOAD_WAIT_MS = 10_000;
const POLL_MS = 50;
const TAIL_TIMEOUT_MS = 10_000;

/** A reload that nginx refuses still exits 0. Only new workers prove that it took the configuration. */
export async function provingNginxReload(
  host: Host,
  master: number,
  reload: () => Promise<void>,
): Promise<void> {
  const before = new Set(childrenOf(host.files, master));
  await reload();
  // With `master_process off` there are no workers to tell by.
  if (before.size === 0) return;
  for (
    const deadline = host.clock.now() + RELOAD_WAIT_MS;
    host.clock.now() < deadline;
    await host.clock.sleep(POLL_MS)
  ) {
    if (childrenOf(host.files, master).some((pid) => !before.has(pid))) return;
  }
  const { stdout } = await host.commands.run(["tail", "-n", "20", NGINX_ERROR_LOG], TAIL_TIMEOUT_MS);
  const complaints = stdout.split("\n").filter((line) => line.includes("[emerg]"));
  throw new ProgramFailure(
    "ReloadFailed",
    "nginx kept its old configuration",
    complaints.slice(-2).join("\n"),
  );
}

function childrenOf(files: Files, parent: number): string[] {
  return files.list("/proc").filter((pid) => {
    try {
      // The name before the state is in brackets, and may hold anything.
      return (
        /^\d+$/.test(pid) &&
        textOf(files.read(`/proc/${pid}/stat`, 4096))
          .replace(/^.*\) /s, "")
          .split(" ")[1] === String(parent)
      );
    } catch (error) {
      if (errorCode(error) === undefined) throw error;
      return false;
    }
  });
}
