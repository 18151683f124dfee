// What systemd makes of /etc/fstab, and which changes a mounted file system takes without being unmounted.
import { textOf, type Bytes } from "#model/bytes.ts";
import type { Reaction } from "#model/consumer.ts";
import { unlessFailure } from "#model/diagnostic.ts";
import { bytesAt, followed, type Disk } from "#model/disk.ts";
import type { Value } from "#model/value.ts";

export const FSTAB = "/etc/fstab";

/** Only mount(8) and systemd read these, so the kernel need not hear of a change. */
const NOT_FOR_KERNEL = /^(defaults|(no)?auto|nofail|_netdev|comment=.*|x-.*|)$/;
/** A remount sets each of these, and gives it its default if it is left out. */
const FLAGS = /^(ro|rw|(no)?(exec|suid|dev|diratime))$/;
/** A remount sets these too, but leaves one that is left out as it was. */
const LASTING = { atime: /^(no|rel|strict)atime$/, size: /^size=/ };

const IN_MEMORY = ["tmpfs", "ramfs"];

type Definition = Record<string, string[]>;

export function isMount(unit: string): boolean {
  return unit.endsWith(".mount");
}

function mountPointOf(unit: string): Bytes {
  const names = unit.slice(0, -".mount".length).split("-").filter(Boolean);
  return unescaped(`/${names.join("/")}`, /\\x([\da-f]{2})/g, 16);
}

function unescaped(text: string, escape: RegExp, base: number): Bytes {
  return text.replaceAll(escape, (_, digits: string) => String.fromCharCode(parseInt(digits, base))) as Bytes;
}

/** The unit's settings, from the first line for its mount point. */
export function fstabEntryOf(disk: Disk, unit: string): Record<string, Record<string, string>> | undefined {
  const point = mountPointOf(unit);
  for (const [line] of (unlessFailure(() => bytesAt(disk, FSTAB)) ?? "").matchAll(/^[ \t]*[^#\s].*/gm)) {
    const fields = (line.match(/[^ \t]+/g) ?? []).map((field) => unescaped(field, /\\([0-7]{3})/g, 8));
    const [What = "", where = "", Type = "auto", Options = "defaults"] = fields;
    if (where.replaceAll(/\/+(?=\/)|(?<=.)\/+$/g, "") === point)
      return { Mount: { What, Type, Options }, Install: installOf(What, Options.split(",")) };
  }
  return undefined;
}

/** The target that starts it at boot. One that requires it also stops with it. */
function installOf(what: string, options: readonly string[]): Record<string, string> {
  if (options.includes("noauto")) return {};
  const isRemote = options.includes("_netdev") || /^([^/]*:|\/\/)/.test(what);
  return {
    [options.includes("nofail") ? "WantedBy" : "RequiredBy"]: `${isRemote ? "remote" : "local"}-fs.target`,
  };
}

export interface MountSetting {
  /** Empty for all that only a new mount takes. */
  name: string;
  value: Value;
  reaction: Reaction;
}

/** Its other settings, such as its dependencies, take effect with the daemon-reload. */
export function mountSettingsOf(definition: Definition): MountSetting[] {
  const last = (key: string): string => definition[`Mount.${key}`]?.at(-1) ?? "";
  const options = last("Options").split(",");
  const matching = (pattern: RegExp): string[] => options.filter((option) => pattern.test(option));
  const known = [NOT_FOR_KERNEL, FLAGS, ...Object.values(LASTING)].flatMap(matching);
  const others = options.filter((option) => !known.includes(option));
  return [
    { name: "", value: [last("What"), last("Type"), ...others.toSorted()], reaction: "restart" },
    { name: "options", value: matching(FLAGS), reaction: "reload" },
    ...Object.entries(LASTING).map(([name, pattern]): MountSetting => {
      const value = matching(pattern);
      return { name, value, reaction: value.length > 0 ? "reload" : "restart" };
    }),
  ];
}

export interface MountSide {
  disk: Disk;
  definition: Definition;
}

/** What the job would lose or put out of sight. It follows "it". */
export function riskOfMount(
  unit: string,
  job: "start" | "stop" | "restart",
  before: MountSide,
  after: MountSide,
): string | undefined {
  const point = textOf(mountPointOf(unit));
  const { disk } = job === "start" ? after : before;
  const place = followed(disk, point);
  const hasFiles = unlessFailure(
    () => disk.outline(place).type === "directory" && disk.list(place).length > 0,
  );
  if (hasFiles === false) return undefined;
  if (job === "start") return `hides the files that are in ${point}`;
  const [what, next] = [before, after].map(({ definition }) => definition["Mount.What"]?.at(-1));
  if (what === undefined) return `unmounts what someone mounted on ${point}`;
  if (IN_MEMORY.includes(before.definition["Mount.Type"]?.at(-1) ?? "")) return `loses the files in ${point}`;
  return job === "restart" && what !== next
    ? `puts other files in the place of those in ${point}`
    : undefined;
}
