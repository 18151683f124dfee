import { textOf } from "#model/bytes.ts";
import type { Argv } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import {
  argumentsIn,
  keyOfArgument,
  PRESENT,
  type BootLoaderName,
  type Setting,
  type SettingState,
} from "#model/setting.ts";
import { demand } from "../../../host/demand.ts";
import type { Host } from "../../../host/host.ts";
import { bootLoaderOf, GRUB_MENU } from "../../disk/boot.ts";
import { observeDisk, readNode } from "../../path/driver/disk.ts";

const TIMEOUT_MS = 600_000;

export interface ArgumentChange {
  add: string[];
  remove: string[];
}

interface BootLoader {
  /** What the next boot will be given. */
  read(host: Host): Promise<string>;
  /** The command that makes the change, given what is there. */
  change(change: ArgumentChange, there: readonly string[]): Argv;
}

const BOOT_LOADERS: Record<BootLoaderName, BootLoader> = {
  /** Our arguments are lines of a drop-in, which have been written by now. */
  grub: {
    read({ files }) {
      const menu = readNode(files, files.follow(GRUB_MENU));
      if (menu.type === "other") throw new Failure("Unmanageable", `${GRUB_MENU} is ${menu.what}`);
      const text = menu.type === "file" ? textOf(menu.bytes) : "";
      return Promise.resolve(/^\s*linux(?:16|efi)?[ \t]+\S+(.*)$/m.exec(text)?.[1] ?? "");
    },
    change: () => ["grub-mkconfig", "-o", GRUB_MENU],
  },
  grubby: {
    read: async (host) => /^args="(.*)"$/m.exec(await ask(host, ["grubby", "--info=DEFAULT"]))?.[1] ?? "",
    change({ add, remove }, there) {
      // grubby drops every argument that has the key of one it is given, so the others are given again.
      const keys = new Set([...add, ...remove].map(keyOfArgument));
      const others = there.filter((each) => keys.has(keyOfArgument(each)) && !remove.includes(each));
      const given = [...others, ...add];
      return [
        "grubby",
        "--update-kernel=ALL",
        ...(remove.length > 0 ? [`--remove-args=${remove.join(" ")}`] : []),
        ...(given.length > 0 ? [`--args=${given.join(" ")}`] : []),
      ];
    },
  },
  "rpm-ostree": {
    read: (host) => ask(host, ["rpm-ostree", "kargs"]),
    change: ({ add, remove }) => [
      "rpm-ostree",
      "kargs",
      ...remove.map((each) => `--delete=${each}`),
      ...add.map((each) => `--append=${each}`),
    ],
  },
};

export async function readKernelArguments(host: Host): Promise<(setting: Setting) => SettingState> {
  const there = argumentsIn(await loaderOf(host).read(host));
  return ({ name }) => ({ value: there.includes(name) ? PRESENT : undefined });
}

/** Does nothing where the next boot is as it should be already. */
export async function changeKernelArguments(host: Host, wanted: ArgumentChange): Promise<void> {
  const loader = loaderOf(host);
  const there = argumentsIn(await loader.read(host));
  const add = wanted.add.filter((each) => !there.includes(each));
  const remove = wanted.remove.filter((each) => there.includes(each));
  if (add.length + remove.length > 0) await ask(host, loader.change({ add, remove }, there));
}

function loaderOf({ files, user }: Host): BootLoader {
  const name = bootLoaderOf(observeDisk(files, user.uid));
  if (name !== undefined && (name !== "grub" || files.stat(GRUB_MENU))) return BOOT_LOADERS[name];
  throw new Failure(
    "UnknownBootLoader",
    `kernel arguments need GRUB with ${GRUB_MENU}, grubby or rpm-ostree, and this machine has none of them`,
  );
}

function ask({ commands }: Host, argv: Argv): Promise<string> {
  return demand(commands, argv, TIMEOUT_MS, "BootLoaderFailed", argv[0] ?? "", {
    outlivesUs: true,
    needsSbin: true,
  });
}
