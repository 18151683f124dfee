import type { SettingClaim } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import { groupBy } from "#model/group-by.ts";
import { recordAt, type SettingRecord } from "#model/ledger.ts";
import {
  describeSetting,
  isAs,
  isExclusivity,
  resourceOfSetting,
  settingId,
  type Setting,
  type SettingOperation,
  type SettingState,
  type Transaction,
} from "#model/setting.ts";
import type { PlanDraft, Proposal } from "../draft.ts";
import type { PlanInput } from "../input.ts";
import { lacksHome, newAccountOf, requireGroup } from "./accounts.ts";
import { judgeCommand } from "./commands.ts";
import { isOnCommandLine, ownsGrubLine } from "./kernel.ts";
import { checkTransactions, isHeldByUs, requireUndeclared, transactionsToShow } from "./package-changes.ts";
import { isSetByOthers, mayAppear } from "./sysctl.ts";

interface Judged extends Pick<Proposal, "facts"> {
  record: SettingRecord;
  before: string | undefined;
  automatic?: boolean;
  remnants?: SettingState["remnants"];
}

/** Holds each setting against the machine. Authorized keys are lines of a file, and are judged as those. */
export function judgeSettings(draft: PlanDraft, claims: readonly SettingClaim[]): void {
  const byThing = groupBy(claims, ({ setting }) => resourceOfSetting(setting));
  const transactions = transactionsToShow(draft, claims);
  for (const claim of claims) {
    const { setting, origin } = claim;
    const id = settingId(setting);
    if (
      setting.field === "sshAuthorizedKeys" ||
      !draft.claim(id, origin.module) ||
      draft.input.underway.has(id) ||
      // A hold is lifted while its package changes.
      (setting.field === "hold" && draft.input.underway.has(settingId({ ...setting, field: "version" })))
    )
      continue;
    draft.attempt([origin.module], () => {
      if (setting.type === "command") judgeCommand(draft, claim);
      else if (isExclusivity(setting)) recordOnly(draft, claim);
      else judge(draft, claim, byThing, transactions);
    });
  }
  checkTransactions(draft, claims);
}

/** Its work is done by claims on other things. The ledger only notes that it has been applied. */
function recordOnly(draft: PlanDraft, claim: SettingClaim): void {
  const id = settingId(claim.setting);
  const facts = { ours: draft.input.ledger.claims.has(id), exists: true, asDeclared: true, asWeLeft: true };
  draft.propose(claim.origin, { id, resource: id, facts, record: recordFor(draft.input, claim) });
}

function judge(
  draft: PlanDraft,
  claim: SettingClaim,
  byThing: ReadonlyMap<string, SettingClaim[]>,
  transactions: ReadonlyMap<string, Transaction>,
): void {
  const { setting, value, origin } = claim;
  const { live } = draft.input.observation;
  const resource = resourceOfSetting(setting);
  const { before, automatic, remnants, ...judged } = live ? byMachine(draft, claim) : byLedger(draft, claim);
  const operation: SettingOperation = { type: "setting", setting, before, after: value };
  if (origin.sensitive) operation.sensitive = true;
  if (setting.type === "kernelArgument")
    operation.reboots = live ? !isOnCommandLine(draft.input, setting) : !judged.facts.asDeclared;
  if (!judged.facts.asDeclared) {
    requireUnwatched(draft, claim);
    if (live) requireGroup(draft, claim, byThing);
    if (live && lacksHome(draft, claim, before)) operation.makesHome = true;
    if (setting.type === "package" && setting.field !== "hold") {
      operation.transaction = transactions.get(origin.module);
      if (isHeldByUs(draft, setting, byThing.get(resource) ?? [])) operation.isHeld = true;
    }
    if (remnants) requireUndeclared(draft, setting, (operation.remnants = remnants));
    operation.account = newAccountOf(claim, byThing.get(resource) ?? []);
  }
  if (judged.facts.asDeclared && automatic) operation.marks = true;
  const hasWork = !judged.facts.asDeclared || operation.reboots || operation.marks;
  draft.propose(origin, {
    id: settingId(setting),
    resource,
    ...judged,
    operation: hasWork ? operation : undefined,
  });
}

