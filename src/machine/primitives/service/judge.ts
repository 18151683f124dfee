import { addressOf, hasType, nameIn } from "#model/address.ts";
import type { RunClaim } from "#model/claim.ts";
import type { Consumer } from "#model/consumer.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Disk } from "#model/disk.ts";
import { recordAt, type RunRecord } from "#model/ledger.ts";
import { runId, type RunOperation } from "#model/step.ts";
import { isRunning, type Unit } from "#model/unit.ts";
import type { PlanDraft } from "../draft.ts";
import type { PlanInput } from "../input.ts";
import { leftDownIn } from "../left-down.ts";
import type { Primitive } from "../primitive.ts";
import { unitFilesOf } from "./units/files.ts";

interface RunState {
  running: boolean;
  /** A person or a program asked for this state, as opposed to a crash. */
  deliberate: boolean;
}

export const runPrimitive: Primitive<RunOperation, RunRecord> = {
  judge: judgeRuns,
  needsSystem: ({ resource }, input) => consumerOf(input, nameIn(resource))?.type !== "commands",
  demand({ target, running }, { verdict, down }, { observation }) {
    const unit = hasType(target, "service") ? observation.live?.units.get(nameIn(target)) : undefined;
    const state = running ? "running" : "stopped";
    const declared = down ? "it is down" : `it is declared ${state}`;
    return {
      // The declared name may be an alias.
      target: unit ? addressOf("service", unit.name) : target,
      verb: running ? "start" : "stop",
      reaction: "restart",
      because:
        verdict === "giveBack"
          ? `its state is no longer declared, and it ${running ? "ran" : "did not run"} before`
          : declared,
    };
  },
  staying: ({ service, running, wasRunning }) =>
    running && wasRunning ? { what: service, because: "it was running first" } : undefined,
};

function judgeRuns(draft: PlanDraft): void {
  for (const claim of draft.claimsOn("run")) {
    const id = runId(claim.service);
    if (
      !draft.claim(id, claim.origin.module) ||
      draft.input.underway.has(addressOf("service", claim.service))
    )
      continue;
    draft.attempt([claim.origin.module], () => judgeRun(draft, claim));
  }
  for (const { name } of draft.input.revision.modules)
    draft.attempt([name], () => startLeftDown(draft, name));
  for (const lapsed of draft.lapsed("run")) {
    const { service, running, wasRunning } = lapsed.record;
    const target = addressOf("service", service);
    draft.attempt(lapsed.owners, () => {
      const state =
        lapsed.stays || running === wasRunning ? undefined : stateOf(draft.input, service, running);
      if (state?.running !== running || !canBecome(consumerOf(draft.input, service), wasRunning)) {
        return draft.letGo(lapsed, { resource: target, verdict: "leave" });
      }
      const operation = { type: "run" as const, target, running: wasRunning };
      return draft.letGo(lapsed, { resource: target, verdict: "giveBack", operation });
    });
  }
}

function judgeRun(draft: PlanDraft, { service, running, origin }: RunClaim): void {
  const { ledger, observation, decisions } = draft.input;
  const known = recordAt(ledger, "run", runId(service));
  const boot = observation.live?.boot;
  const state = stateOf(draft.input, service, known?.running, running);
  const asDeclared = state.running === running;
  const isCheckable = observation.live && !draft.awaitsPackages(origin.module);
  if (running && !asDeclared && isCheckable && consumerOf(draft.input, service)?.type === "unit") {
    requireStartable(draft.declaredDisk(), service, observation.live?.units.get(service));
  }
  const target = addressOf("service", service);
  const changedByOthers =
    known?.running === running &&
    known.boot === boot &&
    state.deliberate &&
    !leftDownIn(ledger).includes(target);
  if (changedByOthers && !asDeclared && known.stoppedBecause && !decisions.force.includes(origin.module)) {
    const way = `start it, declare it stopped, or run lightfoot force ${origin.module}`;
    throw new Failure(
      "StoppedAlong",
      `Lightfoot stopped ${service}, because ${known.stoppedBecause}; ${way}`,
    );
  }
  // One that an undo could not stop was down before we came.
  const wasRunning = known?.wasRunning ?? (state.running && !ledger.consumers.get(target)?.owed?.stops);
  const step = draft.propose(
    { ...origin, sensitive: false },
    {
      id: runId(service),
      resource: target,
      facts: { ours: known !== undefined, exists: state.running, asDeclared, asWeLeft: !changedByOthers },
      record: { primitive: "run", service, wasRunning, running, boot },
      operation: asDeclared ? undefined : { type: "run", target, running },
      down: (!asDeclared && running && known?.running && !changedByOthers) || undefined,
    },
  );
  // An unchanged module gains a claim only when Lightfoot is upgraded. That must stop nothing without a `take`.
  const isApplied = ledger.modules.get(origin.module)?.applied === draft.input.inputs.get(origin.module);
  if (step?.verdict === "found" && isApplied && !decisions.take.includes(origin.module)) delete step.override;
}

