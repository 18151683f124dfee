import type { Entry, Mapping, ModuleDocument } from "../documents/document.ts";
import { onOnePath, spell } from "../documents/pointer.ts";
import { checkEntry, describeProblem, type Problem } from "../documents/problems.ts";
import { KINDS } from "../kinds/index.ts";
import type { Pointer } from "../kinds/kind.ts";
import type { Origin } from "../model/claim.ts";
import type { LoweredModule } from "../model/module.ts";
import type { Scope } from "./scope.ts";
import { renderTemplate } from "./template.ts";
import type { Reading } from "./watch.ts";

export type Blocked = NonNullable<LoweredModule["blocked"]>;

/** An entry with its templates filled in. */
export interface Resolved {
  origin: Origin;
  /** Fit for its kind to lower. Of a blocked entry, what is left without its templates, if that makes sense. */
  value: unknown;
  readings: Reading[];
  blocked?: Blocked;
}

export function resolveEntry(module: ModuleDocument, entry: Entry, scope: Scope): Resolved {
  const origin: Origin = {
    module: module.name,
    pointer: entry.pointer,
    sensitive: entry.sensitive || module.decrypted,
  };
  if (entry.templates.length === 0) return { origin, value: entry.checked, readings: [] };

  const { rendered, readings, pending, blocked } = renderFields(entry, scope);
  origin.sensitive ||= readings.some(({ pointer }) => scope.isSecret(pointer));
  if (pending.length > 0) origin.knownAfterApply = true;
  const stop = (why: Blocked): Resolved => {
    const templated = entry.templates.map(({ field }) => field);
    return { origin, readings, blocked: why, value: checkedWithout(entry, entry.written, templated) };
  };
  if (blocked) return stop(blocked);

  const checked = checkEntry(KINDS[entry.kind]!, rendered);
  if (!checked.problems) return { origin, readings, value: checked.value };
  const real = checked.problems.find((problem) => !pending.some((field) => onOnePath(field, problem.field)));
  if (real) return stop(invalidValue(real, origin));
  const unusable = pending.filter((field) =>
    checked.problems.some((problem) => onOnePath(field, problem.field)),
  );
  return { origin, readings, value: checkedWithout(entry, rendered, unusable) };
}

export function invalidValue(problem: Problem, { pointer, sensitive }: Origin): Blocked {
  // A hint may be built from the value.
  const hint = problem.hint && !sensitive ? `. ${problem.hint}` : "";
  return {
    reason: "InvalidValue",
    message: `once rendered, ${describeProblem(problem, pointer, sensitive)}${hint}`,
  };
}

function renderFields(
  entry: Entry,
  scope: Scope,
): { rendered: Mapping; readings: Reading[]; pending: Pointer[]; blocked: Blocked | undefined } {
  const rendered = structuredClone(entry.written);
  const readings = new Map<string, Reading>();
  const pending = new Set<Pointer>();
  let blocked: Blocked | undefined;
  for (const template of entry.templates) {
    const result = renderTemplate(template, scope, (reading) => {
      readings.set(reading.pointer.join("\0"), reading);
      if (scope.isPending(reading.pointer)) pending.add(template.field);
    });
    if ("value" in result) put(rendered, template.field, result.value);
    else {
      const line = template.text.trimEnd().includes("\n") ? `, line ${result.line},` : "";
      const message = `${spell([...entry.pointer, ...template.field])}${line} ${result.message}`;
      blocked ??= { reason: result.reason, message };
    }
  }
  return { rendered, readings: [...readings.values()], pending: [...pending], blocked };
}

function put(entry: Mapping, field: Pointer, value: unknown): void {
  const holder = field.slice(0, -1).reduce((outer: Mapping, step) => outer[step] as Mapping, entry);
  holder[field.at(-1)!] = value;
}

function checkedWithout(entry: Entry, written: Mapping, fields: Pointer[]): unknown {
  const dropped = new Set(fields.map(([field]) => field));
  // Without its commands, a service would be taken for a systemd unit.
  if (dropped.has("commands")) return undefined;
  const rest = Object.fromEntries(Object.entries(written).filter(([field]) => !dropped.has(field)));
  const checked = checkEntry(KINDS[entry.kind]!, rest);
  return checked.problems ? undefined : checked.value;
}
