// The files that have one setting a line and no sections.
import { sysctlName } from "#model/setting.ts";
import {
  askForDialect,
  computed,
  doubleQuoted,
  escaped,
  lowerCase,
  same,
  type Spelling,
} from "../core/spelling.ts";
import { quoted } from "../env/shell.ts";

export interface Grammar extends Spelling {
  /** Matches a setting from the start of its line, with the groups `key`, `gap` and `value`. It has the flags d and y. */
  setting: RegExp;
  /** Matches a line that is a comment. */
  comment: RegExp;
  /** Between a key and its value, in a file that has no example. */
  gap: string;
  names: RegExp;
  /** The form in which the reader compares a key. */
  fold(key: string): string;
  /** The keys of which every line counts. Of any other, only the last does. */
  addsUp?: RegExp;
  /** The keys that bring in other files. */
  includes?: RegExp;
  /** Whether a key may stand with no value. */
  hasFlags?: boolean;
  /** Whether blanks at the end of a line belong to its value. */
  keepsBlanks?: boolean;
}

const HASH = /^\s*#/;

const POSTGRESQL_LITERAL = /^'((?:[^'\\]|\\.|'')*)'$/s;

export const POSTGRESQL: Grammar = {
  setting:
    /[ \t]*(?<key>[A-Za-z_][\w.$]*)(?<gap>[ \t]*=?[ \t]*)(?<value>(?:'(?:[^'\\\n]|\\.)*'|[^#\r\n])*)/dy,
  comment: HASH,
  gap: " = ",
  names: /^[A-Za-z_]\w*(\.[A-Za-z_]\w*)?$/,
  fold: lowerCase,
  addsUp: /^include(_dir|_if_exists)?$/,
  includes: /^include(_dir|_if_exists)?$/,
  read(source) {
    const inside = POSTGRESQL_LITERAL.exec(source)?.[1];
    if (inside === undefined) return /^[\w.:/+-]+$/.test(source) ? source : computed(source);
    return inside.replace(/''|\\([0-7]{1,3})|\\(.)/gs, (_, octal?: string, char?: string) =>
      octal ? String.fromCharCode(parseInt(octal, 8)) : escaped(char ?? "'", "bfnrt"),
    );
  },
  write(text, old) {
    const isBare = /^(-?\d+[A-Za-z]*|-?\d+\.\d+|[A-Za-z_]\w*)$/.test(text) && !old?.startsWith("'");
    return isBare ? text : `'${text.replace(/['\\]/g, "$&$&")}'`;
  },
};

/** The text of a value that has PostgreSQL's quotes around it already. Any other value is returned as it is. */
export function withoutPostgresqlQuotes(value: string): string {
  return POSTGRESQL_LITERAL.test(value) ? POSTGRESQL.read(value) : value;
}

const WORD_AND_REST = /[ \t]*(?<key>[^\s]+)(?<gap>[ \t]*)(?<value>[^\r\n]*)/dy;

