import type { Mapping } from "./document.ts";
import { isMapping } from "./pointer.ts";

const byLowerCase = (words: string): Map<string, string> =>
  new Map(words.split(" ").map((word) => [word.toLowerCase(), word]));

const FIELDS = byLowerCase("apiVersion kind items");

/** All that some command reads. A command that skips what is not its own would pass over another spelling. */
const KINDS = byLowerCase(
  "List Module Machine Pool Certificate Secret ConfigMap MachineConfig MachineConfigPool " +
    "Deployment StatefulSet DaemonSet ReplicaSet ReplicationController Job CronJob Pod",
);

/** The fields that say what a document is, in whatever case they were typed. A field that is given twice stays so. */
export function withUsualCase(value: Mapping): Mapping {
  const entries = Object.entries(value).map(([written, member]): [string, unknown] => {
    const usual = FIELDS.get(written.toLowerCase());
    const field = usual === undefined || Object.hasOwn(value, usual) ? written : usual;
    return [
      field,
      field === "kind" && typeof member === "string" ? (KINDS.get(member.toLowerCase()) ?? member) : member,
    ];
  });
  const usual = Object.fromEntries(entries);
  return typeof usual.kind === "string" && Object.keys(usual).length === entries.length ? usual : value;
}

/** What `kubectl get` prints for several objects. With a SOPS key it stays whole, to be refused. */
export function itemsOfList({ apiVersion, kind, items, sops }: Mapping): unknown[] | undefined {
  if (sops !== undefined || typeof kind !== "string" || !kind.endsWith("List")) return undefined;
  if (!Array.isArray(items)) return items === null ? [] : undefined;
  if (kind === "List") return items;
  // The API server leaves the kind out of the items of a SecretList.
  const typed = (item: unknown): unknown =>
    isMapping(item) && withUsualCase(item).kind === undefined
      ? { apiVersion, kind: kind.slice(0, -4), ...item }
      : item;
  return items.map(typed);
}
