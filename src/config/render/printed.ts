// The modules as `lightfoot render` prints them: expanded, and with a template in place of each secret.
import { InputError } from "#model/diagnostic.ts";
import { sameValue } from "#model/value.ts";
import type { Document, Mapping } from "../documents/document.ts";
import { diagnostic, isMapping, positionOf, spell } from "../documents/document.ts";
import { hasMarkup } from "../documents/liquid.ts";
import { ourDocument } from "../documents/write.ts";
import { expandModule } from "../expand/index.ts";
import { KINDS } from "../kinds/index.ts";
import type { Pointer } from "../kinds/kind.ts";
import { Findings } from "./findings.ts";
import { listsOf } from "./flatten.ts";
import { lowerAll } from "./index.ts";
import type { Resolved } from "./resolve-entry.ts";
import type { Scope } from "./scope.ts";

/** No such variable exists, so applying the output blocks the module instead of writing something else. */
const HIDDEN = "{{ hidden }}";

/** Any filter that quotes, cuts or encodes a secret spoils its marker. */
const MARKER = /\uE000(\d+) aZ'"\\\$%<&\uE001/g;
const markerOf = (index: number): string => `\uE000${index} aZ'"\\$%<&\uE001`;

/** Throws an InputError if a module is blocked, since applying a part of it would release the rest. */
export function printedModules(documents: Document[], withoutSecrets: Scope): Mapping[] {
  const { lowered, leftOut, scope } = lowerAll(documents, withoutSecrets, new Map());
  const errors = lowered.flatMap(({ document, module: { name, blocked } }) =>
    blocked
      ? diagnostic(
          positionOf(document, ["metadata", "name"]),
          `module ${name} is Blocked: ${blocked.message}`,
        )
      : [],
  );
  if (errors.length > 0) throw new InputError(errors);

  const mask = new Mask(scope);
  return lowered.map(({ document, entries, resolved }) => {
    const hasSecrets = resolved.some(({ secretFields }) => secretFields.length > 0);
    const scopes = { full: mask.scope, withoutSecrets };
    const twins = hasSecrets ? expandModule(document, scopes, new Findings([document])).instances : [];
    const masked = new Map(twins.map((twin) => [placeOf(twin.resolved), twin.resolved.rendered]));
    const printed = entries.map(({ kind }, index) => {
      const own = resolved[index]!;
      return { kind, entry: printedEntry(KINDS[kind]!.identity, own, masked.get(placeOf(own)), mask) };
    });
    const { onFound, onDrift } = document.spec;
    const needs = document.needs.filter((name) => !leftOut.includes(name));
    return ourDocument("Module", document.name, document.labels, {
      needs,
      onFound,
      onDrift,
      ...listsOf(printed),
    });
  });
}

function placeOf({ origin: { pointer, via } }: Resolved): string {
  return JSON.stringify([pointer, via]);
}

function printedEntry(identity: string, own: Resolved, masked: Mapping | undefined, mask: Mask): Mapping {
  const { [identity]: name, template: _template, sensitive: _sensitive, ...fields } = own.rendered;
  if (!own.origin.sensitive) {
    const hasBraces = hasMarkup(JSON.stringify(fields).replaceAll('{"', ""));
    return { [identity]: name, ...fields, template: hasBraces ? false : undefined };
  }
  const hasSecretKeys = own.readings.some(
    ({ pointer }) => pointer.at(-1) === "*" && pointer[0] !== "secrets" && mask.scope.isSecret(pointer),
  );
  const shown = (value: unknown, twin: unknown, pointer: Pointer): unknown => {
    const isSecret = own.secretFields.some((field) => field.every((step, depth) => step === pointer[depth]));
    if (
      typeof value === "object" &&
      value !== null &&
      (!isSecret || (!hasSecretKeys && hasSameKeys(value, twin)))
    ) {
      const members = Object.entries(value).map(([key, member]) => {
        const step = Array.isArray(value) ? Number(key) : key;
        return [key, shown(member, (twin as Mapping | undefined)?.[key], [...pointer, step])] as const;
      });
      return Array.isArray(value) ? members.map(([, member]) => member) : Object.fromEntries(members);
    }
    if (!isSecret) return typeof value === "string" ? escaped(value) : value;
    return (typeof twin === "string" && mask.templateFor(twin, value)) || HIDDEN;
  };
  const printed = Object.entries(fields).map(([field, value]) => [
    field,
    own.isAllSecret ? HIDDEN : shown(value, masked?.[field], [field]),
  ]);
  return {
    [identity]: name,
    template: true,
    sensitive: own.isAllSecret || undefined,
    ...Object.fromEntries(printed),
  };
}

function hasSameKeys(value: object, twin: unknown): boolean {
  return typeof twin === "object" && twin !== null && sameValue(Object.keys(value), Object.keys(twin));
}

/** The template that gives this text. */
function escaped(text: string): string {
  return text.replace(/\{(?=[{%\uE000])/g, '{{ "{" }}');
}

/** A scope with a marker in place of each secret text, which shows where a rendered text has one. */
class Mask {
  readonly scope: Scope;
  readonly #secrets: { pointer: Pointer; value: string }[] = [];
  readonly #indexes = new Map<string, number>();

  constructor(scope: Scope) {
    const masked = <T extends object>(data: T, base: Pointer): T =>
      new Proxy(data, {
        get: (target, key) => {
          const value: unknown = Reflect.get(target, key);
          if (typeof key === "symbol" || !Object.hasOwn(target, key)) return value;
          const pointer = [...base, Array.isArray(target) ? Number(key) : key];
          if (isMapping(value) || Array.isArray(value)) return masked(value, pointer);
          return typeof value === "string" && scope.isSecret(pointer) ? this.#mark(pointer, value) : value;
        },
      });
    // A marker need not be a valid value of its parameter.
    this.scope = {
      ...scope,
      values: masked(scope.values, []),
      isPending: (pointer) => scope.isSecret(pointer),
    };
  }

  /** Undefined unless the secrets stand in the real text as they are, and only where the markers do. */
  templateFor(text: string, real: unknown): string | undefined {
    const secretAt = (index: string): { pointer: Pointer; value: string } | undefined =>
      this.#secrets[Number(index)];
    const filled = text.replace(MARKER, (marker, index: string) => secretAt(index)?.value ?? marker);
    if (filled === text || filled !== real) return undefined;
    return escaped(text).replace(
      MARKER,
      (_marker, index: string) => `{{ ${spell(secretAt(index)!.pointer)} }}`,
    );
  }

  #mark(pointer: Pointer, value: string): string {
    const index = this.#indexes.get(spell(pointer)) ?? this.#secrets.push({ pointer, value }) - 1;
    this.#indexes.set(spell(pointer), index);
    return markerOf(index);
  }
}
