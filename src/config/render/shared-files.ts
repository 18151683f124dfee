import type { EditEntry, SharedFile } from "#formats/index.ts";
import { inferFormat, openShared, partsOf, unlessRefused } from "#formats/index.ts";
import { textOf, type Bytes } from "#model/bytes.ts";
import { formatOf, type Syntax } from "#model/part.ts";
import type { Value } from "#model/value.ts";
import { isMapping } from "../documents/document.ts";

/** Files that the system, a package or another tool also writes. */
const WELL_KNOWN = new Set([
  "/etc/chrony.conf",
  "/etc/chrony/chrony.conf",
  "/etc/containerd/config.toml",
  "/etc/containers/registries.conf",
  "/etc/containers/storage.conf",
  "/etc/crio/crio.conf",
  "/etc/crontab",
  "/etc/crypttab",
  "/etc/default/grub",
  "/etc/dnf/dnf.conf",
  "/etc/docker/daemon.json",
  "/etc/environment",
  "/etc/exports",
  "/etc/fstab",
  "/etc/group",
  "/etc/gshadow",
  "/etc/hosts",
  "/etc/krb5.conf",
  "/etc/modules",
  "/etc/NetworkManager/NetworkManager.conf",
  "/etc/nsswitch.conf",
  "/etc/passwd",
  "/etc/profile",
  "/etc/resolv.conf",
  "/etc/security/limits.conf",
  "/etc/shadow",
  "/etc/shells",
  "/etc/ssh/ssh_config",
  "/etc/ssh/sshd_config",
  "/etc/subgid",
  "/etc/subuid",
  "/etc/sudoers",
  "/etc/sysctl.conf",
  "/etc/systemd/journald.conf",
  "/etc/systemd/logind.conf",
  "/etc/systemd/resolved.conf",
  "/etc/systemd/system.conf",
  "/etc/systemd/timesyncd.conf",
  "/var/lib/kubelet/config.yaml",
]);

/** In any user's home. */
const WELL_KNOWN_ENDINGS = ["/.ssh/authorized_keys", "/.ssh/known_hosts", "/.docker/config.json"];

export function isWellKnownShared(path: string): boolean {
  return WELL_KNOWN.has(path) || WELL_KNOWN_ENDINGS.some((ending) => path.endsWith(ending));
}

/** These may be secret even if no mode is declared, since an existing file keeps its own private mode. */
function isUsuallyPrivate(path: string): boolean {
  return /^\/etc\/(g?shadow|sudoers|crypttab)$|\/\.(ssh|docker)\//.test(path);
}

const MAX_SHOWN = 12;
const MAX_SHOWN_CHARACTERS = 400;
const MAX_PARSED_BYTES = 256 * 1024;

interface Suggestion {
  /** Lines of YAML, for the inside of the entry. */
  fields: string[];
  leftOut: number;
}

/** Suggests an edit, ready to paste, to replace a whole file. Without the bytes, it suggests only an outline. */
export function editInstead(path: string, bytes: Bytes | undefined): string {
  const inferred = inferFormat(path) ?? "text";
  const format = formatOf(inferred) === "text" ? "text" : inferred;
  const canShow = bytes !== undefined && bytes.length <= MAX_PARSED_BYTES && !isUsuallyPrivate(path);
  const suggestion = canShow
    ? unlessRefused(() => (format === "text" ? asLines(bytes) : asKeys(format, bytes)))
    : undefined;
  const outline = [
    format === "text" ? "lines: [LINE]" : format === "resolv" ? "add: {KEY: [ITEM]}" : "set: {KEY: VALUE}",
  ];
  const fields = suggestion?.fields.length
    ? [...suggestion.fields, ...(suggestion.leftOut > 0 ? [`# and ${suggestion.leftOut} more`] : [])]
    : outline;
  const inside = [...(format === "text" ? ["format: text"] : []), ...fields].map((line) => `    ${line}`);
  return ["Own only the parts that you need:", "edits:", `  - path: ${scalar(path)}`, ...inside].join("\n");
}

function asLines(bytes: Bytes): Suggestion {
  const lines = textOf(bytes)
    .split(/\r?\n/)
    .filter((line) => !/^\s*(#|$)/.test(line));
  const shown = lines.filter((line) => line.length <= MAX_SHOWN_CHARACTERS).slice(0, MAX_SHOWN);
  const items = shown.map((line) => `  - ${JSON.stringify(line)}`);
  return { fields: section("lines", items), leftOut: lines.length - shown.length };
}

function asKeys(format: Syntax, bytes: Bytes): Suggestion {
  const file = openShared(format, bytes);
  const keys = file.topKeys();
  const rows = { set: [] as string[], add: [] as string[] };
  let shown = 0;
  for (const key of keys) {
    if (shown === MAX_SHOWN) break;
    const entry = unlessRefused(() => entryFor(format, file, key));
    if (!entry || JSON.stringify(entry).length > MAX_SHOWN_CHARACTERS) continue;
    shown++;
    for (const field of ["set", "add"] as const)
      if (entry[field]) rows[field].push(`  ${scalar(key)}: ${flow(entry[field][key] ?? null)}`);
  }
  return { fields: [...section("set", rows.set), ...section("add", rows.add)], leftOut: keys.length - shown };
}

/** Returns undefined if the entry would not reproduce the file's value: a shell expression, for one, cannot be set. */
function entryFor(format: Syntax, file: SharedFile, key: string): EditEntry | undefined {
  const value = file.read({ type: "key", path: [key] }) ?? null;
  // A host's addresses are read by family, but declared without.
  const declared = format === "hosts" && isMapping(value) ? soleOrAll(Object.values(value).flat()) : value;
  const [set, add] = [pick(declared, { lists: false }), pick(declared, { lists: true })];
  const entry = {
    ...(set !== undefined && { set: { [key]: set } }),
    ...(add !== undefined && { add: { [key]: add } }),
  };
  const { puts } = partsOf(format, entry, "module");
  return puts.length > 0 && puts.every((put) => file.holds(put.part, put.value)) ? entry : undefined;
}

function soleOrAll(values: Value[]): Value {
  return values.length === 1 ? values[0]! : values;
}

/** Picks either the lists in a value, which become `add` so that others can share them, or everything else. */
function pick(value: Value, { lists }: { lists: boolean }): Value | undefined {
  if (!isMapping(value) || Object.keys(value).length === 0)
    return (Array.isArray(value) && value.length > 0) === lists ? value : undefined;
  const members = Object.entries(value).flatMap(([key, member]): [string, Value][] => {
    const picked = pick(member, { lists });
    return picked === undefined ? [] : [[key, picked]];
  });
  return members.length > 0 ? Object.fromEntries(members) : undefined;
}

function section(field: string, rows: string[]): string[] {
  return rows.length > 0 ? [`${field}:`, ...rows] : [];
}

function flow(value: Value): string {
  if (Array.isArray(value)) return `[${value.map(flow).join(", ")}]`;
  if (typeof value !== "object" || value === null)
    return typeof value === "string" ? scalar(value) : String(value);
  return `{${Object.entries(value)
    .map(([key, member]) => `${scalar(key)}: ${flow(member)}`)
    .join(", ")}}`;
}

/** Quoted unless every version of YAML reads it as text. */
function scalar(text: string): string {
  const isPlain = /^[A-Za-z/_][\w./-]*$/.test(text) && !/^(true|false|null|yes|no|on|off|y|n)$/i.test(text);
  return isPlain ? text : JSON.stringify(text);
}
