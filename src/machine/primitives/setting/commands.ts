// Judges the entries of `commands`. The ledger knows whether one has run, and its check whether that still holds.
import { addressOf, hasType, type ClaimId } from "#model/address.ts";
import { must } from "#model/bug.ts";
import { claimsOn, type Revision, type SettingClaim } from "#model/claim.ts";
import { isNamed, type Consumer, type Task } from "#model/consumer.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Progress } from "#model/intent.ts";
import { recordAt, recordsOn, type Ledger, type SettingRecord } from "#model/ledger.ts";
import { oncePer } from "#model/once.ts";
import { overlaps } from "#model/paths.ts";
import { HIDDEN } from "#model/redaction.ts";
import {
  describeSetting,
  isAs,
  PRESENT,
  resourceOfSetting,
  settingId,
  type SettingOperation,
} from "#model/setting.ts";
import { altersMachine, type Step } from "#model/step.ts";
import type { Lapsed, PlanDraft } from "../draft.ts";
import { instanceOfContainer, instanceOfUnit, type PlanInput } from "../input.ts";
import { overrideOfFound } from "../ownership.ts";

const commandsIn = oncePer(
  ({ consumers }: Revision) => new Map(consumers.flatMap((each) => (each.task ? [[each.name, each]] : []))),
);

/** The fingerprints of the commands that have run, under whatever name. */
const definitionsRun = oncePer(
  (ledger: Ledger) =>
    new Set(
      recordsOn(ledger, "setting").flatMap(({ setting, wrote, skipped, neverRan }) =>
        setting.type === "command" && !skipped && !neverRan ? wrote : [],
      ),
    ),
);

/** The commands whose checks a plan can ask. A placeholder for a secret, or half an entry, would give a wrong answer. */
export function checkedCommands(input: PlanInput): Consumer[] {
  const { revision, underway } = input;
  return claimsOn(revision, "setting").flatMap(({ setting, origin }) => {
    const consumer = setting.type === "command" ? commandsIn(revision).get(setting.name) : undefined;
    if (!consumer?.task?.check || origin.knownAfterApply || underway.has(settingId(setting))) return [];
    const isBlocked = revision.modules.some(({ name, blocked }) => blocked && name === origin.module);
    return isBlocked || needsSystem(input, consumer.task) || isServiceDown(input, consumer.task)
      ? []
      : consumer;
  });
}

function serviceOf({ revision, ledger }: PlanInput, { after }: Task): Consumer | undefined {
  if (after === undefined) return undefined;
  const former = [...ledger.consumers.values()].flatMap(({ declared }) => declared ?? []);
  return [...revision.consumers, ...former].find((each) => isNamed(each, after));
}

/** Whether it needs the running system, and we are under `--root`. */
export function needsSystem(input: PlanInput, task: Task): boolean {
  const { live, imagined } = input.observation;
  if (live || imagined) return false;
  return task.live === true || (task.after !== undefined && serviceOf(input, task)?.type !== "commands");
}

function isServiceDown(input: PlanInput, task: Task): boolean {
  const { live, statuses } = input.observation;
  const { type, name = "" } = serviceOf(input, task) ?? {};
  if (type === "unit") return instanceOfUnit(live?.units.get(name)) === undefined;
  if (type === "container") return !instanceOfContainer(live?.containers.find((each) => each.name === name));
  return statuses.get(name) === false;
}

export function judgeCommand(draft: PlanDraft, claim: SettingClaim): void {
  const { input } = draft;
  const { setting, value, origin } = claim;
  const id = settingId(setting);
  const consumer = must(commandsIn(input.revision).get(setting.name), "a command's consumer");
  const task = must(consumer.task, "a command's task");
  const isSkipped = needsSystem(input, task) || lacksUser(draft, claim, task);
  const held = recordAt(input.ledger, "setting", id);
  const known = held?.skipped && !isSkipped ? undefined : held;
  const wrote = input.fingerprint.text(must(value, "a command's definition"));
  const isSame = known?.wrote === wrote;

  const checked = input.observation.checks?.get(setting.name);
  // A missing user or folder only means that the check cannot pass yet.
  if (checked instanceof Failure && !["UnknownAccount", "NotAFolder"].includes(checked.reason)) throw checked;
  const answer = checked instanceof Failure ? undefined : checked;
  const passes = answer?.passes === true && (isSame || !hasRelease(input, origin.module));
  const asDeclared = checked === undefined ? isSame : passes;

  const record: SettingRecord = { primitive: "setting", setting, wrote };
  if (origin.sensitive) record.sensitive = true;
  if (isSkipped) record.skipped = asDeclared ? known?.skipped : true;
  if ((known ? known.neverRan : task.check) && !definitionsRun(input.ledger).has(wrote))
    record.neverRan = true;
  const operation: SettingOperation = { type: "setting", setting, before: known?.wrote, after: value };
  if (origin.sensitive) operation.sensitive = true;
  if (task.check) operation.check = answer?.passes === false ? "fails" : "undecided";
  const module = input.revision.modules.find(({ name }) => name === origin.module);
  if (task.found && module && overrideOfFound(module, input.decisions)) operation.takes = true;
  const step = draft.propose(origin, {
    id,
    resource: resourceOfSetting(setting),
    facts: {
      ours: known !== undefined,
      exists: answer?.isFound === true,
      asDeclared,
      asWeLeft: !isSame || hasUnseenWrite(input, consumer),
    },
    record,
    operation: asDeclared ? undefined : operation,
  });
  if (step && isSkipped) step.skipped = true;
}

