import type { LoweredModule, Origin } from "#model/claim.ts";
import type { Entry, Mapping, ModuleDocument, TemplateField } from "../documents/document.ts";
import { isMapping, onOnePath, spell } from "../documents/document.ts";
import { checkEntry, checkShape, describeProblem, schemaOf, type Problem } from "../documents/problems.ts";
import { trailOf } from "../expand/places.ts";
import { KINDS } from "../kinds/index.ts";
import type { Kind, Pointer } from "../kinds/kind.ts";
import type { Scope, TemplateReading } from "./scope.ts";
import { renderTemplate, type TemplateResult } from "./template.ts";

export type ModuleBlock = NonNullable<LoweredModule["blocked"]>;

/** An entry with its templates filled in. */
export interface Resolved {
  origin: Origin;
  /** The value to lower. For a blocked entry, it lacks the invalid fields. */
  value: unknown;
  /** As written, with what its templates gave. */
  rendered: Mapping;
  readings: TemplateReading[];
  /** Whether the whole entry is secret, by its flag or because it was encrypted. Otherwise only `secretFields` are. */
  isAllSecret: boolean;
  secretFields: Pointer[];
  blocked?: ModuleBlock;
}

/** How an entry of a loop or a recipe is rendered. */
export interface Site {
  via: Origin["via"];
  sensitive: boolean;
  render(template: TemplateField, report: (reading: TemplateReading) => void): TemplateResult;
}

export function resolveEntry(module: ModuleDocument, entry: Entry, scope: Scope, site?: Site): Resolved {
  const isAllSecret = entry.sensitive || module.decrypted || site?.sensitive === true;
  const origin: Origin = { module: module.name, pointer: entry.pointer, sensitive: isAllSecret };
  if (site) origin.via = site.via;
  if (entry.templates.length === 0)
    return {
      origin,
      value: entry.checked,
      rendered: entry.written,
      readings: [],
      isAllSecret,
      secretFields: [],
    };

  const kind = KINDS[entry.kind]!;
  const rendered = copyOf(entry.written) as Mapping;
  let readings: Map<string, TemplateReading> | undefined;
  const secretFields: Pointer[] = [];
  // The fields that read a secret which is not made yet.
  const pending: Pointer[] = [];
  const failed: Pointer[] = [];
  const reshaped: [TemplateField, string | null][] = [];
  let blocked: ModuleBlock | undefined;
  const fail = (
    { field, text }: TemplateField,
    { reason, message, line }: ModuleBlock & { line?: number },
  ): void => {
    const isLong = text.trimEnd().includes("\n");
    const place = site ? ` (${trailOf(module, origin, field, line)})` : isLong ? `, line ${line},` : "";
    blocked ??= { reason, message: `${spell([...entry.pointer, ...field])}${place} ${message}` };
    failed.push(field);
  };
  for (const template of entry.templates) {
    const { field, isKey } = template;
    let needsSecrets = false;
    const report = (reading: TemplateReading): void => {
      (readings ??= new Map()).set(reading.pointer.join("\0"), reading);
      needsSecrets ||= reading.pointer[0] === "secrets";
      if (scope.isSecret(reading.pointer) && secretFields.at(-1) !== field) secretFields.push(field);
      if (scope.isPending(reading.pointer) && pending.at(-1) !== field) pending.push(field);
    };
    const result = site
      ? site.render(template, report)
      : renderTemplate(template, scope, { confidential: isAllSecret, report });
    if (!("value" in result)) {
      fail(template, result);
      continue;
    }
    const isName = isKey === true || field[0] === kind.identity;
    const message = isName
      ? refusalOfName(template, result.value, { isSecret: secretFields.at(-1) === field })
      : needsSecrets && kind.generates && "reads a secret, and what is generated cannot depend on secrets";
    const value = isName && !message ? String(result.value as string | number) : result.value;
    if (message) fail(template, { reason: "InvalidValue", message });
    else if (isKey || value === null) reshaped.push([template, value as string | null]);
    else holderOf(rendered, field)[field.at(-1)!] = value;
  }
  // The innermost and the last go first, so that the pointers of the others stay true.
  for (const [template, key] of blocked ? [] : reshaped.toReversed())
    if (!reshape(holderOf(rendered, template.field), template.field.at(-1)!, key))
      fail(template, { reason: "InvalidValue", message: "gives a key that is there already" });
  const moved = (fields: Pointer[]): Pointer[] =>
    reshaped.length > 0 ? fields.map((field) => field.slice(0, 1)) : fields;

  origin.sensitive ||= secretFields.length > 0;
  if (pending.length > 0) origin.knownAfterApply = true;
  const resolved: Resolved = {
    origin,
    value: undefined,
    rendered,
    readings: readings ? [...readings.values()] : [],
    isAllSecret,
    secretFields: moved(secretFields),
  };

  const checked = checkEntry(kind, rendered);
  if (!blocked && !checked.problems) return Object.assign(resolved, { value: checked.value });
  const problems = checked.problems ?? [];
  const value = remainderOf(kind, rendered, [...failed, ...problems.map(({ field }) => field)]);
  // The placeholder for a secret that is not generated yet need not be valid for its field.
  const real = problems.find((problem) => !moved(pending).some((field) => onOnePath(field, problem.field)));
  const why = blocked ?? (real && invalidValue(real, origin, module));
  return { ...resolved, value, ...(why && { blocked: why }) };
}

