import { Failure } from "#model/diagnostic.ts";
import { nameOfGroup, stepsOfGroups, type Action, type Group } from "#model/intent.ts";
import { bytesOf } from "#model/node.ts";
import { savedPath } from "#model/paths.ts";
import type { PackageChange, SettingOperation, Transaction } from "#model/setting.ts";
import { operationsOf } from "#model/step.ts";
import { listed } from "#model/wording.ts";
import { writePrivate } from "../../../../store/private-files.ts";
import { SETTLE_MS, type Pass } from "../../../driver/pass.ts";
import { Impeded, Stale, type Run } from "../../../driver/run.ts";
import { instanceOfUnit } from "../../../input.ts";
import { readNode } from "../../../path/driver/disk.ts";
import { showUnit, systemOf } from "../../../service/driver/controls.ts";
import { restoreCollateral } from "../../../service/driver/disturb.ts";
import { approvedBlast } from "../../../service/driver/recheck.ts";
import { Watched } from "../../../service/driver/verify.ts";
import { goesAgainst, HIDDEN_REFUSAL, isSamePackage, servicesOf } from "../../package-changes.ts";
import { requireUnchanged, settingsOwned } from "../change.ts";
import { alreadyMet } from "../read.ts";
import { UNAVAILABLE, type PackageSession } from "./manager.ts";
import { packageManagerOf } from "./managers.ts";
import { areListsFresh, fetchLists, sessionOf } from "./sources.ts";
import { desiredPackagesOf, transactionFor, unsettledOf, withUnits } from "./transaction.ts";

/** Brings the groups' packages to what is declared, in one batch. Where that fails, each group is tried alone. */
export async function installPackages(run: Run, passes: readonly Pass[]): Promise<void> {
  if (passes.length === 0) return;
  const session = sessionOf(run);
  for (const pass of passes) await pass.attempt(() => announce(pass));
  const going = passes.flatMap(({ group, isLive }) => (isLive ? group : []));
  try {
    if (going.length > 0) await prepare(run, session, going);
    await installTogether(run, session, going).catch(async (error: unknown) => {
      if (going.length === 1 || !(error instanceof Failure)) throw error;
      for (const group of going)
        await installTogether(run, session, [group]).catch((own: unknown) => run.fail(group, own));
    });
  } catch (error) {
    for (const group of going) run.fail(group, impeded(error, [group]));
  }
  for (const pass of passes)
    await setHolds(run, operationsIn([pass.group]), { isHeld: true }).catch((error: unknown) =>
      pass.fail(error),
    );
  for (const pass of passes)
    for (const action of pass.group.actions)
      await settle(pass, action).catch((error: unknown) => pass.fail(error));
}

/** Records what the scripts may stop, so that it is started again even if we are killed. */
async function announce(pass: Pass): Promise<void> {
  for (const action of pass.group.actions.filter((each) => !pass.progressOn(each).begun)) {
    const verb = action.verb === "stop" ? "stop" : "restart";
    const restore = await approvedBlast(pass, action, verb);
    const { name } = action.consumer;
    // The survey that has just been made tells whether it still runs.
    if (instanceOfUnit(pass.run.survey?.live.units.get(name)) === undefined) continue;
    await pass.recordActing(action, {
      ...restore,
      units: [...(verb === "restart" ? [name] : []), ...restore.units],
    });
  }
}

async function prepare(run: Run, session: PackageSession, groups: readonly Group[]): Promise<void> {
  const manager = packageManagerOf(run.host);
  if (operationsIn(groups).some(({ after }) => after !== undefined) && !areListsFresh(run, groups))
    await fetchLists(run, manager);
  const changes = await withUnits(run.host, await unsettledOf(run.host));
  await requirePlanned(run, groups, { changes });
  await recordChanges(run, groups, changes);
  await manager.repair(session);
}

/** After a kill or a failure, nothing else tells which packages the manager was at. */
async function recordChanges(run: Run, groups: readonly Group[], changes: PackageChange[]): Promise<void> {
  if (changes.length > 0) await run.record({ event: "packages", groups: groups.map(nameOfGroup), changes });
}

async function installTogether(run: Run, session: PackageSession, groups: readonly Group[]): Promise<void> {
  const unmet = await requireUnchanged(run, operationsIn(groups));
  if (unmet.length === 0) return;
  await setHolds(run, unmet, { isHeld: false });
  const desired = desiredPackagesOf(unmet.map(({ setting, after }) => ({ setting, value: after })));
  const transaction = await transactionFor(run.host, desired);
  if (transaction.refusal !== undefined) throw refused(transaction.refusal, groups);
  const virtual = unmet.find(
    ({ setting, after }) =>
      after && !transaction.changes.some(({ name }) => isSamePackage(name, setting.name)),
  );
  if (virtual)
    throw new Impeded(
      "VirtualPackage",
      `no package is named ${virtual.setting.name}; declare the one that provides it`,
    );
  await requirePlanned(run, groups, transaction);
  await recordChanges(run, groups, transaction.changes);
  await requireUnchanged(run, unmet);
  await saveRemnants(run, unmet);
  run.listener.progress(`Changing ${listed(desired.map(({ name }) => name))}`);
  const failure = await packageManagerOf(run.host)
    .apply(session, desired)
    .catch((error: unknown) => impeded(error, groups));
  const left = (await unmetOf(run, groups)).map(({ setting }) => setting.name);
  if (left.length > 0)
    throw failure ?? new Failure("PackagesFailed", `${listed(left)} did not end as declared`);
  // Someone else's broken package fails every run of the manager.
  if (failure && groups[0])
    run.warnings.push({ message: `the packages are as declared, but ${run.describe(groups[0], failure)}` });
}

