import { isIPv6 } from "node:net";
import { didYouMean } from "#config/documents/nearest.ts";
import { matchesGlob } from "#model/glob.ts";
import { badInput } from "#os/errors.ts";
import type { InventoryHost } from "./host.ts";

/**
 * The hosts that any plain term matches, less those that a `!term` does or a `&term` does not. `groups` names those that
 * may be empty, which is no mistake.
 */
export function limited(
  hosts: readonly InventoryHost[],
  pattern: string,
  groups: readonly string[],
): InventoryHost[] {
  const known = new Set([...groups, ...hosts.flatMap((host) => [...namesOf(host), ...labelsOf(host)])]);
  // Colons part terms too, but an address, a label or a name with a port has its own.
  const isWhole = (term: string): boolean => known.has(term) || isIPv6(term) || term.startsWith("~");
  const terms = pattern
    .split(",")
    .map((term) => term.trim())
    .flatMap((term) => (isWhole(term.replace(/^[!&]/, "")) ? term : term.split(/:(?![^[]*\])/)))
    .flatMap((term) => term.trim() || []);
  if (terms.length === 0) throw badInput("--limit is empty", "Give a name, a group or LABEL=VALUE.");
  const matching = (term: string): Set<InventoryHost> => {
    const [wordsOf, matches] = [term.includes("=") ? labelsOf : namesOf, matcherOf(term)];
    const found = hosts.filter((host) => host.document.name === term || wordsOf(host).some(matches));
    if (found.length > 0 || known.has(term)) return new Set(found);
    throw badInput(`--limit: no machine has the name, group or label ${term}`, didYouMean(term, known));
  };
  const marked = (mark: string): Set<InventoryHost>[] =>
    terms.flatMap((term) => (term.startsWith(mark) ? [matching(term.slice(1))] : []));
  const any = terms.filter((term) => !/^[!&]/.test(term)).map(matching);
  const [all, none] = [marked("&"), marked("!")];
  return hosts.filter(
    (host) =>
      (any.length === 0 || any.some((set) => set.has(host))) &&
      all.every((set) => set.has(host)) &&
      !none.some((set) => set.has(host)),
  );
}

function matcherOf(term: string): (word: string) => boolean {
  if (term.startsWith("~"))
    try {
      const expression = new RegExp(`^(?:${term.slice(1)})`);
      return (word) => expression.test(word);
    } catch {
      throw badInput(`--limit: ${term} is not a valid regular expression`);
    }
  // As a glob, it would choose other machines than Ansible does.
  if (/.\[(?:-?\d+|\d+:\d*)\]$/.test(term))
    throw badInput(
      `--limit: ${term} chooses by position in a group, which is not supported`,
      "Name the machines, or use a glob such as web[1-3].",
    );
  return (word) => matchesGlob(word.replaceAll("/", "\0"), term.replaceAll("/", "\0"));
}

function namesOf({ document: { name, spec } }: InventoryHost): string[] {
  return [name, "all", ...(spec.groups ?? [])];
}

function labelsOf({ document: { labels } }: InventoryHost): string[] {
  return Object.entries(labels).map((label) => label.join("="));
}
