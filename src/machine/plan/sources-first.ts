// A module may declare a repository and install from it. Its sources are then written in an intent of their own.
import type { Target } from "#model/address.ts";
import { bytesAt } from "#model/disk.ts";
import type { ConsumerRecord } from "#model/ledger.ts";
import { isWithin } from "#model/paths.ts";
import { placeOf, type Step } from "#model/step.ts";
import { isReadByManager, isSource } from "../primitives/setting/package-sources.ts";
import type { Effects } from "./consumers/index.ts";

/** Those of a module's steps that write what the package manager reads, the keys that its sources name, or their folders. */
export function sourceSteps({ forecast }: Effects, module: string): Step[] {
  const writes = forecast.steps.flatMap((step) => {
    const [place, { operation }] = [placeOf(step), step];
    // An edit of a missing file waits, since a package may bring that file.
    const waits =
      (operation?.type === "part" && operation.access) || step.with?.some((name) => name !== module);
    return step.module === module && place !== undefined && !waits ? { step, place } : [];
  });
  const sources = writes
    .filter(({ place }) => isSource(place))
    .map(({ place }) => bytesAt(forecast.after, place));
  const named = new Set(
    sources
      .join("\n")
      .match(/(?<=[=:,\s])\/[^\s,\]]+/g)
      ?.map((path) => path.replace(/^\/+/, "/")),
  );
  const needed = writes.filter(
    ({ step, place }) => isReadByManager(place) || (named.has(place) && !isFolder(step)),
  );
  return writes
    .filter(({ place }) => needed.some((each) => isWithin(each.place, place)))
    .map(({ step }) => step);
}

function isFolder({ operation }: Step): boolean {
  return operation?.type === "path" && operation.after.type === "directory";
}

/** That intent disturbs nothing, so whoever else reads those files is owed its reaction until the module is applied. */
export function debtsFor(
  { actions, causes, forecast }: Effects,
  steps: readonly Step[],
): [Target, ConsumerRecord][] {
  return actions.flatMap(({ target, instance, reaction, because }): [Target, ConsumerRecord][] => {
    const own = (causes.get(target) ?? []).filter(({ step }) => steps.includes(step));
    if (own.length === 0 || instance === undefined) return [];
    const known = forecast.input.ledger.consumers.get(target);
    const modules = [...new Set([...(known?.owed?.modules ?? []), ...own.map(({ step }) => step.module)])];
    const inputs = known?.instance === instance ? known.inputs : {};
    return [[target, { ...known, instance, inputs, owed: { ...known?.owed, reaction, because, modules } }]];
  });
}
