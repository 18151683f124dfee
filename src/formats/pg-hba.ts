// pg_hba.conf, in which the first rule that matches a connection decides.
import { canonicalAddress } from "./hosts/entries.ts";

/** The names that a field matches, or a range of addresses. */
type Field = { all: true } | { names: string[] } | { bits: string };

export interface HbaRule {
  line: number;
  /** Without blanks at its end. */
  text: string;
  /** The kinds of connection, the databases, the users and the addresses. */
  fields: Field[];
  /** With its options. */
  method: string;
}

const CONNECTIONS: Record<string, string[]> = {
  local: ["local"],
  host: ["plain", "ssl", "gss"],
  hostssl: ["ssl"],
  hostnossl: ["plain", "gss"],
  hostgssenc: ["gss"],
  hostnogssenc: ["plain", "ssl"],
};

export function hbaRules(text: string): HbaRule[] {
  const rules: HbaRule[] = [];
  let pending = "";
  for (const [index, content] of text.split("\n").entries()) {
    const line = pending + content.trimEnd();
    pending = line.endsWith("\\") ? line.slice(0, -1) : "";
    const rule = pending ? undefined : ruleOf(line);
    if (rule) rules.push({ ...rule, line: index + 1, text: content.trimEnd() });
  }
  return rules;
}

function ruleOf(line: string): Pick<HbaRule, "fields" | "method"> | undefined {
  const code = /^(?:"[^"]*"|[^#])*/.exec(line)?.[0] ?? "";
  const [type = "", databases = "", users = "", ...rest] = code.match(/(?:"[^"]*"|,\s*|[^\s"])+/g) ?? [];
  if (!Object.hasOwn(CONNECTIONS, type)) return undefined;
  const address = type === "local" ? "all" : (rest.shift() ?? "");
  const mask = canonicalAddress(address) === undefined ? undefined : rest.shift();
  const fields = [
    { names: CONNECTIONS[type] ?? [] },
    namesOf(databases),
    namesOf(users),
    rangeOf(address, mask),
  ];
  return { fields, method: rest.join(" ") };
}

/** In quotes, a keyword is an ordinary name. */
function namesOf(list: string): Field {
  const names = list.split(/,\s*/);
  if (names.includes("all")) return { all: true };
  return { names: names.map((name) => (name === '"replication"' ? name : name.replaceAll('"', ""))) };
}

function rangeOf(written: string, mask: string | undefined): Field {
  const [address = "", length] = written.split("/");
  const bits = bitsOf(address);
  if (bits === undefined) return namesOf(written);
  const prefix = mask === undefined ? Number(length) : (bitsOf(mask) ?? "").lastIndexOf("1") + 1;
  return { bits: `${bits.length}:${bits.slice(0, prefix)}` };
}

function bitsOf(text: string): string | undefined {
  const address = canonicalAddress(text);
  const binary = (pieces: string[], radix: number, width: number): string =>
    pieces.map((piece) => parseInt(piece, radix).toString(2).padStart(width, "0")).join("");
  if (!address?.includes(":")) return address && binary(address.split("."), 10, 8);
  const [head = "", tail = ""] = address
    .split("::")
    .map((half) => binary(half.split(":").filter(Boolean), 16, 16));
  return head.padEnd(128 - tail.length, "0") + tail;
}

/** Among the databases, `all` leaves out the connections for replication. */
const isInAll = (name: string, index: number): boolean => index !== 1 || name !== "replication";

function contains(outer: Field, inner: Field, index: number): boolean {
  if ("all" in outer) return !("names" in inner) || inner.names.every((name) => isInAll(name, index));
  if ("bits" in outer) return "bits" in inner && inner.bits.startsWith(outer.bits);
  return "names" in inner && inner.names.every((name) => outer.names.includes(name));
}

function meets(a: Field, b: Field, index: number): boolean {
  const pieces = (field: Field): Field[] =>
    "names" in field ? field.names.map((name) => ({ names: [name] })) : [field];
  return (
    pieces(a).some((each) => contains(b, each, index)) || pieces(b).some((each) => contains(a, each, index))
  );
}

/**
 * Whether the earlier rule takes every connection of the later one, and treats it otherwise. A `reject` that nobody placed
 * must not lose any connection either, except to a narrower rule, which is the usual way to write an exception.
 */
export function decidesFirst(earlier: HbaRule, later: HbaRule, { isPlaced }: { isPlaced: boolean }): boolean {
  const inEachField = (test: typeof contains, a: HbaRule, b: HbaRule): boolean =>
    a.fields.every((field, index) => test(field, b.fields[index] ?? field, index));
  if (earlier.method === later.method) return false;
  if (inEachField(contains, earlier, later)) return true;
  if (isPlaced || later.method !== "reject") return false;
  return inEachField(meets, earlier, later) && !inEachField(contains, later, earlier);
}