/** True under `--root`, where the user is never made. It throws if nothing is about to make the user. */
function lacksUser(draft: PlanDraft, { setting, origin }: SettingClaim, { user }: Task): boolean {
  const { settings, live, imagined } = draft.input.observation;
  if (user === undefined || imagined || isAs(settings?.states.get(addressOf("user", user)), PRESENT))
    return false;
  if (draft.awaited.has(origin.module)) return !live;
  throw new Failure(
    "UnknownAccount",
    `${describeSetting(setting)} needs the user ${origin.sensitive ? HIDDEN : user}, which this machine does not have`,
  );
}

/** A check that fails after our own command changed what it reads, or after its module's packages or accounts, is no drift. */
function hasUnseenWrite({ ledger }: PlanInput, { name, reads, modules }: Consumer): boolean {
  const target = addressOf("command", name);
  const written = (ledger.commandWrites ?? []).flatMap(({ command, paths }) =>
    command === target ? [] : paths,
  );
  return (
    ledger.consumers.get(target)?.owed !== undefined ||
    modules.some((module) => ledger.modules.get(module)?.groundwork?.sequence === ledger.sequence) ||
    reads.some(({ path }) => written.some((each) => overlaps(each, path)))
  );
}

/** When a command is renamed and changed, the old one's `onRelease` takes back what the new one's check has just seen. */
function hasRelease(input: PlanInput, module: string): boolean {
  return recordsOn(input.ledger, "setting").some(
    (record) =>
      record.setting.name.startsWith(`${module}/`) &&
      !commandsIn(input.revision).has(record.setting.name) &&
      taskToRelease(input, record) !== undefined,
  );
}

/** A command that has only moved or been renamed, or that another module declares too, is not taken back. */
function taskToRelease(
  input: PlanInput,
  { setting, wrote, skipped, neverRan }: SettingRecord,
): Task | undefined {
  const { ledger, revision, fingerprint } = input;
  const task = ledger.consumers.get(addressOf("command", setting.name))?.declared?.task;
  if (!task?.onRelease || skipped || neverRan) return undefined;
  const isDeclared = claimsOn(revision, "setting").some(
    ({ setting: { type }, value = "" }) => type === "command" && fingerprint.text(value) === wrote,
  );
  return isDeclared ? undefined : task;
}

export function releaseOfCommand(
  { input }: PlanDraft,
  { record, stays }: Lapsed<SettingRecord>,
): Omit<Step, "id" | "module"> {
  const { setting, wrote, sensitive } = record;
  const resource = resourceOfSetting(setting);
  const task = stays ? undefined : taskToRelease(input, record);
  if (task === undefined) return { resource, verdict: "leave" };
  const operation: SettingOperation = {
    type: "setting",
    setting,
    before: wrote,
    after: undefined,
    sensitive,
  };
  return { resource, verdict: "giveBack", operation, skipped: needsSystem(input, task) || undefined };
}

/** The command with its `onRelease` in the place of `run`. Undefined if it has none. */
export function asRelease(consumer: Consumer): Consumer | undefined {
  const { onRelease: run, environment = {}, user, cwd, writes, after } = consumer.task ?? {};
  return run && { ...consumer, task: { run, environment, user, cwd, writes, after, isRelease: true } };
}

/**
 * Once every step is known: a check that fails now may pass after the work that comes before it. So the command is not
 * sure to run, and if a service has to be started first, the failure is no drift until the next plan still sees it.
 */
export function settleChecks(draft: PlanDraft): void {
  const failing = draft.steps.filter(({ operation }) => operation?.type === "setting" && operation.check);
  for (const step of failing) {
    const needs = draft.input.revision.modules.find(({ name }) => name === step.module)?.needs ?? [];
    const position = draft.steps.indexOf(step);
    const isLater = (id: ClaimId, index: number): boolean => hasType(id, "command") && index >= position;
    const earlier = draft.steps.filter(
      (other, index) =>
        [step.module, ...needs].includes(other.module) && altersMachine(other) && !isLater(other.id, index),
    );
    if (earlier.length > 0 && step.operation?.type === "setting") step.operation.check = "undecided";
    const starts = earlier.some(
      ({ operation, down }) => down || (operation?.type === "run" && operation.running),
    );
    if (starts && step.verdict === "drift" && !step.override) {
      draft.steps.splice(position, 1);
      draft.partial = true;
    }
  }
}

/** Notes the commands that have begun to run. */
export function recordRuns({ claims }: Ledger, events: readonly Progress[]): void {
  for (const event of events) {
    if (event.event !== "acting" || !hasType(event.target, "command")) continue;
    const holding = claims.get(event.target);
    if (holding?.record.primitive === "setting")
      claims.set(event.target, { ...holding, record: { ...holding.record, neverRan: undefined } });
  }
}
