import type { ClaimId } from "#model/address.ts";
import { groupBy } from "#model/group-by.ts";
import { decidedIntent } from "#model/decided.ts";
import {
  editsMade,
  failureOf,
  lastEvent,
  modulesOfGroup,
  nameOfGroup,
  stepsOfGroups,
  type Group,
  type Intent,
  type Progress,
} from "#model/intent.ts";
import { isOfFile, type ClaimRecord, type Ledger } from "#model/ledger.ts";
import { operationsOf, pathId, type Step } from "#model/step.ts";
import { rememberVolumes } from "../primitives/container/volumes.ts";
import { editFile, forgetParts } from "../primitives/disk/shared-edit.ts";
import { prerequisitesAfter } from "../primitives/handover.ts";
import { RAN } from "../primitives/input.ts";
import { leftDownBy, recordStoppedAlong } from "../primitives/left-down.ts";
import { CONTESTED_REVERTS } from "../primitives/ownership.ts";
import { recordRuns } from "../primitives/setting/commands.ts";
import { containersSeen } from "./progress.ts";
import { recordAction } from "./commit-action.ts";
import { commandWritesIn } from "./consumers/command-writes.ts";

/**
 * The ledger once an intent is closed. A group that has no `failed` event counts as done, so with no events
 * this gives the ledger that the intent is heading for.
 */
export function ledgerAfter(before: Ledger, planned: Intent, events: readonly Progress[]): Ledger {
  const intent = decidedIntent(planned, events);
  const ledger: Ledger = {
    ...before,
    sequence: intent.sequence,
    approvals: before.approvals + (intent.occasion.approval === undefined ? 0 : 1),
    documents: new Map(intent.documents),
    modules: new Map(before.modules),
    heldBack: new Map(intent.heldBack ?? before.heldBack),
    claims: new Map(before.claims),
    shared: new Map(before.shared),
    folders: new Set(before.folders),
    volumes: new Map(before.volumes),
    consumers: new Map([...before.consumers, ...intent.consumers]),
  };
  const writes = [
    ...((intent.keepsCommandWrites && before.commandWrites) || []),
    ...commandWritesIn(before, intent, events),
  ];
  ledger.commandWrites = writes.length > 0 ? writes : undefined;
  recordShadows(ledger, intent);
  const groups = intent.stages.flat();
  const undone = new Set(groups.filter((group) => failureOf(events, group)).flatMap(modulesOfGroup));
  // A module whose release failed stays, and so do the Programs that were to go with it.
  if (
    groups.some(({ modules }) => modules.some(({ name, inputs }) => inputs === undefined && undone.has(name)))
  )
    for (const [id, kept] of before.documents)
      if (id.startsWith("Program/") && !ledger.documents.has(id)) ledger.documents.set(id, kept);
  const taken = groups.flatMap((group) => {
    if (!failureOf(events, group)) return group.steps;
    const kept = new Set(lastEvent(events, "closed", (event) => event.group === nameOfGroup(group))?.kept);
    return group.steps.filter(({ id, record }) => record && kept.has(id));
  });
  for (const step of taken) forgetNamesakes(ledger, before, step);
  for (const step of taken.toSorted((a, b) => Number(!a.record) - Number(!b.record)))
    recordStep(ledger, step, intent, events);
  recordRuns(ledger, events);
  recordContainers(ledger, groups, events);
  recordMemories(ledger, groups, taken, events);
  recordDeclarations(ledger, before, intent, undone);
  for (const group of groups) {
    recordModules(ledger, group, intent, events);
    recordStoppedAlong(ledger, group, events);
    for (const folder of group.folders) if (!ledger.claims.has(pathId(folder))) ledger.folders.add(folder);
    for (const action of group.handover ? [] : group.actions) recordAction(ledger, action, group, events);
  }
  for (const folder of ledger.folders) if (ledger.claims.has(pathId(folder))) ledger.folders.delete(folder);
  for (const [target, { declared, instance, owed, reloadsUnseen }] of ledger.consumers) {
    // Without the record, our own writes would look newer than what such a program has loaded.
    const isNeeded = ledger.modules.size > 0 || reloadsUnseen;
    if (!declared && !owed && (instance === undefined || instance === RAN || !isNeeded))
      ledger.consumers.delete(target);
  }
  return ledger;
}

function recordShadows({ claims }: Ledger, { shadowed = [] }: Intent): void {
  for (const [id, shadow] of shadowed) {
    const holding = claims.get(id);
    if (holding && isOfFile(holding.record))
      claims.set(id, { ...holding, record: { ...holding.record, shadow } });
  }
}

function recordStep(ledger: Ledger, step: Step, { occasion }: Intent, events: readonly Progress[]): void {
  const { id, module, heirs = [], override } = step;
  if (step.revoked !== undefined) {
    const { [id]: _, ...rest } = ledger.revoked ?? {};
    const revoked = step.revoked ? { ...rest, [id]: step.revoked } : rest;
    ledger.revoked = Object.keys(revoked).length > 0 ? revoked : undefined;
  }
  const holding = ledger.claims.get(id);
  const others = holding?.owners.filter((owner) => owner !== module) ?? [];
  if (step.record === undefined) {
    const owners = others.length > 0 ? others : heirs;
    if (holding && owners.length > 0) ledger.claims.set(id, { ...holding, owners });
    else ledger.claims.delete(id);
    return;
  }
  const earlier = override === "force" ? undefined : holding?.reverts;
  const isCounted = override === "revert" && earlier?.at(-1) !== occasion.time;
  const reverts = isCounted ? [...(earlier ?? []), occasion.time].slice(-CONTESTED_REVERTS) : earlier;
  ledger.claims.set(id, {
    owners: [...others, module].toSorted(),
    record: asMade(step.record, id, events),
    reverts,
  });
}

