// Builds values from YAML or JSON as Ansible does: a key may be given twice, and the last one wins.
import { EVENT_ID, type Event, getScalarValue, parseEvents, SCALAR_STYLE, YAMLException } from "js-yaml";
import { countingMaxDepth, MAX_DEPTH, MAX_VALUES, TooLarge } from "#config/documents/limits.ts";
import { Unusable } from "#config/documents/liquid.ts";
import { syntaxError } from "#config/documents/parse.ts";
import { MIB } from "#model/bytes.ts";
import { InputError, type Position } from "#model/diagnostic.ts";
import { objectInJson } from "#model/value.ts";
import { jsonScalar, yamlScalar } from "./scalars.ts";
import { floatOf, keyOf, Literal, mistake, Secret, type Table, type Value } from "./values.ts";
import type { Vault } from "./vault.ts";

const TAGS =
  /^(?:!(?:unsafe|vault|vault-encrypted)?|!!(?:str|int|float|bool|null|map|seq|timestamp|python\/unicode))$/;

interface Node {
  value: Value;
  /** These two count what its aliases stand for. */
  size: number;
  depth: number;
  /** Only for a bare scalar. */
  spelling?: string;
}

/** Each line that is indented for the parser costs another pass, so this limits the characters of all passes. */
const MAX_REPARSED = 256 * MIB;

/** Inside brackets or quotes, Ansible takes any indentation, and the parser does not. There, more of it changes nothing. */
function eventsOf(written: string): { events: Event[]; text: string } {
  for (let [text, parsed] = [written, 0]; ;)
    try {
      return { events: parseEvents(text, { maxDepth: countingMaxDepth() }), text };
    } catch (error) {
      if (!(error instanceof YAMLException) || error.reason !== "deficient indentation" || !error.mark)
        throw error;
      const { position, column } = error.mark;
      const start = position - column;
      // If the document ends here, they were left open.
      if ((parsed += text.length) > MAX_REPARSED || /^(---|\.\.\.|\s*$)/.test(text.slice(start))) throw error;
      text = `${text.slice(0, start)}${" ".repeat(Math.max(column, 16))}${text.slice(start)}`;
    }
}

export function parseYaml(written: string, file: string, vault: Vault): Value {
  try {
    const { events, text } = eventsOf(written);
    return new Composer(events, text, file, vault).document();
  } catch (error) {
    if (error instanceof TooLarge)
      throw mistake({ file }, `the file ${error.message}`, "Split it, or use fewer aliases.");
    throw error instanceof YAMLException ? new InputError([syntaxError(error, written, file)]) : error;
  }
}

class Composer {
  readonly #events: Event[];
  readonly #text: string;
  readonly #file: string;
  readonly #vault: Vault;
  readonly #isJson: boolean;
  readonly #anchors = new Map<string, Node>();
  #next = 1;
  #offset = 0;
  #line = 1;

  constructor(events: Event[], text: string, file: string, vault: Vault) {
    this.#events = events;
    this.#text = text;
    this.#file = file;
    this.#vault = vault;
    this.#isJson = /^\s*\{/.test(text) && objectInJson(text) !== undefined;
  }

