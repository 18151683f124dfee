// The lines of an authorized_keys file, as sshd reads them. The file is edited as text.
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import type { Bytes } from "#model/bytes.ts";
import { decode } from "./core/encoding.ts";
import { linesOf } from "./core/lines.ts";

export interface KeyLine {
  line: string;
  /** The base64 key. It alone identifies the key, since it encodes the type, whose name has several spellings. */
  blob: string;
  /** With their names in lower case, since sshd takes either. */
  options: string;
}

const QUOTED = String.raw`"(?:\\"|\\(?!")|[^"\\])*"`;
const KEY_TYPE = String.raw`(?:ssh|ecdsa|sk|rsa|webauthn)-[\w@.-]+`;
const KEY_LINE = new RegExp(
  String.raw`^[ \t]*(?:(?!#)((?:${QUOTED}|[^ \t"])+)[ \t]+)??${KEY_TYPE}[ \t]+(\S+)`,
);
const UNQUOTED = new RegExp(`${QUOTED}|([^"]+)`, "g");

/** Undefined for a comment, and for any other line that holds no key. */
export function parseKeyLine(line: string): KeyLine | undefined {
  const [, options = "", blob] = KEY_LINE.exec(line) ?? [];
  if (blob === undefined) return undefined;
  return {
    line: line.trimEnd(),
    blob,
    options: options.replaceAll(UNQUOTED, (text, unquoted?: string) => unquoted?.toLowerCase() ?? text),
  };
}

/** Each distinct line once. */
export function keyLinesIn(bytes: Bytes | undefined): KeyLine[] {
  const lines =
    bytes === undefined ? [] : Array.from(linesOf(decode(bytes)), ({ content }) => content.trimEnd());
  return [...new Set(lines)].flatMap((line) => parseKeyLine(line) ?? []);
}

/** Names a key as `ssh-keygen -l` and sshd's log do. */
export function describeKey({ blob }: KeyLine, { sensitive }: { sensitive?: boolean }): string {
  if (sensitive) return "a key";
  const digest = createHash("sha256").update(Buffer.from(blob, "base64")).digest("base64");
  return `the key SHA256:${digest.replace(/=+$/, "")}`;
}
