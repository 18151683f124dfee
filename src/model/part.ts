import type { Value } from "./value.ts";

export const FORMAT_NAMES = [
  "json",
  "yaml",
  "toml",
  "ini",
  "env",
  "docker-env",
  "hosts",
  "resolv",
  "sshd",
  "text",
] as const;

export type FormatName = (typeof FORMAT_NAMES)[number];

/** A key as users write it in `keys` and `remove`: its parts joined by dots, or a list of them. */
export type KeySpelling = string | string[];

/** The smallest piece of a shared file that a module can own. */
export type Part =
  | { type: "key"; path: string[] }
  | { type: "item"; path: string[]; item: Value }
  | { type: "line"; line: string }
  /** Text between two marker comments that carry the name. */
  | { type: "block"; name: string };