  document(): Value {
    const value = this.#next >= this.#events.length || this.#isAtEnd() ? null : this.#node(false).value;
    if (this.#next + 1 >= this.#events.length) return value;
    throw mistake(
      { file: this.#file },
      "the file holds more than one YAML document",
      "Remove the second ---.",
    );
  }

  #isAtEnd(): boolean {
    return this.#events[this.#next]!.type === EVENT_ID.POP;
  }

  /** Events come in the order of the text, so each line is counted once. */
  #position(): Position {
    const event = this.#events[this.#next]!;
    const start =
      "valueStart" in event
        ? event.valueStart
        : "start" in event
          ? event.start
          : "anchorStart" in event
            ? event.anchorStart
            : -1;
    for (; this.#offset < start; this.#offset++) if (this.#text[this.#offset] === "\n") this.#line++;
    return { file: this.#file, line: this.#line };
  }

  #node(isInUnsafe: boolean): Node {
    const at = this.#position();
    const event = this.#events[this.#next++] as Extract<Event, { anchorStart: number }>;
    const anchor = event.anchorStart < 0 ? undefined : this.#text.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) {
      const node = this.#anchors.get(anchor!);
      if (node) return node;
      throw mistake(
        at,
        "a value starts with *, and no anchor has that name",
        "If this is text, put it in quotes.",
      );
    }
    const tag = event.tagStart < 0 ? undefined : this.#text.slice(event.tagStart, event.tagEnd);
    if (tag !== undefined && !TAGS.test(tag))
      throw mistake(
        at,
        "a value starts with !, and is not a tag that can be used here",
        "If this is text, put it in quotes.",
      );
    const isUnsafe = isInUnsafe || tag === "!unsafe";
    const node =
      event.type === EVENT_ID.SCALAR
        ? this.#scalar(event, tag, at)
        : this.#collection(event.type === EVENT_ID.MAPPING, isUnsafe, at);
    if (isUnsafe && typeof node.value === "string") node.value = new Literal(node.value);
    if (node.size > MAX_VALUES) throw new TooLarge(`holds more than ${MAX_VALUES} values`);
    if (node.depth > MAX_DEPTH) throw new TooLarge(`is nested more than ${MAX_DEPTH} deep`);
    if (anchor !== undefined) this.#anchors.set(anchor, node);
    return node;
  }

  #scalar(
    event: Extract<Event, { type: typeof EVENT_ID.SCALAR }>,
    tag: string | undefined,
    at: Position,
  ): Node {
    const text = getScalarValue(this.#text, event);
    const isBare = tag === undefined && event.style === SCALAR_STYLE.PLAIN;
    let value: Value = text;
    if (isBare || /^!!(int|bool|null)$/.test(tag ?? ""))
      value = this.#isJson ? jsonScalar(text) : yamlScalar(text);
    else if (tag === "!!float") value = floatOf(Number(text), text);
    else if (tag?.startsWith("!vault")) value = this.#decrypted(text, at);
    return { value, size: 1, depth: 0, spelling: isBare ? text : undefined };
  }

  /** As in Ansible, a value that cannot be decrypted matters only if it is used. */
  #decrypted(text: string, at: Position): Value {
    const plain = this.#vault.decrypt(text);
    return typeof plain === "string"
      ? new Secret(new Literal(plain))
      : new Unusable(plain.message, plain.hint, at);
  }

  #collection(isMapping: boolean, isUnsafe: boolean, start: Position): Node {
    const [items, merged, own]: [Value[], Table, Table] = [[], new Map(), new Map()];
    let [size, depth] = [1, 1];
    while (!this.#isAtEnd()) {
      const at = this.#position();
      const key = isMapping ? this.#node(false) : undefined;
      const { value, ...child } = this.#node(isUnsafe);
      [size, depth] = [size + child.size, Math.max(depth, child.depth + 1)];
      if (size > MAX_VALUES) break;
      if (!key) items.push(value);
      else if (key.spelling === "<<") merge(merged, value, at);
      else own.set(nameOf(key, at), { value, at, spelling: key.spelling });
    }
    this.#next++;
    if (!isMapping) return { value: items, size, depth };
    const [vaulted, unsafe] = [own.get("__ansible_vault")?.value, own.get("__ansible_unsafe")?.value];
    if (this.#isJson && typeof vaulted === "string")
      return { value: this.#decrypted(vaulted, start), size, depth };
    if (this.#isJson && typeof unsafe === "string") return { value: new Literal(unsafe), size, depth };
    return { value: merged.size > 0 ? new Map([...merged, ...own]) : own, size, depth };
  }
}

function merge(into: Table, value: Value, at: Position): void {
  for (const source of Array.isArray(value) ? value.toReversed() : [value]) {
    if (!(source instanceof Map)) throw mistake(at, "<< takes a mapping, or a list of mappings");
    for (const [name, member] of source) into.set(name, member);
  }
}

function nameOf(key: Node, at: Position): string {
  const name = keyOf(key.value);
  if (name !== undefined) return name;
  throw mistake(at, "a key is a mapping or a list", 'A value that starts with {{ needs quotes: "{{ ... }}".');
}
