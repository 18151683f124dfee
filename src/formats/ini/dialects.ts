import {
  askForDialect,
  computed,
  doubleQuoted,
  escaped,
  lowerCase,
  same,
  type Spelling,
} from "../core/spelling.ts";

/** What the readers of ini files disagree on. */
export interface IniDialect extends Spelling {
  /** Matches a value up to its comment. Without it, a value runs to the end of its line. */
  value?: RegExp;
  /** Whether a backslash at the end of a line carries such a value on. */
  joinsLines?: boolean;
  /** Which of the lines that are indented further carry it on. */
  indented?: "all" | "unkeyed";
  /** Finds a comment after such a value. */
  inlineComment?: RegExp;
  /** Finds a comment after a key that has no value. */
  flagComment?: RegExp;
  /** Finds the end of a key, if that is not always `=`. */
  separator?: RegExp;
  /** The forms in which the reader compares a key and a section's name. */
  fold(key: string): string;
  foldSection(name: string): string;
  /** The keys and the sections that the reader takes, where it is strict. */
  names?: RegExp;
  sections?: RegExp;
  /** What the reader lacks: a key on several lines, with no value, outside any section, or inside braces. */
  lacks: ("lists" | "flags" | "top keys" | "groups")[];
  /** What starts a comment, where the reader does not take both `#` and `;`. */
  comment?: string;
  /** The value of a key that has none. */
  flagValue?: true;
  /** Whether a path of three names means `[section "subsection"]` and a key. */
  hasSubsections?: boolean;
}

const AS_GIVEN = {
  fold: same,
  foldSection: same,
  read: same,
  write: (text: string) => (text !== text.trim() || text.endsWith("\\") || text === "{" ? undefined : text),
  limits: "it starts or ends with a blank, ends with a backslash, or is a lone {",
};

/** Quotes, `#` and `;` are part of the value. */
export const PLAIN: IniDialect = { ...AS_GIVEN, joinsLines: true, indented: "unkeyed", lacks: [] };

