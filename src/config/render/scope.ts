import { isUtf8 } from "node:buffer";
import type { DataDocument, Document, MachineDocument, Mapping } from "../documents/document.ts";
import { spell, withSortedKeys } from "../documents/document.ts";
import { Binary, Unusable } from "../documents/liquid.ts";
import { TemplateFailure } from "../documents/template-failure.ts";
import type { Pointer } from "../kinds/kind.ts";
import { bufferOf } from "#model/bytes.ts";
import { CERTIFICATE_KEYS, type GeneratedSpec } from "#model/generated.ts";
import type { HostInfo } from "#model/facts.ts";
import {
  bareMachine,
  type FactSource,
  isSecretVar,
  localFacts,
  ownValues,
  peerValues,
  withPoolVars,
} from "./machine-values.ts";
import { type Guard, UNGUARDED } from "./guard.ts";

export type GeneratedValues = ReadonlyMap<string, Record<string, string> | "pending">;

/** All that templates can read on one machine. */
export interface Scope {
  values: {
    secrets?: Record<string, Mapping>;
    configs: Record<string, Mapping>;
    machine: Mapping;
    machines: Mapping[];
  };
  isSecret: (pointer: Pointer) => boolean;
  isPending(pointer: Pointer): boolean;
  guard: Guard;
}

/** Letters and digits, like the passwords that it stands for, and valid base64 too. */
const PLACEHOLDER = "KnownAfterApply0";

