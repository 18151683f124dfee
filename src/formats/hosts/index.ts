import { groupBy } from "#model/group-by.ts";
import { once } from "#model/once.ts";
import { sameValue, type Value } from "#model/value.ts";
import { append, isTable, listOf, oneOrAll, type Table } from "../core/collections.ts";
import { itemPuts, keyPut, plainTexts, unwritable } from "../core/declared.ts";
import {
  type EditContext,
  type Format,
  type FormatDocument,
  FormatError,
  insertion,
  type KeyOrItem,
  type Landmark,
  replacement,
  type TextChange,
} from "../core/document.ts";
import { ambiguous, removeWord, UNKNOWN, type Word } from "../core/keyed.ts";
import { SEARCHED } from "../core/limits.ts";
import { lineNumber, linesOf, lineStart } from "../core/lines.ts";
import { tombstonesInside } from "../core/tombstones.ts";
import { canonicalAddress, entryAt, FAMILIES, familyOf, nameOf, type HostEntry } from "./entries.ts";
import { WordIndex } from "./word-index.ts";

/** A key is a name and an address family, since a name may have an address in each. */
class Hosts implements FormatDocument {
  readonly #text: string;
  readonly #eol: string;
  readonly #index = once(() => new WordIndex(this.#text));
  readonly #separator = once(() => separatorOf(this.#text));

  constructor(text: string, eol: string) {
    this.#text = text;
    this.#eol = eol;
  }