/** Takes only what every reader takes alike. */
export const UNKNOWN_READER: IniDialect = {
  ...PLAIN,
  write: (text) => (/[#;"'`\\$%=!~^&|(){}]|^\s|\s$|\s\s|\t/.test(text) ? undefined : text),
  limits: askForDialect(
    "readers of ini files differ on one of its characters",
    "php, mysql, python, or plain to write it as it is",
  ),
};

export const SYSTEMD: IniDialect = { ...AS_GIVEN, joinsLines: true, lacks: ["flags", "top keys", "groups"] };

const withoutCaseOrBlanks = (name: string): string => name.toLowerCase().replace(/\s+/g, "");

export const SAMBA: IniDialect = {
  joinsLines: true,
  fold: withoutCaseOrBlanks,
  foldSection: withoutCaseOrBlanks,
  lacks: ["lists", "flags", "groups"],
  read: (source) => source.replace(/[ \t]+/g, " ").replace(/^"([^"]*)"$/, "$1"),
  write: (text) => (/\t| {2}|^"[^"]*"$/.test(text) ? undefined : AS_GIVEN.write(text)),
  limits: "Samba drops tabs, a second blank, blanks or quotes around a value, and a backslash at its end",
};

export const MYSQL: IniDialect = {
  value: /(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|["'].*|[^#\n])*/y,
  flagComment: /#/,
  fold: (key) => key.replaceAll("-", "_"),
  foldSection: lowerCase,
  lacks: ["top keys", "groups"],
  flagValue: true,
  read: (source) =>
    source
      .replace(/^(["'])(.*)\1$/s, "$2")
      .replace(/\\([btnrs"'\\])/g, (_, char: string) => escaped(char, "btnrs")),
  write: (text) => (/^$|^\s|\s$|[#"'\\{]/.test(text) ? doubleQuoted(text) : text),
};

const isErrorLevel = (text: string): boolean => /^[~(]*E_[A-Z_ &|~^()]+$/.test(text) && text === text.trim();

/** Without quotes, PHP reads these as nothing, or as the value of a constant. */
const PHP_NAME = /^(?:[Nn][Oo][Nn][Ee]|[Nn][Uu][Ll][Ll]|NAN|INF|[A-Z][A-Z\d]*_[A-Z\d_]+)$/;

/** Undefined unless the whole of it is in one pair of quotes, with nothing to expand. */
export function insidePhpQuotes(source: string): string | undefined {
  const [, single, double] = /^(?:'([^']*)'|"((?:[^"\\$]|\\.|\$(?!\{))*)")$/s.exec(source) ?? [];
  return single ?? double?.replace(/\\(["\\$])/g, "$1");
}

export const PHP: IniDialect = {
  value: /(?:"(?:[^"\\]|\\[^])*"|'[^'\n]*'|[^;\n])*/y,
  fold: same,
  foldSection: same,
  names: /^(?!(?:yes|no|on|off|true|false|none|null)$)[\w.-]+(\[[\w.-]*\])?$/i,
  lacks: ["flags", "groups"],
  comment: ";",
  read(source) {
    const isComputed = !isErrorLevel(source) && (PHP_NAME.test(source) || /["'$=|&~!^()]/.test(source));
    return insidePhpQuotes(source) ?? (isComputed ? computed(source) : source);
  },
  write(text) {
    if (isErrorLevel(text) || (/^[\w./:,@+*%-]+$/.test(text) && !PHP_NAME.test(text))) return text;
    if (!/["$\\]/.test(text)) return `"${text}"`;
    return text.includes("'") ? undefined : `'${text}'`;
  },
  limits: "PHP has no quotes that hold both ' and one of \", $ and \\",
};

/** configparser, with no interpolation. */
export const PYTHON_RAW: IniDialect = {
  indented: "all",
  separator: /[=:]/,
  fold: lowerCase,
  foldSection: same,
  lacks: ["lists", "flags", "top keys", "groups"],
  read: same,
  write: (text) => (text === text.trim() ? text : undefined),
  limits: "it starts or ends with a blank",
};

/** `%(name)s` stands for another key's value, and is passed on. Any other `%` must be doubled. */
export const PYTHON: IniDialect = {
  ...PYTHON_RAW,
  read(source) {
    const isRefused = source.replace(/%%|%\([^)%]+\)s/g, "").includes("%");
    return isRefused || /%%\([^)%]+\)s/.test(source) ? computed(source) : source.replaceAll("%%", "%");
  },
  write: (text) => PYTHON_RAW.write(text)?.replace(/%\([^)%]+\)s|%/g, (mark) => (mark === "%" ? "%%" : mark)),
};

export const FAIL2BAN: IniDialect = {
  ...PYTHON,
  inlineComment: /(?<=\s);/,
  write: (text) => (/(^|\s);/.test(text) ? undefined : PYTHON.write(text)),
  limits: "it starts or ends with a blank, or has a ; that fail2ban would take for a comment",
};

export const GIT: IniDialect = {
  value: /(?:"(?:[^"\\\n]|\\\r?\n|\\.)*"|\\\r?\n|\\.|[^#;\n])*/y,
  flagComment: /[#;]/,
  fold: lowerCase,
  // Only a subsection in quotes keeps its case. `[a.b]` is an old way to write `[a "b"]`.
  foldSection: (name) =>
    name.replace(/^([^\s".]*)(?:\.([^\s"]*)$|\s+)?/, (head, section: string, old?: string) =>
      (old === undefined ? head.replace(/\s+/, " ") : `${section} "${old}"`).toLowerCase(),
    ),
  names: /^[A-Za-z][A-Za-z\d-]*$/,
  sections: /^[A-Za-z\d.-]+( "([^"\\]|\\["\\])*")?$/,
  lacks: ["top keys", "groups"],
  flagValue: true,
  hasSubsections: true,
  read: (source) =>
    source.replace(/\\\n|\\(.)|"/g, (_, char?: string) => (char === undefined ? "" : escaped(char, "bnt"))),
  write: (text) => (/^\s|\s$|[#;"\\\t]|^\{$/.test(text) ? doubleQuoted(text) : text),
};

const OPENSSL_PIECE = /(["'`])((?:(?!\1)[^\\]|\\.)*)\1|\\(.)|\$/gs;

export const OPENSSL: IniDialect = {
  value: /(?:(["'`])(?:(?!\1)[^\\\n]|\\\r?\n|\\.)*\1|\\\r?\n|\\.|[^#\n])*/y,
  fold: same,
  foldSection: same,
  names: /^[\w.-]+$/,
  sections: /^[\w.-]+$/,
  lacks: ["lists", "flags", "groups"],
  comment: "#",
  read(source) {
    const joined = source.replaceAll("\\\n", "");
    if ([...joined.matchAll(OPENSSL_PIECE)].some(([piece]) => piece === "$")) return computed(source);
    return joined.replace(OPENSSL_PIECE, (_, _quote, inside?: string, char?: string) =>
      inside === undefined ? escaped(char ?? "", "bnrt") : inside.replace(/\\(.)/gs, "$1"),
    );
  },
  write: (text) => (/^\s|\s$|[#"'`\\$]|^\{$/.test(text) ? doubleQuoted(text) : text),
};

export const KRB5: IniDialect = {
  fold: same,
  foldSection: same,
  names: /^[^\s*]+$/,
  lacks: ["flags", "top keys"],
  read: (source) =>
    /^"((?:[^"\\]|\\.)*)/.exec(source)?.[1]?.replace(/\\(.)/g, (_, char: string) => escaped(char, "bnt")) ??
    source,
  write: (text) => (/^$|^[\s"{]|\s$/.test(text) ? doubleQuoted(text) : text),
};

/** In systemd-networkd, each of these sections is separate. Other sections of one name are merged. */
export const REPEATABLE_SECTION =
  /^(Address|Route|RoutingPolicyRule|Neighbor|NextHop|(WireGuard)?Peer|Bridge(VLAN|FDB))$/;