/** Sorted by name. */
export function ofKind<Kind extends Document["kind"]>(
  documents: Document[],
  kind: Kind,
): (Document & { kind: Kind })[] {
  return documents
    .filter((document): document is Document & { kind: Kind } => document.kind === kind)
    .toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

export function thisMachine(machines: MachineDocument[], hostname: string): MachineDocument | undefined {
  if (machines.length === 1) return machines[0];
  const named = (wanted: string): MachineDocument | undefined =>
    machines.find(({ name }) => name.toLowerCase() === wanted.toLowerCase());
  return (
    machines.find(({ name }) => name === hostname) ?? named(hostname) ?? named(hostname.replace(/\..*/, ""))
  );
}

/** The scope without secrets, which is used to work out which secrets to generate. */
export function publicScope(documents: Document[], { hostname, facts }: HostInfo): Scope {
  const pools = ofKind(documents, "Pool");
  const machines = ofKind(documents, "Machine").map((machine) => withPoolVars(machine, pools));
  const own = thisMachine(machines, hostname) ?? withPoolVars(bareMachine(hostname), pools);
  const roster = machines.length > 0 ? machines : [own];
  return scopeOf(documents, own, localFacts(facts, own.name), {
    documents: roster,
    values: roster.map(peerValues),
  });
}

export function scopeOf(
  documents: Document[],
  own: MachineDocument,
  facts: FactSource,
  roster: { documents: MachineDocument[]; values: Mapping[] },
): Scope {
  const configMaps = ofKind(documents, "ConfigMap");
  const hidden = new Set(configMaps.filter(({ confidential }) => confidential).map(({ name }) => name));
  const isHidden = (machine: MachineDocument, place: Pointer): boolean =>
    machine.confidential || isSecretVar(machine, place);
  return {
    values: { configs: valuesByName(configMaps), machine: ownValues(own, facts), machines: roster.values },
    isSecret: (pointer) => {
      const [root, name, field] = pointer;
      return (
        root === "secrets" ||
        (root === "configs" && hidden.has(String(name))) ||
        (root === "machine" && name === "vars" && isHidden(own, pointer.slice(2))) ||
        (root === "machines" &&
          field === "vars" &&
          isHidden(roster.documents[Number(name)]!, pointer.slice(3)))
      );
    },
    isPending: () => false,
    guard: UNGUARDED,
  };
}

export function withSecrets(
  scope: Scope,
  documents: Document[],
  specs: GeneratedSpec[],
  made: GeneratedValues,
): Scope {
  const secrets = valuesByName(ofKind(documents, "Secret"));
  const standIns = ofKind(documents, "Secret").filter(({ standIn }) => standIn);
  for (const { name, standIn } of standIns) secrets[name] = withEveryKey(PLACEHOLDER + standIn);
  const pending = new Set<string>();
  for (const spec of specs) {
    const record = made.get(spec.name);
    const values = new Map(typeof record === "object" ? Object.entries(record) : []);
    const keys = (spec.type === "secret" ? Object.keys(spec.generate) : [...CERTIFICATE_KEYS]).toSorted();
    for (const key of keys) if (!values.has(key)) pending.add(`${spec.name}/${key}`);
    secrets[spec.name] = Object.fromEntries(
      keys.map((key) => [key, values.get(key) ?? placeholder(spec, key)]),
    );
  }
  return {
    ...scope,
    values: { ...scope.values, secrets: withSortedKeys(secrets) },
    isPending: ([root, name, key]) =>
      root === "secrets" && (pending.has(`${name}/${key}`) || standIns.some((each) => each.name === name)),
  };
}

function withEveryKey(value: unknown, known: Mapping = {}): Mapping {
  // Liquid looks for `toLiquid` on every object.
  const isKey = (key: string | symbol): boolean =>
    typeof key === "string" && key !== "toLiquid" && !(key in known);
  return new Proxy(known, {
    get: (target, key) => (isKey(key) ? value : Reflect.get(target, key)),
    getOwnPropertyDescriptor: (target, key) =>
      isKey(key) ? { value, configurable: true } : Reflect.getOwnPropertyDescriptor(target, key),
  });
}

/** For working out what to generate. A recipe's parameter may hold any secret that is yet to be declared. */
export function withAnySecret(scope: Scope, documents: Document[]): Scope {
  const known = withSecrets(scope, documents, [], new Map());
  const given = known.values.secrets!;
  const secrets = withEveryKey(withEveryKey(PLACEHOLDER), given) as typeof given;
  return {
    ...known,
    values: { ...known.values, secrets },
    isPending: (pointer) =>
      known.isPending(pointer) || (pointer[0] === "secrets" && !Object.hasOwn(given, pointer[1]!)),
  };
}

function placeholder(spec: GeneratedSpec, key: string): string {
  if (spec.type === "secret") return PLACEHOLDER;
  const label = key === "tls.key" ? "PRIVATE KEY" : "CERTIFICATE";
  return `-----BEGIN ${label}-----\n${PLACEHOLDER}\n-----END ${label}-----\n`;
}

function valuesByName(documents: DataDocument[]): Record<string, Mapping> {
  const valuesOf = ({ data }: DataDocument): Mapping =>
    Object.fromEntries(Array.from(data, ([key, bytes]) => [key, textOrBinary(bufferOf(bytes))]));
  return withSortedKeys(Object.fromEntries(documents.map((document) => [document.name, valuesOf(document)])));
}

function textOrBinary(bytes: Buffer): string | Binary {
  return isUtf8(bytes) ? bytes.toString("utf8") : new Binary(bytes.toString("base64"));
}

/** A value that a template read, or the keys of a mapping that it went through. */
export interface TemplateReading {
  pointer: Pointer;
  value: unknown;
}

/** Filters such as `join` would print "[object Object]". */
function refuseAsText(): never {
  throw new TemplateFailure("uses a mapping as text. Name one of its keys, or pass it through json");
}

const IS_WATCHED = Symbol("is watched");

/** Wraps the data in a proxy that reports each leaf that is read. A part that is already watched keeps its own watcher. */
export function watched<T extends object>(
  data: T,
  report: (reading: TemplateReading) => void,
  base: Pointer = [],
): T {
  let children: Map<string, object> | undefined;
  return new Proxy(data, {
    get(target, key) {
      if (key === IS_WATCHED) return true;
      if (key === Symbol.toPrimitive && !Array.isArray(target)) return refuseAsText;
      const value: unknown = Reflect.get(target, key);
      if (typeof key === "symbol" || !Object.hasOwn(target, key)) return value;
      const pointer = [...base, Array.isArray(target) && key !== "length" ? Number(key) : key];
      if (value instanceof Unusable)
        throw new TemplateFailure(`reads ${spell(pointer)}, which ${value.describe()}`);
      if (typeof value !== "object" || value === null || value instanceof Binary) {
        report({ pointer, value: value instanceof Binary ? { base64: value.base64 } : value });
        return value;
      }
      if (Reflect.get(value, IS_WATCHED)) return value;
      children ??= new Map();
      if (!children.has(key)) children.set(key, watched(value, report, pointer));
      return children.get(key);
    },
    ownKeys(target) {
      report({ pointer: [...base, "*"], value: Object.keys(target) });
      return Reflect.ownKeys(target);
    },
  });
}
