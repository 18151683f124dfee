import type { Value } from "./value.ts";

export const FORMAT_NAMES = [
  "json",
  "yaml",
  "toml",
  "ini",
  "postgresql",
  "keyvalue",
  "env",
  "docker-env",
  "hosts",
  "resolv",
  "sshd",
  "text",
] as const;

export type FormatName = (typeof FORMAT_NAMES)[number];

/** The formats whose readers disagree on quotes, comments or names, and a name for each way of reading. */
export const DIALECTS = {
  ini: [
    "systemd",
    "php",
    "mysql",
    "python",
    "python-raw",
    "fail2ban",
    "git",
    "samba",
    "openssl",
    "krb5",
    "properties",
    "sysctl",
    "plain",
  ],
  keyvalue: ["redis", "login-defs", "plain"],
  env: ["sh", "pam"],
  text: ["pg-hba", "xml", "html", "c", "lua", "zone"],
} as const;

type WithDialects = keyof typeof DIALECTS;

export type Dialect = (typeof DIALECTS)[WithDialects][number];

export const DIALECT_NAMES: Dialect[] = [...new Set(Object.values(DIALECTS).flat())];

/**
 * A format and its dialect in one word, which is how claims and records name them. Plain `ini` is only in records of
 * version 0.1, which guessed the dialect from the file's text. An ini file that nothing tells about is `ini/unknown`.
 */
export type Syntax =
  | FormatName
  | "ini/unknown"
  | Exclude<{ [F in WithDialects]: `${F}/${(typeof DIALECTS)[F][number]}` }[WithDialects], "env/sh">;

export function formatOf(syntax: Syntax): FormatName {
  return syntax.replace(/\/.*/, "") as FormatName;
}

/** A key as users write it in `keys` and `remove`: its parts joined by dots, or a list of them. */
export type KeySpelling = string | string[];

/** Lines go before the first line that matches the pattern, or after the last. */
export interface Placement {
  side: "before" | "after";
  pattern: string;
  /** The labels of the lines that are placed likewise, in their declared order. They are no landmarks for each other. */
  peers?: number[];
}

/** The smallest piece of a shared file that a module can own. */
export type Part =
  | { type: "key"; path: string[] }
  | { type: "item"; path: string[]; item: Value }
  | { type: "line"; line: string; place?: Placement }
  /** Text between two marker comments that carry the name. */
  | { type: "block"; name: string; place?: Placement }
  /** Every line that matches the pattern or is one of `lines`. Its value is the list of them. */
  | { type: "match"; pattern: string; lines: string[]; place?: Placement };
