import { certificates } from "./certificates.ts";
import { commands } from "./commands.ts";
import { containers } from "./containers.ts";
import { directories } from "./directories.ts";
import { edits } from "./edits.ts";
import { files } from "./files.ts";
import { groups } from "./groups.ts";
import { kernelArguments } from "./kernel-arguments.ts";
import type { Kind } from "./kind.ts";
import { links } from "./links.ts";
import { packages } from "./packages.ts";
import { registries } from "./registries.ts";
import { secrets } from "./secrets.ts";
import { services } from "./services.ts";
import { sysctl } from "./sysctl.ts";
import { users } from "./users.ts";

/** The lists of a module's `spec`, in the order in which they are lowered. */
export const KINDS: Readonly<Record<string, Kind>> = {
  secrets,
  certificates,
  packages,
  groups,
  users,
  directories,
  files,
  links,
  edits,
  registries,
  commands,
  sysctl,
  kernelArguments,
  services,
  containers,
};
