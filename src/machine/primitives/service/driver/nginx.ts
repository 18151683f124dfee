import type { Host } from "../../../host/host.ts";
import { NGINX_ERROR_LOG } from "#config/programs/nginx.ts";
import { ProgramFailure } from "../../../host/demand.ts";
import type { Control } from "./controls.ts";
import { childrenOf } from "./processes.ts";

const RELOAD_WAIT_MS = 30_000;
const POLL_MS = 50;
const TAIL_TIMEOUT_MS = 10_000;

/** A reload that nginx refuses still exits 0. Only new workers prove that it took the configuration. */
export async function reloadNginx(host: Host, control: Control): Promise<void> {
  const { files, clock } = host;
  const master = (await control.look()).mainPid;
  if (master === undefined) return control.act("reload");
  const before = new Set(childrenOf(files, master));
  const logStart = files.stat(NGINX_ERROR_LOG)?.size ?? 0;
  await control.act("reload");
  // With `master_process off` there are no workers to tell by.
  if (before.size === 0) return;
  let complaints: string[] = [];
  for (const deadline = clock.now() + RELOAD_WAIT_MS; clock.now() < deadline; await clock.sleep(POLL_MS)) {
    if (childrenOf(files, master).some((pid) => !before.has(pid))) return;
    complaints = await complaintsFrom(host, logStart, master);
    // It tries several times to bind a port. Any other complaint is its last word.
    if (complaints.some((line) => !line.includes("bind() to "))) break;
  }
  throw new ProgramFailure(
    "ReloadFailed",
    "nginx kept its old configuration",
    complaints.slice(-2).join("\n"),
  );
}

async function complaintsFrom({ files, commands }: Host, start: number, master: number): Promise<string[]> {
  if ((files.stat(NGINX_ERROR_LOG)?.size ?? 0) <= start) return [];
  const { stdout } = await commands.run(["tail", "-c", `+${start + 1}`, NGINX_ERROR_LOG], TAIL_TIMEOUT_MS);
  return stdout.split("\n").filter((line) => line.includes(`[emerg] ${master}#`));
}
