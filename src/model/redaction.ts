import { InputError } from "./diagnostic.ts";
import { once } from "./once.ts";

/** What one set of documents must keep out of every output. */
export interface Hidden {
  /** What Secrets hold, and what was generated. */
  secrets: readonly string[];
  /** What sensitive entries hold, as rendered and as their kinds read it. */
  values: readonly string[];
  /** Text that the documents hold openly. Hiding it would garble messages, and reveal that a secret equals it. */
  open: readonly string[];
  /** The module whose entries hold the values, and whether those entries are being replaced. */
  module?: string;
  isFormer?: boolean;
}

/**
 * Words of our own messages and of common paths. A sensitive entry may hold one, as `[supervisorctl, restart, app]`
 * does. Hiding that word in every message would only reveal it.
 */
const OWN_WORDS = new Set(
  `an and are as at be by for from has in is it its no not of off on or the to was with yes true false none all
  start stop restart reload reboot recreate run running stopped status present absent create update delete remove
  install upgrade check validate health healthy failed exited changed change always never default hidden secret
  file folder directory link path line block key mode owner user group home shell module service unit command
  container image volume volumes network networks host bind port ports tcp udp http https environment package
  json yaml toml ini env text root docker systemd systemctl apt lightfoot etc var lib usr bin sbin system
  certificate multi-user.target [install] [service]`.split(/\s+/),
);

export const HIDDEN = "[hidden]";

/** Shorter text turns up everywhere in a file, and hiding it would give it away. */
const SHORTEST_SECRET = 4;
/** Text of this length is unlikely to match by accident, so it is hidden even inside a longer word. */
const DISTINCT_LENGTH = 8;
const LONGEST_NAME = 255;
/** A regular expression has a limit to its size. */
const LONGEST_PATTERN = 1024;

/** These fields hold our own keywords, or the names of entries, which programs act on. Every other field is redacted. */
const OPEN_FIELDS = new Set(
  `name module modules target follows documents changedDocuments at step diff
  type kind needs state reason action returns onChange level approval allow event time user command expiresAt renewsAt`.split(
    /\s+/,
  ),
);

/** Takes secrets out of text, whoever wrote the text. */
export class Redactor {
  readonly #sources: readonly Hidden[];
  readonly #isEmpty: boolean;
  readonly #sentences = new Map<string, string>();
  readonly #openness = new Map<string, boolean>();

  readonly #secrets = once(() => linesOf(this.#all("secrets")));
  readonly #values = once(() => spellingsOf(this.#all("values").flatMap(piecesOf)));
  readonly #open = once(() => this.#all("open").join("\n"));

  constructor(...sources: Hidden[]) {
    this.#sources = sources;
    this.#isEmpty = sources.every(({ secrets, values }) => secrets.length + values.length === 0);
  }

  get hasValues(): boolean {
    return this.#sources.some(({ values }) => values.length > 0);
  }

