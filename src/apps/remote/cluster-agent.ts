// Two masters would undo each other's work, so a machine that a cluster's agent manages takes no session.
import { readdirSync, readlinkSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { readOrNothing, unlessGone } from "#machine/host/proc.ts";
import { AGENT_UNIT, UNIT_PATH } from "../agent/install.ts";

/** Names the agent's unit, even if that is stopped for now, or else its process. */
export function clusterAgentOf(root: string | undefined): string | undefined {
  if (/^ExecStart=.*--kubeconfig/m.test(readOrNothing(`${root ?? ""}${UNIT_PATH}`))) return AGENT_UNIT;
  const pid = readdirSync("/proc").find((name) => /^\d+$/.test(name) && isAgentOf(name, root));
  return pid && `process ${pid}`;
}

function isAgentOf(pid: string, root: string | undefined): boolean {
  const line = readOrNothing(`/proc/${pid}/cmdline`);
  if (!/lightfoot[^\0/]*\0agent\0/.test(line) || !line.includes("\0--kubeconfig")) return false;
  // An agent in a container manages that container. And any user can start a process with these words.
  const isOurs = unlessGone(() => readlinkSync(`/proc/${pid}/ns/mnt`)) === readlinkSync("/proc/self/ns/mnt");
  const uid = /^Uid:\s+(\d+)/m.exec(readOrNothing(`/proc/${pid}/status`))?.[1];
  if (!isOurs || Number(uid) !== process.getuid?.()) return false;
  const given = /\0--root[\0=]([^\0]*)/.exec(line)?.[1];
  if (given === undefined) return root === undefined;
  return (
    root !== undefined &&
    unlessGone(() => realpathSync(resolve(readlinkSync(`/proc/${pid}/cwd`), given))) === root
  );
}