  read(part: KeyOrItem): Value | undefined {
    const addresses = [...new Set(this.#entriesOf(part).map(({ address }) => address as string))];
    if (addresses.length === 0) return undefined;
    if (part.type === "item") return true;
    return part.path.length > 1 ? oneOrAll(addresses) : byFamily(addresses);
  }

  holds(part: KeyOrItem, value: Value): boolean {
    const found = this.read(part);
    const canonical = listOf(value).map(
      (each) => (typeof each === "string" && canonicalAddress(each)) || each,
    );
    return found !== undefined && sameValue(listOf(found), canonical);
  }

  /** Lower-case names with their addresses. The key "" holds what depends on line order, and unparsed lines. */
  meaning(path: string[]): Value | undefined {
    if (path.length > 0) return this.read({ type: "key", path });
    const [addresses, unknown] = [new Map<string, string[]>(), [] as string[]];
    const [firstNames, canonicalNames] = [new Map<string, string>(), new Map<string, string>()];
    for (const { head, address, words } of this.#entries()) {
      const names = words.map(nameOf);
      if (address === undefined || names[0] === undefined) unknown.push([head.text, ...names].join(" "));
      else {
        if (!firstNames.has(address)) firstNames.set(address, names[0]);
        for (const name of names) {
          append(addresses, name, address);
          const asked = `${name} ${familyOf(address)}`;
          if (!canonicalNames.has(asked)) canonicalNames.set(asked, names[0]);
        }
      }
    }
    const names = Array.from(addresses, ([name, all]) => [name, byFamily([...new Set(all)])]);
    const order = { reverse: Object.fromEntries(firstNames), canonical: Object.fromEntries(canonicalNames) };
    return Object.fromEntries([...names, [UNKNOWN, { ...order, unknown }]]) as Table;
  }

  topKeys(): string[] {
    return [...new Set(this.#entries().flatMap(({ address, words }) => (address ? words.map(nameOf) : [])))];
  }

  spelled(key: string): string[][] {
    return [[key]];
  }

  /** One fact: every other name with its address, in order. It is a checksum, to be quick on a long file. */
  facts(except: KeyOrItem[]): string[] {
    return [this.#index().checksum(except.flatMap((part) => this.#wordsOf(part).map(({ end }) => end)))];
  }

  landmarks(): Landmark[] {
    return this.#index().landmarks();
  }

  check(part: KeyOrItem, value: Value, { isOurs }: { isOurs: boolean }): void {
    if (part.type === "item" || isOurs || Array.isArray(value) || !Array.isArray(this.read(part))) return;
    throw ambiguous(part.path.slice(0, 1), lineNumber(this.#text, this.#entriesOf(part)[1]?.start ?? 0));
  }

  source(part: KeyOrItem): string | undefined {
    return this.#ownLine(part)?.head.text;
  }

  replace(part: KeyOrItem, value: Value, { tombstones, source }: EditContext): TextChange | undefined {
    const entry = this.#ownLine(part);
    if (!entry || typeof value !== "string" || tombstonesInside(tombstones, entry).length > 0)
      return undefined;
    if (source !== undefined) return replacement(entry.head, source);
    // The first line with an address decides its reverse lookup, so an edit in place could take that over.
    const isTaken = this.#index().mayHaveAddress(checkedAddress(part.path, value));
    return isTaken ? undefined : replacement(entry.head, value);
  }

  add(part: KeyOrItem, value: Value): TextChange {
    const values =
      part.type === "item" ? [part.item] : isTable(value) ? Object.values(value).flat() : listOf(value);
    const lines = values.map((each) => {
      checkedAddress(part.path, each);
      return `${each as string}${this.#separator()(each as string)}${part.path[0]}${this.#eol}`;
    });
    return { splices: [insertion(this.#text.length, lines.join(""), [])], group: "end" };
  }

  remove(part: KeyOrItem, context: EditContext): TextChange {
    return removeWord(
      this.#text,
      this.#entriesOf(part)[0] as HostEntry,
      this.#wordsOf(part)[0] as Word,
      context,
    );
  }

  #wordsOf(part: KeyOrItem): Word[] {
    return this.#entriesOf(part).flatMap(({ words }) =>
      words.filter((word) => nameOf(word) === part.path[0]),
    );
  }

  #entriesOf(part: KeyOrItem): HostEntry[] {
    const [name = "", family] = part.path;
    return this.#index()
      .entriesOf(name)
      .filter(({ address = "" }) => family === undefined || familyOf(address) === family)
      .filter(({ address }) => part.type === "key" || address === part.item);
  }

  #ownLine(part: KeyOrItem): HostEntry | undefined {
    const entries = part.type === "key" && part.path.length > 1 ? this.#entriesOf(part) : [];
    return entries.length === 1 && entries[0]?.words.length === 1 ? entries[0] : undefined;
  }

  #entries(): HostEntry[] {
    return [...linesOf(this.#text)].flatMap(({ start }) => entryAt(this.#text, start) ?? []);
  }
}

function checkedAddress(path: string[], value: Value): string {
  const address = typeof value === "string" ? canonicalAddress(value) : undefined;
  if (address === undefined) throw unwritable(path.slice(0, 1), "it must be an IPv4 or IPv6 address");
  return address;
}

function byFamily(addresses: string[]): Table {
  const families = FAMILIES.map((family) => [
    family,
    oneOrAll(addresses.filter((each) => familyOf(each) === family)),
  ]);
  return Object.fromEntries(families.filter(([, value]) => value !== undefined)) as Table;
}

/** What the file's last entry has after its address: a tab, a blank, or blanks up to a column. */
function separatorOf(text: string): (address: string) => string {
  for (let start = text.length; start > 0;) {
    start = lineStart(text, start - 1);
    const { head, words: [name] = [] } = entryAt(text, start) ?? {};
    if (!head || !name) continue;
    const gap = text.slice(head.end, name.start);
    if (gap.includes("\t")) return () => "\t";
    return (address) =>
      " ".repeat(gap.length === 1 ? 1 : Math.max(1, name.start - head.start - address.length));
  }
  return () => " ";
}

function checkedPath([name = "", ...rest]: string[]): string[] {
  if (canonicalAddress(name) !== undefined) {
    throw new FormatError(`${name} is an address: the key is the host's name, and the address is its value`);
  }
  if (!/^[\w.-]+$/.test(name)) {
    throw new FormatError(`${JSON.stringify(name)} is not a host's name: give each name a key of its own`);
  }
  if (rest.length > 1 || rest.some((family) => !FAMILIES.includes(family))) {
    throw new FormatError(`only ipv4 or ipv6 can follow ${name} in a key of a hosts file`);
  }
  return [nameOf({ text: name }), ...rest];
}

/** The declared addresses of each name, family by family. */
function declared(values: Record<string, Value>): { path: string[]; addresses: string[]; isList: boolean }[] {
  return Object.entries(values).flatMap(([name, value]) => {
    const path = checkedPath([name]);
    const families = groupBy(new Set(plainTexts(path, listOf(value), checkedAddress)), familyOf);
    return Array.from(families, ([family, addresses]) => ({
      path: [...path, family],
      addresses,
      isList: Array.isArray(value),
    }));
  });
}

export const hosts: Format = {
  limit: SEARCHED,
  hasLines: true,
  path: checkedPath,
  set: (values) =>
    declared(values).map(({ path, addresses, isList }) =>
      keyPut(path, isList ? addresses : (addresses[0] as string)),
    ),
  add: (values) => declared(values).flatMap(({ path, addresses }) => itemPuts(path, addresses)),
  parse: (text, eol) => new Hosts(text, eol),
};
