import { groups, users } from "./accounts.ts";
import { certificates } from "./certificates.ts";
import { commands } from "./commands.ts";
import { containers } from "./containers.ts";
import { checkouts, downloads } from "./downloads.ts";
import { edits } from "./edits.ts";
import { directories, files, links } from "./files.ts";
import { kernelArguments, sysctl } from "./kernel.ts";
import type { Kind } from "./kind.ts";
import { packages } from "./packages.ts";
import { registries } from "./registries.ts";
import { secrets } from "./secrets.ts";
import { services } from "./services.ts";

/** The lists of a module's `spec`, in the order in which they are lowered. */
export const KINDS: Readonly<Record<string, Kind>> = {
  secrets,
  certificates,
  packages,
  groups,
  users,
  directories,
  downloads,
  checkouts,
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