/** A new container's id is known only once it has been made. */
function asMade(record: ClaimRecord, id: ClaimId, events: readonly Progress[]): ClaimRecord {
  if (record.primitive !== "container") return record;
  return {
    ...record,
    ...lastEvent(events, "acted", (event) => event.target === id && !event.undoing)?.container,
  };
}

/** A container that someone else made is no heir to the volumes of those that bore its name before. */
function forgetNamesakes(ledger: Ledger, before: Ledger, { id, record }: Step): void {
  if (record?.primitive !== "container" || record.id === undefined) return;
  const known = before.claims.get(id)?.record;
  if (known?.primitive !== "container" || known.id !== record.id) ledger.volumes.delete(record.name);
}

/** Notes each container's volumes, which outlast it, and the containers that are down by our own doing. */
function recordContainers(ledger: Ledger, groups: readonly Group[], events: readonly Progress[]): void {
  const steps = stepsOfGroups(groups);
  for (const { step } of operationsOf(steps, "container"))
    rememberVolumes(ledger, step.name, step.before?.volumes);
  for (const { id } of steps) {
    const record = ledger.claims.get(id)?.record;
    if (record?.primitive === "container") rememberVolumes(ledger, record.name, record.volumes);
  }
  for (const [target, isRunning] of containersSeen(events)) {
    const holding = ledger.claims.get(target);
    if (holding?.record.primitive === "container")
      ledger.claims.set(target, {
        ...holding,
        record: { ...holding.record, leftDown: !isRunning || undefined },
      });
  }
}

function recordMemories(
  ledger: Ledger,
  groups: readonly Group[],
  taken: readonly Step[],
  events: readonly Progress[],
): void {
  const paths = new Set(
    operationsOf(
      groups.flatMap(({ steps }) => steps),
      "part",
    ).map(({ path }) => path),
  );
  const operations = groupBy(operationsOf(taken, "part"), ({ path }) => path);
  for (const path of paths) {
    const own = operations.get(path) ?? [];
    const made = editsMade(events, path).at(-1);
    let memory = made ? made.memory : ledger.shared.get(path);
    const joined = own.filter(({ from }) => from);
    if (joined[0]) memory = editFile(path, { bytes: joined[0].from?.bytes, memory }, joined).memory;
    memory = forgetParts(
      path,
      memory,
      own.filter(({ edit }) => edit === "forget"),
    );
    if (memory) ledger.shared.set(path, memory);
    else ledger.shared.delete(path);
  }
  const unclaimed = new Set(ledger.shared.keys());
  for (const { record } of unclaimed.size > 0 ? ledger.claims.values() : [])
    if (record.primitive === "part") unclaimed.delete(record.path);
  for (const path of unclaimed) ledger.shared.delete(path);
}

/** A declaration whose module was undone is not the one that the consumer runs by. */
function recordDeclarations(
  ledger: Ledger,
  before: Ledger,
  intent: Intent,
  undone: ReadonlySet<string>,
): void {
  for (const [target, record] of intent.consumers) {
    const former = before.consumers.get(target)?.declared;
    const modules = [...(record.declared?.modules ?? []), ...(former?.modules ?? [])];
    if (former && modules.some((name) => undone.has(name)))
      ledger.consumers.set(target, { ...record, declared: former });
  }
  for (const [target, modules] of intent.retired) {
    const record = ledger.consumers.get(target);
    if (!record || modules.some((name) => undone.has(name))) continue;
    // What is still owed needs its commands.
    const isOwed = intent.stages
      .flat()
      .some(({ actions }) => actions.some((action) => action.target === target));
    ledger.consumers.set(target, {
      ...record,
      declared: isOwed && record.declared ? { ...record.declared, modules: [], reads: [] } : undefined,
    });
  }
}

function recordModules(ledger: Ledger, group: Group, intent: Intent, events: readonly Progress[]): void {
  const { sequence } = intent;
  const failed = failureOf(events, group);
  const trouble = lastEvent(events, "closed", (event) => event.group === nameOfGroup(group))?.trouble;
  for (const { name, inputs, needs, keepsDocument } of group.modules) {
    const known = ledger.modules.get(name);
    const groundwork = prerequisitesAfter(known?.groundwork, group, intent, events);
    if (!failed && !group.handover) ledger.heldBack.delete(name);
    if (failed) {
      const message = trouble ? `${failed.failure.message}\n${trouble}` : failed.failure.message;
      const failure =
        failed.stale && !trouble ? undefined : { ...failed.failure, message, inputs: inputs ?? "" };
      const down = [...new Set([...(known?.leftDown ?? []), ...leftDownBy(group, events)])];
      const leftDown = down.length > 0 ? down : undefined;
      ledger.modules.set(name, { ...known, sequence, failure, groundwork, leftDown });
    } else if (group.handover) {
      ledger.modules.set(name, { ...known, sequence, failure: undefined, groundwork });
    } else if (inputs === undefined) {
      ledger.modules.delete(name);
      if (!keepsDocument) ledger.documents.delete(`Module/${name}`);
    } else {
      const checksWholeFiles = known?.applied !== inputs || known.checksWholeFiles;
      ledger.modules.set(name, { sequence, applied: inputs, checksWholeFiles, needs });
    }
  }
}