/** Our own holds are lifted while their packages change, and put back whether or not that worked. */
async function setHolds(
  { host }: Run,
  operations: readonly SettingOperation[],
  wanted: { isHeld: boolean },
): Promise<void> {
  const names = new Set(operations.flatMap(({ setting, isHeld }) => (isHeld ? setting.name : [])));
  if (names.size === 0) return;
  const manager = packageManagerOf(host);
  const installed = await manager.installed(host);
  for (const name of names)
    if (installed.get(name)?.isHeld === !wanted.isHeld) await manager.setHold(host, name, wanted);
}

async function saveRemnants({ host, intent }: Run, operations: readonly SettingOperation[]): Promise<void> {
  const copies = operations
    .flatMap(({ remnants }) => remnants?.files ?? [])
    .flatMap((path) => {
      const bytes = bytesOf(readNode(host.files, path));
      return bytes === undefined ? [] : [[savedPath(intent.sequence, path), bytes] as const];
    });
  if (copies.length > 0) await writePrivate(host.files, new Map(copies));
}

/** The lists have been fetched since the plan, and other things may be running. */
async function requirePlanned(run: Run, groups: readonly Group[], { changes }: Transaction): Promise<void> {
  const operations = operationsIn(groups);
  const begun = run.events.flatMap((event) => (event.event === "packages" ? event.changes : []));
  const planned = [...operations.flatMap(({ transaction }) => transaction?.changes ?? []), ...begun];
  const wasPlanned = (name: string, action: string): boolean =>
    planned.some((each) => each.name === name && each.action === action);
  const isNamed = (name: string): boolean =>
    operations.some(({ setting }) => isSamePackage(name, setting.name));
  const removals = changes.filter(
    ({ name, action }) => action === "remove" && !wasPlanned(name, action) && !isNamed(name),
  );
  if (removals.length > 0)
    throw new Stale(`the packages would now also remove ${listed(removals.map(({ name }) => name))}`);
  const owned = settingsOwned(run);
  const contrary = changes.filter(
    (change) => !wasPlanned(change.name, change.action) && owned.some((each) => goesAgainst(change, each)),
  );
  if (contrary.length > 0)
    throw new Stale(
      `the packages would now change ${listed(contrary.map(({ name }) => name))}, against what is declared`,
    );
  // A package that we were at when we were killed may have started its own service, and must be finished.
  const isOurs = (name: string): boolean =>
    wasPlanned(name, "install") || begun.some((each) => each.name === name && each.action !== "remove");
  const risky = changes.filter(({ name, units }) => units.length > 0 && !isOurs(name));
  if (risky.length === 0) return;
  const units = await systemOf(run.host).systemd.survey([]);
  const named = new Set(groups.flatMap(({ actions }) => actions.map(({ consumer }) => consumer.name)));
  const others = risky.flatMap((change) => servicesOf(change, units)).filter(({ name }) => !named.has(name));
  if (others.length > 0)
    throw new Stale(`the packages may now also restart ${listed(others.map(({ name }) => name))}`);
}

/** Starts what the scripts left down and sees that it stays up, or notes that they left the service alone. */
async function settle(pass: Pass, action: Action): Promise<void> {
  const { run } = pass;
  const { target, consumer, instance } = action;
  if (!pass.progressOn(action).begun) return;
  const unit = await showUnit(run.host, consumer.name);
  if (instanceOfUnit(unit) === instance) return run.record({ event: "spared", target });
  await restoreCollateral(pass, action);
  if (action.verb === "stop") return;
  const watched = new Watched(pass, action);
  await watched.verify();
  await run.host.clock.sleep(SETTLE_MS);
  await watched.verify();
}

async function unmetOf(run: Run, groups: readonly Group[]): Promise<SettingOperation[]> {
  const operations = operationsIn(groups);
  const met = await alreadyMet(run.host, operations);
  return operations.filter((operation) => !met.includes(operation));
}

function operationsIn(groups: readonly Group[]): SettingOperation[] {
  return operationsOf(stepsOfGroups(groups), "setting");
}

function impeded(error: unknown, groups: readonly Group[]): Failure {
  if (!(error instanceof Failure)) throw error;
  return error.reason === UNAVAILABLE ? refused(error.message, groups) : error;
}

/** The manager's words may quote a version. */
function refused(words: string, groups: readonly Group[]): Impeded {
  return new Impeded(
    UNAVAILABLE,
    operationsIn(groups).some(({ sensitive }) => sensitive) ? HIDDEN_REFUSAL : words,
  );
}