  and(other: Redactor): Redactor {
    return new Redactor(...new Set([...this.#sources, ...other.#sources]));
  }

  asFormer(): Redactor {
    return new Redactor(...this.#sources.map((source) => ({ ...source, isFormer: true })));
  }

  /** What the module's entries held, and hold no longer. */
  formerValuesOf(module: string): string[] {
    const valuesOf = (isFormer: boolean): string[] =>
      this.#sources.flatMap((each) =>
        each.module === module && Boolean(each.isFormer) === isFormer ? each.values : [],
      );
    const current = new Set(valuesOf(false));
    return [...new Set(valuesOf(true))].filter((value) => !current.has(value) && !this.#isOpen(value));
  }

  /** For a message. A short value, such as a user's name or a port, is hidden where it stands as a word. */
  sentence(text: string): string {
    if (this.#isEmpty) return text;
    let shown = this.#sentences.get(text);
    if (shown === undefined) {
      const found = [...foundIn(text, this.#secrets()), ...foundIn(text, this.#values())];
      const hidden = found.filter((piece) => !isOwnWord(piece) && !this.#isOpen(piece));
      this.#sentences.set(text, (shown = without(text, hidden, wordPattern)));
    }
    return shown;
  }

  /** For what a file holds or a program printed. `more` are other secrets that may be in it. */
  quote(text: string, more: readonly string[] = []): string {
    const secrets = foundIn(text, [...this.#secrets(), ...linesOf(more)]);
    const values = foundIn(text, this.#values()).filter(
      (piece) => piece.length >= DISTINCT_LENGTH && !isOwnWord(piece) && !this.#isOpen(piece),
    );
    return without(text, [...secrets, ...values], literal);
  }

  /** For plain data of any shape, so that a field which is added later is covered too. */
  report<T>(data: T): T {
    if (typeof data === "string") return this.sentence(data) as T;
    if (this.#isEmpty || typeof data !== "object" || data === null) return data;
    if (Array.isArray(data)) return data.map((item: unknown) => this.report(item)) as T;
    const fields = Object.entries(data).map(([field, value]: [string, unknown]) => {
      const isOpen = OPEN_FIELDS.has(field) && !(Array.isArray(value) && typeof value[0] === "object");
      return [field, isOpen ? value : this.report(value)];
    });
    return Object.fromEntries(fields) as T;
  }

  rethrow(error: unknown): never {
    if (error instanceof InputError) throw new InputError(this.report(error.diagnostics));
    if (error instanceof Error) error.message = this.sentence(error.message);
    throw error;
  }

  #all(field: "secrets" | "values" | "open"): string[] {
    return this.#sources.flatMap((source) => source[field]);
  }

  #isOpen(piece: string): boolean {
    if (piece.length > LONGEST_PATTERN) return false;
    if (!this.#openness.has(piece))
      this.#openness.set(piece, new RegExp(wordPattern(piece), "iu").test(this.#open()));
    return this.#openness.get(piece) === true;
  }
}

export function leavesOf(data: unknown): string[] {
  if (typeof data === "string" || typeof data === "number") return [String(data)];
  return typeof data === "object" && data !== null ? Object.values(data).flatMap(leavesOf) : [];
}

/** A secret of several lines is hidden line by line, since a program may quote just one. */
function linesOf(secrets: readonly string[]): string[] {
  const lines = secrets.flatMap((secret) => secret.split("\n")).map((line) => line.trim());
  return spellingsOf(lines.filter((line) => line.length >= SHORTEST_SECRET));
}

/** Programs may print only a part of a name, as Docker does with an image's, so each part is hidden too. */
function piecesOf(written: string): string[] {
  const value = written.trim();
  const isName = value.length <= LONGEST_NAME && !/\s/.test(value);
  const pieces = [value, ...(isName ? value.split(/[/:@=,;?&#[\]]/) : tellingPiecesOf(value))];
  return pieces.filter((piece) => piece.length > 1 && /[\p{L}\p{N}]/u.test(piece));
}

/** The parts of a longer text that could reveal it: its lines, paths, dotted names and unusual words. */
function tellingPiecesOf(text: string): string[] {
  const words = text.match(/[\w/][\w@+./-]*\w/g) ?? [];
  return [
    ...[
      ...text.split("\n").map((line) => line.trim()),
      ...words.filter((word) => /\d|\w{16}/.test(word)),
    ].filter(({ length }) => length >= DISTINCT_LENGTH),
    ...words.filter((word) => /[./]/.test(word)),
  ];
}

/** Each piece as it is, escaped for JSON, and escaped for a URL. */
function spellingsOf(pieces: readonly string[]): string[] {
  const escaped = (piece: string): string[] =>
    /^[\w.-]*$/.test(piece)
      ? []
      : [JSON.stringify(piece).slice(1, -1), encodeURIComponent(piece.replace(/\p{Cs}/gu, ""))];
  return [...new Set(pieces.flatMap((piece) => [piece, ...escaped(piece)]))].filter(Boolean);
}

function foundIn(text: string, pieces: readonly string[]): string[] {
  const lower = text.toLowerCase();
  return pieces.filter((piece) => piece.length <= text.length && lower.includes(piece.toLowerCase()));
}

/** The longest goes first, so that nothing is left of a piece that holds another. */
function without(text: string, pieces: readonly string[], patternOf: (piece: string) => string): string {
  const hide = (rest: string, piece: string): string =>
    piece.length > LONGEST_PATTERN
      ? rest.replaceAll(piece, HIDDEN)
      : rest.replace(new RegExp(patternOf(piece), "giu"), HIDDEN);
  return [...new Set(pieces)].toSorted((a, b) => b.length - a.length).reduce(hide, text);
}

function literal(piece: string): string {
  return piece.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

/** A number does not match inside an IP address or a version. */
function wordPattern(piece: string): string {
  if (piece.length >= DISTINCT_LENGTH) return literal(piece);
  return String.raw`(?<![\p{L}\p{N}]|\d\.(?=\d))${literal(piece)}(?![\p{L}\p{N}]|(?<=\d)\.\d)`;
}

function isOwnWord(text: string): boolean {
  return OWN_WORDS.has(text.toLowerCase());
}
