import { counted } from "#model/wording.ts";
import type { Effect, Impact, WorkloadImpact } from "#kubernetes/workloads/impact.ts";
import { spellReferences, splitReference } from "#kubernetes/workloads/record.ts";
import { isRolledKind } from "#kubernetes/workloads/workload.ts";
import { printable, type Style, table } from "./style.ts";

const REASONS: Record<NonNullable<WorkloadImpact["reason"]>, string> = {
  Paused: "it is paused",
  OnDelete: "its Pods are replaced only when deleted",
  MissingKey: "would be missing",
  InvalidAnnotation: "an annotation cannot be read",
  NotOptedIn: "it has not opted in",
  NeverRolled: "its next Pod reads the new values",
};

const COLOURS: Record<Exclude<Effect, "none">, keyof Style> = {
  roll: "yellow",
  pending: "cyan",
  blocked: "red",
  stale: "dim",
};

const titleOf = ({ kind, namespace, name }: WorkloadImpact): string =>
  printable(`${kind}/${namespace}/${name}`);

export function impactJson({ workloads, warnings }: Impact): object {
  const keyed = (references: string[]): object[] =>
    references.map(splitReference).map(([object, key]) => ({ object, key }));
  return {
    version: 1,
    workloads: workloads.map(
      ({ kind, namespace, name, isOptedIn, effect, reason, changed, missing, uses }) => ({
        kind,
        namespace,
        name,
        optedIn: isOptedIn,
        effect,
        reason,
        changed: keyed(changed),
        missing: keyed(missing),
        uses: uses.map(({ object, keys, isWhole }) => ({ object, keys, whole: isWhole })),
      }),
    ),
    warnings,
  };
}

export function impactText({ workloads }: Impact, style: Style): string[] {
  const withEffect = (effect: string): WorkloadImpact[] => workloads.filter((each) => each.effect === effect);
  const affected = Object.keys(COLOURS).flatMap(withEffect);
  const rows = affected.map((each) => [each.effect, titleOf(each), printable(causeOf(each))]);
  const lines = table(rows, (cell, column) =>
    column === 0 ? style[COLOURS[cell as keyof typeof COLOURS]](cell) : cell,
  );
  const [rolls, waits] = [
    withEffect("roll").length,
    withEffect("pending").length + withEffect("blocked").length,
  ];
  const spared = withEffect("none").length;
  const summary = [
    `${counted(rolls, "workload")} would roll`,
    ...(waits > 0 ? [`${waits} would wait`] : []),
    ...(spared > 0 ? [`${spared} ${spared === 1 ? "uses" : "use"} no key that changes`] : []),
  ];
  return [lines, wholeLines(workloads), [style.bold(`${summary.join("; ")}.`)]]
    .filter((part) => part.length > 0)
    .flatMap((part, index) => (index > 0 ? ["", ...part] : part));
}

function causeOf({ changed, missing, reason }: WorkloadImpact): string {
  const subject = reason === "MissingKey" ? `${spellReferences(missing)} ` : "";
  return spellReferences(changed) + (reason ? `: ${subject}${REASONS[reason]}` : "");
}

function wholeLines(workloads: WorkloadImpact[]): string[] {
  const rows = workloads.flatMap((each) => {
    const objects = each.uses.filter(({ isWhole }) => isWhole).map(({ object }) => object);
    return objects.length > 0 ? [["", titleOf(each), printable(objects.join(", "))]] : [];
  });
  return rows.length > 0
    ? ["These take a whole object, so any key counts. lightfoot.dev/keys narrows that.", ...table(rows)]
    : [];
}

export function usesText({ workloads }: Impact, style: Style): string[] {
  if (workloads.length === 0) return ["There are no workloads."];
  return workloads.flatMap((each) => {
    const standing = each.isOptedIn ? "opted in" : isRolledKind(each.kind) ? "not opted in" : "never rolled";
    const rows = each.uses.map(({ object, keys, isWhole }) =>
      ["", object, isWhole ? "every key" : keys.join(", ") || "no key"].map(printable),
    );
    return [`${style.bold(titleOf(each))}  ${style.dim(standing)}`, ...table(rows)];
  });
}