/** A service whose state nobody declares, and which ran until an undo of the module could not bring it back. */
function startLeftDown({ input, steps, declaredDisk }: PlanDraft, module: string): void {
  for (const target of input.ledger.modules.get(module)?.leftDown ?? []) {
    if (!hasType(target, "service") || input.underway.has(target)) continue;
    const service = nameIn(target);
    const id = runId(service);
    if (input.ledger.claims.has(id) || steps.some((step) => step.id === id)) continue;
    const consumer = consumerOf(input, service);
    const isStartable =
      consumer?.type === "commands"
        ? canBecome(consumer, true)
        : unitFilesOf(declaredDisk(), service).fragment;
    if (!isStartable || stateOf(input, service, true).running) continue;
    const operation = { type: "run" as const, target, running: true };
    steps.push({ id, resource: target, module, verdict: "update", operation, down: true });
  }
}

/** `left` is how we last left it, and `wanted` what is declared now. */
function stateOf(input: PlanInput, service: string, left: boolean | undefined, wanted = left): RunState {
  const { live, statuses, disk } = input.observation;
  if (consumerOf(input, service)?.type === "commands") {
    const running = statuses.get(service) ?? left ?? true;
    return { running, deliberate: running };
  }
  if (live === undefined) {
    // With no systemd to ask, a unit that was there before us is assumed to be as declared.
    const isNew = unitFilesOf(disk, service).fragment === undefined;
    return { running: left ?? (wanted === true && !isNew), deliberate: false };
  }
  if (live.systemdTrouble) throw new Failure("SystemdUnavailable", live.systemdTrouble.message);
  const unit = live.units.get(service);
  if (unit === undefined) return { running: false, deliberate: false };
  const hasRun =
    left === true && wanted === true && unit.type === "oneshot" && unit.activeState === "inactive";
  return { running: isRunning(unit) || hasRun, deliberate: unit.activeState !== "failed" };
}

function requireStartable(declared: Disk, service: string, unit: Unit | undefined): void {
  const { fragment, masked } = unitFilesOf(declared, service);
  if (masked)
    throw new Failure("UnitMasked", `${service} cannot run while it is masked; declare masked: false`);
  if (fragment === undefined && unit?.loadState !== "loaded") {
    throw new Failure(
      "UnitNotFound",
      `${service} cannot run: it has no unit file. Give it a unit, or commands`,
    );
  }
}

function consumerOf({ revision, ledger }: PlanInput, service: string): Consumer | undefined {
  const declared = revision.consumers.find(
    ({ type, name }) => (type === "unit" || type === "commands") && name === service,
  );
  return declared ?? ledger.consumers.get(addressOf("service", service))?.declared;
}

function canBecome(consumer: Consumer | undefined, running: boolean): boolean {
  if (consumer?.type !== "commands") return consumer !== undefined;
  return (
    (running ? (consumer.commands?.start ?? consumer.commands?.restart) : consumer.commands?.stop) !==
    undefined
  );
}
