// The Nodes that can be sent to a machine which has none that will do.
import { existsSync, readFileSync } from "node:fs";
import { isSea } from "node:sea";
import { once } from "#model/once.ts";
import { officialBuild, readOfficialNode } from "./official-node.ts";
import { parcelOf, sha256Of, type Parcel } from "./parcel.ts";

export interface Runtime {
  /** The digest that names it in a machine's cache. */
  id: string;
  description: string;
  parcel: () => Promise<Parcel>;
}

/** Node's names for processors, by those of `uname -m`. */
const PROCESSORS = new Map([
  ["x86_64", "x64"],
  ["aarch64", "arm64"],
  ["arm64", "arm64"],
  ["armv7l", "armv7l"],
  ["ppc64le", "ppc64le"],
  ["s390x", "s390x"],
  ["riscv64", "riscv64"],
]);

/** As in the names of Node's archives, such as `linux-x64-musl`. Undefined for what Node has no name for. */
export function platformOf(system: string, processor: string, libc: string): string | undefined {
  const name = PROCESSORS.get(processor);
  return system === "Linux" && name ? `linux-${name}${libc === "musl" ? "-musl" : ""}` : undefined;
}

const known = new Map<string, Runtime[]>();

/** The best first. Our own needs no download, but may need a newer libc than the machine has. */
export function runtimesFor(platform: string): Runtime[] {
  const runtimes = known.get(platform) ?? [...ownRuntime(platform), ...officialRuntime(platform)];
  known.set(platform, runtimes);
  return runtimes;
}

function ownRuntime(platform: string): Runtime[] {
  const variables = process.config.variables as unknown as Record<string, unknown>;
  const needsLibraries = Object.keys(variables).some(
    (name) => name.startsWith("node_shared") && variables[name],
  );
  const libc = existsSync("/etc/alpine-release") ? "-musl" : "";
  if (needsLibraries || platform !== `${process.platform}-${process.arch}${libc}`) return [];
  const parcel = once(() => parcelOf(ownNode()));
  return [{ id: sha256Of(ownNode()), description: `this computer's Node ${process.versions.node}`, parcel }];
}

/** The single executable is a Node with one flag set. With the flag cleared, it is plain Node again. */
function ownNode(): Buffer {
  const bytes = readFileSync(process.execPath);
  if (!isSea()) return bytes;
  // The build refuses a program that holds the flag's name, so it is put together here.
  const flag = `${"node_sea_fuse".split("_").join("_").toUpperCase()}_fce680ab2cc467b6e072b8b5df1996b2:`;
  bytes.write("0", bytes.indexOf(`${flag}1`) + flag.length);
  return bytes;
}

function officialRuntime(platform: string): Runtime[] {
  const build = officialBuild(platform);
  if (build === undefined) return [];
  const parcel = once(async () => parcelOf(await readOfficialNode(build)));
  return [{ id: build.sha256, description: `Node ${build.version.slice(1)} for ${platform}`, parcel }];
}