/** A value runs to the end of its line, as it is written. */
export const PLAIN: Grammar = {
  setting: WORD_AND_REST,
  comment: HASH,
  gap: " ",
  names: /^[^\s#\p{Cc}]+$/u,
  fold: same,
  addsUp: /^/,
  hasFlags: true,
  read: same,
  write: (text) => (text !== "" && text === text.trim() ? text : undefined),
  limits: "it is empty, or starts or ends with a blank",
};

/** Takes only what every reader of such files takes alike. */
export const UNKNOWN_READER: Grammar = {
  ...PLAIN,
  // Most readers take a # after a blank for a comment, and no value that we write has one.
  setting: /[ \t]*(?<key>[^\s]+)(?<gap>[ \t]*)(?<value>(?:(?<![ \t])#|[^#\r\n])*)/dy,
  write: (text) => (/["'\\#]/.test(text) ? undefined : PLAIN.write(text)),
  limits: askForDialect(
    "readers differ on an empty value, a blank at either end, quotes, \\ and #",
    "redis, login-defs, or plain to write it as it is",
  ),
};

export const LOGIN_DEFS: Grammar = {
  ...PLAIN,
  names: /^[A-Z][A-Z\d_]*$/,
  addsUp: undefined,
  hasFlags: false,
  read: (source) => /^[ \t"]*([^"]*)/.exec(source)?.[1] ?? "",
  // The shadow tools keep a # in a value, and those of util-linux cut the value there.
  write: (text) =>
    /["#]/.test(text) || text.length > 900 ? undefined : text === "" ? '""' : PLAIN.write(text),
  limits: 'login.defs cannot hold ", #, a blank at either end, or more than 900 characters',
};

const REDIS_WORD = /[ \t]*([^\s"']*)(?:"((?:[^"\\]|\\.)*)"|'((?:\\'|[^'])*)')?(?=[ \t]|$)/gy;

/** The words of a line as Redis splits it. Undefined where it refuses the quotes. */
function redisWords(source: string): string[] | undefined {
  const matches = [...source.matchAll(REDIS_WORD)].filter(([whole]) => whole !== "");
  if (matches.reduce((length, [whole]) => length + whole.length, 0) < source.length) return undefined;
  return matches.map(([, bare = "", double = "", single = ""]) => {
    const unescaped = double.replace(/\\x([\da-fA-F]{2})|\\(.)/g, (_, hex?: string, char?: string) =>
      hex ? String.fromCharCode(parseInt(hex, 16)) : escaped(char ?? "", "abnrt"),
    );
    return bare + unescaped + single.replaceAll("\\'", "'");
  });
}

/** The value is one word, in quotes if need be. */
export const REDIS: Grammar = {
  setting: WORD_AND_REST,
  comment: HASH,
  gap: " ",
  names: /^[A-Za-z][\w.-]*$/,
  // The old names of these settings still work.
  fold: (key) => key.toLowerCase().replaceAll("slave", "replica").replace("-ziplist-", "-listpack-"),
  addsUp: /^(save|include|loadmodule|rename-command|user|client-output-buffer-limit|sentinel)$/,
  includes: /^include$/,
  read(source) {
    const [word, ...more] = redisWords(source) ?? [];
    return word === undefined || more.length > 0 ? computed(source) : word;
  },
  write: (text) => (/^[^\s"']+$/.test(text) ? text : doubleQuoted(text)),
};

const REDIS_TAKES_WORDS =
  /^(save|bind|replicaof|loadmodule|rename-command|user|client-output-buffer-limit|sentinel|oom-score-adj-values|shutdown-on-sig(int|term)|latency-tracking-info-percentiles)$/;

/** For the keys that take several words, as `save 900 1` does. Quotes in the value are then Redis's own. */
const REDIS_WORDS: Spelling = {
  read: (source) => (source === '""' ? "" : /["']/.test(source) ? source : source.replace(/[ \t]+/g, " ")),
  write(text) {
    if (text === "") return '""';
    return text === text.trim() && redisWords(text) && REDIS_WORDS.read(text) === text ? text : undefined;
  },
  limits: "it takes words with one blank between them, and quotes that pair up",
};

export function spellingOf(grammar: Grammar, foldedKey: string): Spelling {
  return grammar === REDIS && REDIS_TAKES_WORDS.test(foldedKey) ? REDIS_WORDS : grammar;
}

function readProperty(source: string): string {
  return source.replace(/\\u([\da-fA-F]{4})|\\\r?\n[ \t\f]*|\\(.)/g, (_, hex?: string, char?: string) =>
    hex ? String.fromCharCode(parseInt(hex, 16)) : escaped(char ?? "", "fnrt"),
  );
}

export const PROPERTIES: Grammar = {
  setting:
    /[ \t\f]*(?<key>(?:[^=:\s\\]|\\\r?\n[ \t\f]*|\\.)+)(?<gap>[ \t\f]*[=:]?[ \t\f]*)(?<value>(?:\\\r?\n|\\.|[^\r\n])*)/dy,
  comment: /^\s*[#!]/,
  gap: "=",
  names: /^(?![#!])(?:(?![=:\\])[!-~])+$/,
  fold: readProperty,
  keepsBlanks: true,
  read: readProperty,
  // Java reads these files as Latin-1 or as UTF-8, depending on the call. Both take \u.
  write: (text) =>
    text.replace(/^[ =:]|\\| $|[^ -~]/g, (char) =>
      /[=:\\]/.test(char) ? `\\${char}` : `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
    ),
};

export const SYSCTL: Grammar = {
  ...PLAIN,
  setting: /[ \t]*-?(?<key>[^\s=]+)(?<gap>[ \t]*=[ \t]*)(?<value>[^\r\n]*)/dy,
  comment: /^\s*[#;]/,
  gap: "=",
  names: /^\w[^\s=\p{Cc}]*$/u,
  fold: sysctlName,
  addsUp: undefined,
  hasFlags: false,
  write: (text) => (text === text.trim() ? text : undefined),
  limits: "it starts or ends with a blank",
};

/** /etc/environment. pam_env cuts a line at any #, and takes off one pair of quotes but no backslash. */
export const PAM: Grammar = {
  setting: /[ \t]*(?:export )?(?<key>\w+)(?<gap>=)(?<value>(?:\\\r?\n|[^#\r\n])*)/dy,
  comment: HASH,
  gap: "=",
  names: /^[A-Za-z_]\w*$/,
  fold: same,
  keepsBlanks: true,
  read: (source) => source.replace(/\\\r?\n/g, "").replace(/^["'](.*?)["']?$/s, "$1"),
  write(text, old) {
    // Scripts read the file with a shell too, so the text must suit both.
    const source = quoted(text, old?.[0]);
    return /[#\\]/.test(source) || text.length > 900 ? undefined : source;
  },
  limits: "pam_env cannot be given #, \\, more than 900 characters, or ' together with one of \", $ and `",
};
