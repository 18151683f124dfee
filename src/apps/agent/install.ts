// The agent's unit is no module, so no prune, rollback or release can take it away.
import type { ListenAddress } from "../../os/daemon/address.ts";
import { ProgramFailure } from "../../machine/host/demand.ts";
import { readNode } from "../../machine/primitives/path/driver/disk.ts";
import type { PathChange } from "../../machine/primitives/path/driver/path-change.ts";
import { writePaths } from "../../machine/primitives/path/driver/path-writer.ts";
import { DEFAULT_LOCK_WAIT_MS, withLock } from "../../machine/state.ts";
import type { Files } from "../../machine/host/files.ts";
import type { Host } from "../../machine/host/host.ts";
import { bytesOfText } from "../../model/bytes.ts";
import { Failure, InputError } from "../../model/diagnostic.ts";
import type { Listener } from "../../model/listener.ts";
import { ABSENT, describeNode, satisfies, type Node } from "../../model/node.ts";
import { pathId } from "../../model/step.ts";
import { listed } from "../../model/wording.ts";
import { readLedger } from "../../machine/store/ledger.ts";
import { AgentService, type Job } from "./service.ts";
import { AGENT_UNIT, agentUnit, LINK_PATH, UNIT_HEADER, UNIT_PATH } from "./unit.ts";

export interface Installation {
  command: string[];
  version: string;
  /** Where it will answer once it is up, if that is known. */
  address: ListenAddress | undefined;
}

export interface UnitPlan {
  changes: PathChange[];
  job: Job | undefined;
  /** The job needs the real systemd, which `--root` never touches. */
  skipped: boolean;
}

/** What it takes to install the agent's unit, or with no installation, to remove it. Changes nothing. */
export async function planUnit(host: Host, wanted: Installation | undefined): Promise<UnitPlan> {
  const unit: Node = wanted
    ? { type: "file", bytes: bytesOfText(agentUnit(wanted.command, wanted.version)), mode: 0o644 }
    : ABSENT;
  const own = changeAt(host.files, UNIT_PATH, unit);
  const link = changeAt(host.files, LINK_PATH, wanted ? { type: "link", target: UNIT_PATH } : ABSENT);
  refuseOthers(host.files, own, link);
  const changes = [own, link].filter(({ from, to }) => !satisfies(from, to));
  const isChanged = changes.includes(own);
  if (host.system === undefined)
    return { changes, job: isChanged ? (wanted ? "start" : "stop") : undefined, skipped: true };
  return { changes, job: await new AgentService(host).jobFor(wanted?.command, isChanged), skipped: false };
}

/** Installs or removes the unit. If the agent does not come up, what was there before returns. */
export async function applyUnit(
  host: Host,
  wanted: Installation | undefined,
  listener: Listener,
): Promise<UnitPlan> {
  // A refusal must not even leave a state folder behind, and nor must having nothing to do.
  const rehearsed = await planUnit(host, wanted);
  if (rehearsed.changes.length === 0 && rehearsed.job === undefined) return rehearsed;
  // With the lock held, the agent that is restarted is not amid a change.
  return withLock(host, listener, DEFAULT_LOCK_WAIT_MS, async () => {
    const plan = await planUnit(host, wanted);
    const { changes, job } = plan;
    const service = plan.skipped ? undefined : new AgentService(host);
    if (job === "stop") await service?.stop();
    await write(host.files, changes);
    await service?.loadUnit();
    if (service === undefined || job === undefined || job === "stop") return plan;
    try {
      listener.progress(`Starting ${AGENT_UNIT}`);
      await service.restart(wanted?.address);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      await service.stop();
      await write(
        host.files,
        changes.map(({ path, from, to }) => ({ path, from: to, to: from })),
      );
      await service.loadUnit();
      if (job === "restart") await service.restart(undefined);
      const output = error instanceof ProgramFailure ? `:\n${error.output.trimEnd()}` : "";
      throw new Failure(error.reason, `${error.message}${output}\nThe unit is as it was before.`);
    }
    return plan;
  });
}

function changeAt(files: Files, path: string, to: Node): PathChange {
  const place = files.place(path);
  return { path: place, from: readNode(files, place), to };
}

function refuseOthers(files: Files, unit: PathChange, link: PathChange): void {
  const refuse = (message: string, hint: string): never => {
    throw new InputError([{ message, hint }]);
  };
  const claims = readLedger(files)?.claims;
  for (const { path, from, to } of [unit, link]) {
    const owners = satisfies(from, to) ? undefined : claims?.get(pathId(path))?.owners;
    if (owners)
      refuse(`${path} belongs to module ${listed(owners)}`, "Change it there, or release the module.");
  }
  const { from } = unit;
  if (from.type === "link" && from.target === "/dev/null")
    refuse(`${AGENT_UNIT} is masked`, `Run systemctl unmask ${AGENT_UNIT} first.`);
  if (from.type !== "absent" && !(from.type === "file" && from.bytes.startsWith(UNIT_HEADER)))
    refuse(`${unit.path} is ${describeNode(from)} that agent --install did not write`, "Move it away first.");
  if (link.from.type !== "absent" && link.from.type !== "link")
    refuse(`${link.path} is ${describeNode(link.from)}, where a link belongs`, "Move it away first.");
}

function write(files: Files, changes: readonly PathChange[]): Promise<void> {
  return writePaths(changes, {
    files,
    sequence: 0,
    isWanted: () => true,
    isTorn: () => false,
    isMounted: () => false,
    inPlace: (_path, _from, _to, overwrite) => overwrite(),
    failed(_, error) {
      throw error;
    },
    changedByOthers({ path }) {
      throw new Failure("MachineChanged", `someone changed ${path} just now; try again`);
    },
  });
}
