// Fetches the lists of packages when a group has changed their sources, and refuses a source that cannot be used.
import { unlessFailure, type Failure } from "#model/diagnostic.ts";
import { modulesOfGroup, type Group } from "#model/intent.ts";
import { hasType } from "#model/address.ts";
import { altersMachine, placeOf } from "#model/step.ts";
import type { Pass } from "../../../driver/pass.ts";
import { Impeded, type Run } from "../../../driver/run.ts";
import { HIDDEN_REFUSAL } from "../../package-changes.ts";
import { isSource } from "../../package-sources.ts";
import { asFailure } from "../read.ts";
import { UNAVAILABLE, type PackageManager, type PackageSession } from "./manager.ts";
import { packageManagerOf } from "./managers.ts";

const OUT_OF_REACH = /resolv|connect|timed out|unreachable/i;

export function sessionOf({ host, listener }: Run): PackageSession {
  return {
    host,
    onWait: (holder) => listener.notice(`Waiting for ${holder}, which holds the lock on packages.`),
  };
}

/** Gives what went wrong. That is only a warning, since it may be someone else's repository. */
export async function fetchLists(run: Run, manager: PackageManager): Promise<Failure | undefined> {
  run.listener.progress("Fetching the lists of packages");
  const trouble = await manager.refresh(sessionOf(run)).then(() => undefined, asFailure);
  if (trouble)
    run.warnings.push({ message: `the lists of packages may be out of date, since ${trouble.message}` });
  return trouble;
}

/** Whether the lists were fetched for new sources just now, and no command can have added a source since. */
export function areListsFresh({ events, ledger }: Run, groups: readonly Group[]): boolean {
  const last = events.findLast(
    (each) => each.event === "fetched" || (each.event === "acting" && hasType(each.target, "command")),
  );
  if (last) return last.event === "fetched";
  return groups.flatMap(modulesOfGroup).some((name) => {
    const { fetched, sequence } = ledger.modules.get(name)?.groundwork ?? {};
    return fetched && sequence === ledger.sequence;
  });
}

export async function loadSources({ run, steps, group, undoing }: Pass): Promise<void> {
  const isAhead = group.handover?.isSources === true;
  const changes = steps.filter((step) => altersMachine(step) && isSource(placeOf(step) ?? "/"));
  const manager =
    changes.length > 0 && !undoing && run.host.system && unlessFailure(() => packageManagerOf(run.host));
  if (!manager) return;
  // The groups of a stage are written together, so one fetch serves them all.
  const last = run.events.findLast(({ event }) => event === "fetched" || event === "written");
  const isFetched = last?.event === "fetched";
  const trouble = isFetched ? undefined : await fetchLists(run, manager);
  if (!isFetched && !trouble) await run.record({ event: "fetched" });
  if (changes.every(({ verdict }) => verdict === "giveBack")) return;
  const modules = modulesOfGroup(group);
  const held = [...run.ledger.claims.values()].filter(({ owners }) =>
    owners.some((name) => modules.includes(name)),
  );
  const paths = [...held, ...steps].flatMap(({ record }) =>
    record?.primitive === "path" ? record.path : [],
  );
  const own = [...new Set(paths)].filter((path) => isSource(path) && run.host.files.stat(path));
  const refusal = await manager.checkSources(sessionOf(run), own, trouble).then(() => undefined, asFailure);
  // A network that is down says nothing against the source, and matters only if something is to be installed now.
  if (refusal === undefined || (!isAhead && OUT_OF_REACH.test(refusal.message))) return;
  throw new Impeded(
    UNAVAILABLE,
    changes.some(({ sensitive }) => sensitive) ? HIDDEN_REFUSAL : refusal.message,
  );
}
