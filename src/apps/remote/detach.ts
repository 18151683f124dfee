// With KillUserProcesses, logind kills all of a login's processes when its link drops. A restart of sshd may do the same.
import { existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { realCommands } from "#machine/host/real-commands.ts";
import type { Listener } from "#model/listener.ts";

const TIMEOUT_MS = 10_000;
const SYSTEMD = ["org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager"];

let hasTried = false;

/** Moves this process into a systemd scope of its own. `systemd-run --scope` would cost every session that time. */
export async function leaveLoginScope(listener: Listener): Promise<void> {
  if (hasTried || !existsSync("/run/systemd/system")) return;
  hasTried = true;
  const scope = `lightfoot-ssh-${process.pid}-${Date.now()}.scope`;
  const properties = ["2", "PIDs", "au", "1", String(process.pid), "Description", "s", "Lightfoot over SSH"];
  const call = ["StartTransientUnit", "ssa(sv)a(sa(sv))", scope, "fail", ...properties, "0"];
  const { ok } = await realCommands("/").run(["busctl", "call", ...SYSTEMD, ...call], TIMEOUT_MS);
  // systemd answers when it has queued the job, a moment before it moves us.
  for (const deadline = performance.now() + TIMEOUT_MS; ok && performance.now() < deadline; await sleep(2))
    if (readFileSync("/proc/self/cgroup", "utf8").includes(scope)) return;
  listener.notice(
    "systemd gave it no scope of its own. If the link drops, the next command may have to finish the change.",
  );
}
