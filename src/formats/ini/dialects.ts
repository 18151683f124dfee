/** What the readers of ini files disagree on. */
export interface IniDialect {
  /** Matches a value up to its comment. Without it, a value runs to the end of its line, or on to the next. */
  value?: RegExp;
  /** The form in which the reader compares a key. */
  fold(key: string): string;
  read(source: string): string;
  /** Undefined where the reader has no way to be given this text. */
  write(text: string): string | undefined;
}

const same = (text: string): string => text;

/** systemd, krb5 and all that are not known: quotes, `#` and `;` are part of the value. */
const PLAIN: IniDialect = {
  fold: same,
  read: same,
  write: (text) => (text !== text.trim() || text.endsWith("\\") || text === "{" ? undefined : text),
};

export const SAMBA: IniDialect = { ...PLAIN, fold: (key) => key.toLowerCase().replace(/\s+/g, " ") };

const MYSQL_ESCAPES: Record<string, string> = { b: "\b", t: "\t", n: "\n", r: "\r", s: " " };

export const MYSQL: IniDialect = {
  value: /(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|["'].*|[^#\n])*/y,
  fold: (key) => key.replaceAll("-", "_"),
  read: (source) =>
    source
      .replace(/^(["'])(.*)\1$/s, "$2")
      .replace(/\\([btnrs"'\\])/g, (_, char: string) => MYSQL_ESCAPES[char] ?? char),
  write: (text) => (/^$|^\s|\s$|[#"'\\{]/.test(text) ? `"${text.replace(/["\\]/g, "\\$&")}"` : text),
};

export const PHP: IniDialect = {
  value: /(?:"(?:[^"\\]|\\[^])*"|'[^'\n]*'|[^;\n])*/y,
  fold: same,
  read(source) {
    const [, single, double] = /^(?:'([^']*)'|"((?:[^"\\$]|\\.|\$(?!\{))*)")$/s.exec(source) ?? [];
    return single ?? double?.replace(/\\(["\\$])/g, "$1") ?? source;
  },
  write(text) {
    const isErrorLevel = /^[~(]*E_[A-Z_ &|~^()]+$/.test(text) && text === text.trim();
    if (isErrorLevel || /^[\w./:,@+*%-]+$/.test(text)) return text;
    if (!/["$\\]/.test(text)) return `"${text}"`;
    return text.includes("'") ? undefined : `'${text}'`;
  },
};

/** The dialect is recognised by a section or key that only one program has. The first match wins. */
const SIGNS: [IniDialect, RegExp][] = [
  [PHP, /^[ \t]*\[(php|opcache|xdebug|apcu|mail function|cli server)\]/im],
  [MYSQL, /^[ \t]*(\[(mysql|mariadb|galera|client)[\w.-]*\]|!include)/m],
  [SAMBA, /^[ \t]*\[global\]/im],
  [
    PHP,
    /^[ \t]*((opcache|xdebug|apc)\.\w+|date\.timezone|session\.save_\w+|(zend_)?extension|upload_max_filesize)[ \t]*=/m,
  ],
];

export function dialectOf(text: string): IniDialect {
  return SIGNS.find(([, sign]) => sign.test(text))?.[0] ?? PLAIN;
}

/** If the file shows no dialect yet, the key that is about to be written may show it. */
export function dialectFor(found: IniDialect, path: string[]): IniDialect {
  return found === PLAIN ? dialectOf(`${path.length > 1 ? `[${path[0]}]` : ""}\n${path.at(-1)}=`) : found;
}

/** In systemd-networkd, each of these sections is separate. Other sections of one name are merged. */
export const REPEATABLE_SECTION =
  /^(Address|Route|RoutingPolicyRule|Neighbor|NextHop|(WireGuard)?Peer|Bridge(VLAN|FDB))$/;