/** The removal of an account cannot be undone, so it cannot be left to a command that would fail afterwards. */
function requireUnwatched({ input }: PlanDraft, { setting, value, origin }: SettingClaim): void {
  if (setting.type !== "user" || setting.field !== undefined || value !== undefined) return;
  const watcher = input.revision.consumers.find(({ task }) => task?.keysOf === setting.name);
  if (watcher === undefined) return;
  throw new Failure(
    "UnknownAccount",
    `${describeSetting(setting, origin.sensitive)} cannot be removed while module ${watcher.modules.join(", ")} needs its keys`,
  );
}

function byMachine(draft: PlanDraft, claim: SettingClaim): Judged {
  const { input } = draft;
  const { setting, value } = claim;
  const held = recordOf(input, setting);
  const known = held?.skipped ? undefined : held;
  const state = stateOf(draft, claim);
  const asDeclared = isAs(state, value);
  // The kernel forgets sysctls at each boot, so a value that differs after one has not drifted.
  const boot = setting.type === "sysctl" ? input.observation.live?.boot : undefined;
  const spellings = [state.value, ...(state.aliases ?? [])];
  const asWeLeft =
    state.unsettled === true ||
    known?.boot !== boot ||
    spellings.some((each) => stampOf(input, setting, each) === known?.wrote);
  const isItem = setting.item !== undefined || setting.type === "kernelArgument";
  const isOurItem = (isItem && !asDeclared) || ownsGrubLine(input, setting);
  const first = state.unsettled ? undefined : stampOf(input, setting, state.value);
  const wasRevoked = input.ledger.revoked?.[settingId(setting)] !== undefined;
  const original = wasRevoked ? value : isOurItem ? undefined : known ? known.original : first;
  return {
    facts: { ours: known !== undefined, exists: isTheirs(draft, claim, state), asDeclared, asWeLeft },
    record: { ...recordFor(input, claim), original, boot },
    before: state.value,
    automatic: state.automatic,
    remnants: state.remnants,
  };
}

/** Under `--root` there is no machine to ask. */
function byLedger(draft: PlanDraft, claim: SettingClaim): Judged {
  const { setting } = claim;
  const known = recordOf(draft.input, setting);
  const record = { ...recordFor(draft.input, claim), skipped: true };
  const asDeclared = known !== undefined && known.wrote === record.wrote;
  const exists = setting.type === "sysctl" && isSetByOthers(draft, claim);
  return {
    facts: { ours: known !== undefined, exists, asDeclared, asWeLeft: true },
    record: asDeclared ? known : record,
    before: known?.wrote,
  };
}

function stateOf(draft: PlanDraft, claim: SettingClaim): SettingState {
  const state = draft.input.observation.settings?.states.get(settingId(claim.setting));
  if (!(state instanceof Failure)) return state ?? { value: undefined };
  if (state.reason === "UnknownSysctl" && mayAppear(draft, claim)) return { value: undefined };
  throw state;
}

/** Whether someone else chose the present value. Defaults of the kernel, or of an account that we made, do not count. */
function isTheirs(draft: PlanDraft, claim: SettingClaim, state: SettingState): boolean {
  const { type, name, field } = claim.setting;
  if (type === "sysctl") return isSetByOthers(draft, claim);
  // Data is nobody's to delete unasked, even if we installed its package.
  if (state.remnants?.data.length) return true;
  if (state.value === undefined || (state.unsettled && claim.value !== undefined)) return false;
  const whole = field === undefined ? undefined : recordOf(draft.input, { type, name });
  return whole === undefined || whole.skipped === true || whole.original !== undefined;
}

function recordOf({ ledger }: PlanInput, setting: Setting): SettingRecord | undefined {
  return recordAt(ledger, "setting", settingId(setting));
}

function recordFor(input: PlanInput, { setting, value, origin }: SettingClaim): SettingRecord {
  const record: SettingRecord = { primitive: "setting", setting, wrote: stampOf(input, setting, value) };
  return origin.sensitive ? { ...record, sensitive: true } : record;
}

/** A claim's record does not hold a password's hash. */
function stampOf(
  { fingerprint }: PlanInput,
  setting: Setting,
  value: string | undefined,
): string | undefined {
  return setting.field === "passwordHash" && value !== undefined ? fingerprint.text(value) : value;
}
