import * as z from "zod";
import type { Read } from "#model/consumer.ts";
import type { Mount } from "#model/container.ts";
import { isWithin, STATE_FOLDER } from "#model/paths.ts";
import { converted, flag, normalisePath, Refusal } from "../fields.ts";
import { byteSize } from "./resources.ts";

const PROPAGATIONS = ["private", "rprivate", "shared", "rshared", "slave", "rslave"] as const;
/** These mean something only to Docker Desktop. */
const CONSISTENCIES = ["consistent", "cached", "delegated"] as const;
const OPTIONS = new Set<string>(["ro", "rw", "z", "Z", "nocopy", ...PROPAGATIONS, ...CONSISTENCIES]);
const HINT =
  "Write it like /etc/app:/etc/app:ro for a path on the machine, or data:/var/lib/app for a volume.";

function sourceOf({ type, source }: Mount): string | undefined | Refusal {
  if (type === "tmpfs") return source === undefined ? source : new Refusal("is a tmpfs, which has no source");
  if (type === "volume") {
    if (source === undefined || /^[A-Za-z0-9][\w.-]+$/.test(source)) return source;
    return new Refusal("must name its volume with two or more letters, digits, '-', '_' and '.'", HINT);
  }
  if (source?.startsWith("/")) return normalisePath(source);
  const hint = "Declare the file under files, with source: to ship it, and mount the path that it gets.";
  return new Refusal("must have an absolute path on the machine as its source", hint);
}

function checked(mount: Mount): Mount | Refusal {
  const target = normalisePath(mount.target);
  if (target instanceof Refusal || target === "/") {
    return new Refusal("must have an absolute path in the container, other than /, as its target", HINT);
  }
  const source = sourceOf(mount);
  if (source instanceof Refusal) return source;
  // Docker takes these two settings only in a form that is split at colons.
  if ((mount.createSource || mount.selinux) && `${source}${target}`.includes(":")) {
    return new Refusal("cannot have a ':' in its paths together with create_host_path or selinux");
  }
  if (mount.type === "volume" && source === undefined && mount.readOnly) {
    return new Refusal("is an anonymous volume, which cannot be read-only", HINT);
  }
  return { ...mount, source, target };
}

function parseShort(text: string): Mount | Refusal {
  const parts = text.split(":");
  if (parts.length === 1) return checked({ type: "volume", target: text, readOnly: false });
  const [source = "", target = "", list] = parts;
  const options = list?.split(",") ?? [];
  if (parts.length > 3 || !options.every((option) => OPTIONS.has(option))) {
    return new Refusal("may end only in ro, rw, z, Z, nocopy or a propagation, joined by commas", HINT);
  }
  if (options.includes("ro") && options.includes("rw")) return new Refusal("cannot be both ro and rw");
  const common = { source, target, readOnly: options.includes("ro") };
  const propagation = PROPAGATIONS.find((each) => options.includes(each));
  const noCopy = options.includes("nocopy") || undefined;
  if (!/^[/.~]/.test(source)) {
    // Docker relabels every volume as shared anyway, so `z` can be ignored.
    if (!propagation && !options.includes("Z")) return checked({ type: "volume", ...common, noCopy });
    return new Refusal("is a volume, and only a path on the machine takes Z or a propagation");
  }
  if (noCopy) return new Refusal("is a path on the machine, and only a volume takes nocopy");
  const selinux = options.find((option) => option === "z" || option === "Z");
  return checked({ type: "bind", ...common, createSource: true, propagation, selinux });
}

function longSyntax(): z.ZodType<Mount> {
  const written = z.strictObject({
    type: z.enum(["bind", "volume", "tmpfs"]).describe("A path of the machine, a volume, or memory."),
    source: z.string().optional().describe("A path on the machine, which must exist, or a volume's name."),
    target: z.string().describe("The path in the container."),
    read_only: flag().optional().describe("Mount it read-only."),
    consistency: z.enum(CONSISTENCIES).optional().describe("Has no effect on Linux."),
    bind: z
      .strictObject({
        propagation: z.enum(PROPAGATIONS).optional().describe("How mounts under it are shared."),
        create_host_path: flag().optional().describe("Make a missing source, as a folder."),
        selinux: z.enum(["z", "Z"]).optional().describe("Relabel it, as shared or as private."),
      })
      .optional()
      .describe("For `type: bind`."),
    volume: z
      .strictObject({
        nocopy: flag().optional().describe("Do not fill a new volume from the image."),
        subpath: z.string().min(1).optional().describe("Mount only this part of it."),
      })
      .optional()
      .describe("For `type: volume`."),
    tmpfs: z
      .strictObject({ size: byteSize().optional().describe("Such as `64m`.") })
      .optional()
      .describe("For `type: tmpfs`."),
  });
  return converted(written, ({ type, source, target, read_only: readOnly = false, bind, volume, tmpfs }) => {
    const [stray] =
      Object.entries({ bind, volume, tmpfs }).find(([key, given]) => given && key !== type) ?? [];
    if (stray !== undefined) return new Refusal(`has ${stray} settings, so its type must be ${stray}`);
    return checked({
      type,
      source,
      target,
      readOnly,
      createSource: bind?.create_host_path,
      propagation: bind?.propagation,
      selinux: bind?.selinux,
      noCopy: volume?.nocopy,
      subpath: volume?.subpath,
      tmpfsBytes: tmpfs?.size || undefined,
    });
  });
}

export function volumes(): z.ZodType<Mount[]> {
  return z.array(z.union([converted(z.string(), parseShort), longSyntax()]));
}

/** These folders hold no configuration. */
const UNREAD_FOLDERS = ["/proc", "/sys", "/dev", STATE_FOLDER];

function isRead(path: string): boolean {
  // A monitoring agent mounts / to look at the machine, and would otherwise restart for every file on it.
  if (path === "/" || /\.sock(et)?$/.test(path)) return false;
  return !UNREAD_FOLDERS.some((folder) => isWithin(path, folder));
}

/** A container's declared reads, plus one for each bind mount that they do not already name. */
export function withMountedReads(own: readonly Read[], volumes: readonly Mount[]): Read[] {
  const mounted = new Set(volumes.flatMap(({ type, source }) => (type === "bind" && source ? [source] : [])));
  const implied = [...mounted].filter((path) => isRead(path) && !own.some((read) => read.path === path));
  return [
    ...own.map((read) => (mounted.has(read.path) ? { ...read, mounted: true, isNamed: true } : read)),
    ...implied.map((path): Read => ({ path, onChange: "restart", mounted: true })),
  ];
}
