// A host as an inventory writes it: `web[01:20]`, `db-[a:c]:2222`, `[2001:db8::1]:22`.
import { isIPv6 } from "node:net";
import type { Position } from "#model/diagnostic.ts";
import { mistake } from "./values.ts";

export const MAX_HOSTS = 10_000;
const MAX_NAME_LENGTH = 1000;
const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

export function expandHosts(pattern: string, at: Position): { names: string[]; port?: number } {
  if (pattern.length > MAX_NAME_LENGTH)
    throw mistake(at, `a host's name is longer than ${MAX_NAME_LENGTH} characters`);
  const { host, port } = splitPort(pattern);
  let names = [""];
  for (const [index, piece] of host.split(/\[([^\]]*)\]/).entries()) {
    if (index % 2 === 0 && piece.includes("[")) throw mistake(at, "a host's range has no ]");
    const endings = index % 2 === 0 ? [piece] : rangeOf(piece, at);
    if (names.length * endings.length > MAX_HOSTS) throw tooMany(at);
    names = names.flatMap((name) => endings.map((ending) => name + ending));
  }
  return { names, port };
}

/** As in Ansible, what stands before a port must be a valid name or address. Otherwise all of it is the name. */
function splitPort(pattern: string): { host: string; port?: number } {
  const [, host, port] =
    /^\[(.+)\]:(\d+)$/.exec(pattern) ?? /^((?:[^:[\]]|\[[^\]]*\])*):(\d+)$/.exec(pattern) ?? [];
  const sample = host?.replace(/\[\w+:\w+(?::\d+)?\]/g, "0") ?? "";
  const isLabel = (label: string): boolean => /^(?!-)[\p{L}\p{N}_-]*[\p{L}\p{N}]$/u.test(label);
  return isIPv6(sample) || sample.split(".").every(isLabel)
    ? { host: host!, port: Number(port) }
    : { host: pattern };
}

function rangeOf(range: string, at: Position): string[] {
  const [, first = "", last = "", stride = "1"] = /^(\d*|[a-z]):(\d+|[a-z])(?::(\d+))?$/i.exec(range) ?? [];
  const isLetters = /[a-z]/i.test(first);
  if (last === "" || isLetters !== /[a-z]/i.test(last) || Number(stride) === 0)
    throw mistake(at, "a host's range is not valid", "Write it like web[1:9], web[01:20:2] or db-[a:f].");
  const width = first.startsWith("0") && first.length > 1 ? first.length : 0;
  if (width > 0 && width !== last.length)
    throw mistake(at, "a range that begins with 0 must have ends of equal length", "Write it like [01:20].");
  const [from, to] = [first, last].map((end) => BigInt(isLetters ? LETTERS.indexOf(end) : end)) as [
    bigint,
    bigint,
  ];
  if (from > to) throw mistake(at, "a host's range ends before it begins");
  const length = Number((to - from) / BigInt(stride)) + 1;
  if (length > MAX_HOSTS) throw tooMany(at);
  return Array.from({ length }, (_, index) => {
    const place = from + BigInt(index) * BigInt(stride);
    return isLetters ? LETTERS[Number(place)]! : String(place).padStart(width, "0");
  });
}

export function tooMany(at: Position): Error {
  return mistake(at, `the inventory has more than ${MAX_HOSTS} hosts`, "Check its ranges, or split it.");
}