/** Why a value cannot be an entry's path or name, or a key. These are shown in plans and stored in the ledger. */
function refusalOfName(
  { field, text, isKey }: TemplateField,
  value: unknown,
  { isSecret }: { isSecret: boolean },
): string | undefined {
  if (isSecret) return `reads a secret, which ${isKey ? "a key" : "an entry's path or name"} cannot`;
  if (typeof value !== "string" && typeof value !== "number")
    return value === null ? "gives a value that is empty" : "must give text";
  if (isKey) return value === "__proto__" ? "cannot be named __proto__" : undefined;
  // With an empty value, /srv/{{ item }} would mean /srv itself.
  const countNames = (path: string): number =>
    path.split("/").filter((name) => name !== "" && name !== ".").length;
  const isShort =
    field[0] === "path" &&
    /\/\.?(\/|$)/.test(String(value)) &&
    !text.includes("{%") &&
    countNames(String(value)) < countNames(text.replace(/^\{\{.*?\}\}/, "").replace(/\{\{.*?\}\}/g, "x"));
  return isShort ? "has a value that is empty or a dot where a name should be" : undefined;
}

export function invalidValue(problem: Problem, origin: Origin, module: ModuleDocument): ModuleBlock {
  const { pointer, sensitive, via } = origin;
  // A hint may be built from the value.
  const hint = problem.hint && !sensitive ? `. ${problem.hint}` : "";
  const place = via ? ` (${trailOf(module, origin, problem.field)})` : "";
  return {
    reason: "InvalidValue",
    message: `once rendered, ${describeProblem(problem, pointer, sensitive)}${place}${hint}`,
  };
}

/** Several times as quick as `structuredClone`, for what JSON can hold. */
function copyOf(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf);
  const copy: Mapping = {};
  for (const key in value) copy[key] = copyOf((value as Mapping)[key]);
  return copy;
}

function holderOf(entry: Mapping, field: Pointer): Mapping {
  let holder = entry;
  for (let depth = 0; depth < field.length - 1; depth++) holder = holder[field[depth]!] as Mapping;
  return holder;
}

/** Gives a member another key, in its place, or with null removes it. False if the key is taken. */
function reshape(holder: Mapping, step: string | number, key: string | null): boolean {
  if (key === null) {
    if (Array.isArray(holder)) holder.splice(Number(step), 1);
    else delete holder[step];
    return true;
  }
  if (key !== step && Object.hasOwn(holder, key)) return false;
  for (const [own, member] of Object.entries(holder)) {
    delete holder[own];
    holder[own === step ? key : own] = member;
  }
  return true;
}

/** In these fields each member is independent, so an invalid one is dropped alone. */
const ITEMISED = new Set(["reads", "commands", "volumes", "env_file"]);

/** Placeholders for required fields. Only the consumer of a blocked entry is used, so they are never acted on. */
const PLACEHOLDERS: Mapping = { image: "unknown" };

/**
 * An entry without the fields at fault. A service or container that is already running still reads its files
 * while its module is blocked, and another module may change them.
 */
function remainderOf(kind: Kind, entry: Mapping, faults: Pointer[]): unknown {
  const rest: Mapping = {};
  for (const [field, value] of Object.entries(entry)) {
    const members = new Set(faults.filter(([first]) => first === field).map(([, member]) => member));
    if (members.size === 0) rest[field] = value;
    else if (Object.hasOwn(PLACEHOLDERS, field)) rest[field] = PLACEHOLDERS[field];
    else if (ITEMISED.has(field) && !members.has(undefined)) rest[field] = without(value, members);
    // Without any commands, a service would be taken for a systemd unit.
    else if (field === "commands") rest[field] = {};
  }
  const checked = checkShape(schemaOf(kind), rest);
  return checked.problems ? undefined : checked.value;
}

function without(value: unknown, members: ReadonlySet<unknown>): unknown {
  if (Array.isArray(value)) return value.filter((_item, index) => !members.has(index));
  return isMapping(value)
    ? Object.fromEntries(Object.entries(value).filter(([key]) => !members.has(key)))
    : value;
}
