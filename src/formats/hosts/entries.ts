import { wordsIn, type Word, type WordLine } from "../core/keyed.ts";
import { lineFrom } from "../core/lines.ts";

export interface HostEntry extends WordLine {
  head: Word;
  /** Undefined if the first word is not an address, in which case resolvers skip the line. */
  address: string | undefined;
}

/** Undefined for a blank line or a comment. */
export function entryAt(text: string, start: number): HostEntry | undefined {
  const { end, content } = lineFrom(text, start);
  const hash = content.indexOf("#");
  const comment = hash === -1 ? undefined : start + hash;
  const [head, ...words] = wordsIn(text, { start, end: comment ?? end });
  return head && { start, end, comment, head, words, address: canonicalAddress(head.text) };
}

export function nameOf({ text }: Pick<Word, "text">): string {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

export const FAMILIES = ["ipv4", "ipv6"];

const OCTET = "(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
const IPV4 = new RegExp(`^${OCTET}(?:\\.${OCTET}){3}$`);
const IPV6 = /^([\da-f.]*:[\da-f:.]*)(%[\w.-]+)?$/i;

/** The canonical spelling of an IP address, or undefined if the text is not one. */
export function canonicalAddress(text: string): string | undefined {
  if (IPV4.test(text)) return text;
  const [, address, zone = ""] = IPV6.exec(text) ?? [];
  const url = `http://[${address}]`;
  return address !== undefined && URL.canParse(url) ? new URL(url).hostname.slice(1, -1) + zone : undefined;
}

export function familyOf(address: string): string {
  return address.includes(":") ? "ipv6" : "ipv4";
}
