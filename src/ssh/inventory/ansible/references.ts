// Resolves each plain `{{ name }}` in a host's variables, and notes which parts come from the vault.
import { withSortedKeys, type Mapping } from "#config/documents/document.ts";
import { MAX_DEPTH, MAX_TEMPLATE_CHARACTERS, MAX_VALUES } from "#config/documents/limits.ts";
import { Unusable } from "#config/documents/liquid.ts";
import type { Pointer } from "#config/kinds/kind.ts";
import type { Position } from "#model/diagnostic.ts";
import { oncePer } from "#model/once.ts";
import { isPassword } from "../login.ts";
import { Literal, revealed, Secret, WholeFloat, type Table, type Value } from "./values.ts";

const JINJA = /\{[{%#]/;
const STEP = /\.(\w+)|\[ *(?:'([^'\\]*)'|"([^"\\]*)"|(\d+)) *\]/g;
const REFERENCE = /\{\{\s*([A-Za-z_]\w*(?:\.\w+|\[ *(?:'[^'\\]*'|"[^"\\]*"|\d+) *\])*)\s*\}\}/;
const WRITE_IT_OUT = "Write the value out, or move the logic into a module's template.";

/** Why the variable in hand cannot be used. It ends only that variable, and those that refer to it. */
class Refused extends Error {
  readonly why: Unusable;

  constructor(why: Unusable) {
    super();
    this.why = why;
  }
}

/**
 * `builtIn` has what Ansible itself defines, such as `inventory_hostname`. `count` is told how much was made. A
 * variable that cannot be resolved becomes an Unusable.
 */
export function resolveAll(
  vars: Table,
  builtIn: ReadonlyMap<string, Value>,
  count: (values: number) => void,
): { vars: Mapping; secretVars: Pointer[] } {
  const done = new Map<string, Value>();
  const open: string[] = [];

  function variable(name: string): Value {
    if (done.has(name)) return done.get(name)!;
    const { value, at } = vars.get(name)!;
    let resolved: Value;
    open.push(name);
    try {
      resolved = expand(value, at, false);
      const { size, depth } = plainOf(resolved);
      if (size > MAX_VALUES || depth > MAX_DEPTH)
        throw refusal("is too large once its references are resolved", at);
      if (resolved !== value) count(size);
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      resolved = error.why;
    }
    done.set(open.pop()!, resolved);
    return resolved;
  }

  function expand(value: Value, at: Position, isSecret: boolean): Value {
    if (value instanceof Unusable) throw new Refused(value);
    if (typeof value === "string") return JINJA.test(value) ? filled(value, at, isSecret) : value;
    // Most of a group's values stay as they are, and then all its hosts share them.
    if (!needsWork(value)) return value;
    if (value instanceof Secret) return new Secret(expand(value.value, at, true));
    if (Array.isArray(value)) return value.map((item) => expand(item, at, isSecret));
    return new Map(
      Array.from(value as Table, ([key, member]) => [
        key,
        { ...member, value: expand(member.value, member.at, isSecret) },
      ]),
    );
  }

  function filled(text: string, at: Position, isSecret: boolean): Value {
    const pieces = text.split(REFERENCE);
    if (pieces.some((piece, index) => index % 2 === 0 && JINJA.test(piece)))
      throw refusal("has Jinja that is more than a plain {{ name }}", at, WRITE_IT_OUT);
    const values = pieces.map((piece, index) => (index % 2 === 0 ? piece : lookUp(piece, at, isSecret)));
    if (values.length === 3 && values[0] === "" && values[2] === "") return values[1]!;
    const texts = values.map((value) => textOf(revealed(value), at));
    const length = texts.reduce((sum, each) => sum + each.length, 0);
    if (length > MAX_TEMPLATE_CHARACTERS) throw refusal("is too large once its references are resolved", at);
    count(Math.floor(length / 64));
    const joined = new Literal(texts.join(""));
    return values.some((value) => value instanceof Secret) ? new Secret(joined) : joined;
  }

  function lookUp(reference: string, at: Position, isSecret: boolean): Value {
    const name = /^\w+/.exec(reference)![0];
    // What looks like a reference in a secret may be a part of a password.
    const shown = isSecret ? "a variable" : reference;
    if (open.includes(name)) throw refusal(`refers to itself, through ${shown}`, at);
    if (open.length > MAX_DEPTH) throw refusal(`has references more than ${MAX_DEPTH} deep`, at);
    let value = vars.has(name) ? variable(name) : builtIn.get(name);
    if (value instanceof Unusable) throw new Refused(value);
    let isHidden = isPassword(name);
    for (const step of reference.slice(name.length).matchAll(STEP)) {
      const key = step[1] ?? step[2] ?? step[3] ?? step[4]!;
      isHidden ||= value instanceof Secret;
      const holder = revealed(value ?? null);
      value =
        holder instanceof Map
          ? holder.get(key)?.value
          : Array.isArray(holder)
            ? holder[Number(key)]
            : undefined;
    }
    if (value === undefined)
      throw refusal(`refers to ${shown}, which the inventory does not define`, at, WRITE_IT_OUT);
    if (isPassword(name) && !open.every(isPassword))
      throw refusal(
        "refers to a password for logging in",
        at,
        "Give both the value of a third variable, from the vault.",
      );
    return isHidden ? new Secret(value) : value;
  }

  // Passwords go first, so that one which refers to another is never judged on behalf of a third variable.
  const names = [...vars.keys()];
  for (const name of names.filter(isPassword)) variable(name);
  const plain = names.map((name) => [name, plainOf(variable(name))] as const);
  return {
    vars: withSortedKeys(Object.fromEntries(plain.map(([name, { value }]) => [name, value]))),
    secretVars: plain.flatMap(([name, { secrets }]) => secrets.map((pointer) => [name, ...pointer])),
  };
}

function refusal(message: string, at: Position, hint?: string): Refused {
  return new Refused(new Unusable(message, hint, at));
}

/** As Jinja prints it in Ansible. */
function textOf(value: Value, at: Position): string {
  if (value instanceof Literal) return value.text;
  if (value instanceof WholeFloat) return `${value.number}.0`;
  if (typeof value === "boolean") return value ? "True" : "False";
  if (value === null || typeof value !== "object") return String(value ?? "");
  throw refusal("puts a list or a mapping into a text", at, WRITE_IT_OUT);
}

function childrenOf(value: object): Value[] {
  if (value instanceof Map) return Array.from(value as Table, ([, member]) => member.value);
  return value instanceof Secret ? [value.value] : Array.isArray(value) ? value : [];
}

const inside = oncePer((value: object) => ({
  needsWork: value instanceof Unusable || childrenOf(value).some(needsWork),
}));

function needsWork(value: Value): boolean {
  return typeof value === "object"
    ? value !== null && inside(value).needsWork
    : typeof value === "string" && JINJA.test(value);
}

interface Plain {
  value: unknown;
  secrets: Pointer[];
  size: number;
  depth: number;
}

const leaf = (value: unknown): Plain => ({ value, secrets: [], size: 1, depth: 0 });

function plainOf(value: Value): Plain {
  return typeof value === "object" && value !== null ? plainObjectOf(value) : leaf(value);
}

const plainObjectOf = oncePer((value: Extract<Value, object>): Plain => {
  if (value instanceof Unusable) return leaf(value);
  if (value instanceof Literal) return leaf(value.text);
  if (value instanceof WholeFloat) return leaf(value.number);
  if (value instanceof Secret) return { ...plainOf(value.value), secrets: [[]] };
  const steps: (string | number)[] = [...value.keys()];
  const members = childrenOf(value).map(plainOf);
  const size = members.reduce((sum, member) => sum + member.size, 1);
  return {
    value: Array.isArray(value)
      ? members.map((member) => member.value)
      : withSortedKeys(Object.fromEntries(members.map((member, index) => [steps[index]!, member.value]))),
    secrets:
      size > MAX_VALUES
        ? [[]]
        : members.flatMap(({ secrets }, index) => secrets.map((pointer) => [steps[index]!, ...pointer])),
    size,
    depth: 1 + members.reduce((most, { depth }) => Math.max(most, depth), 0),
  };
});
