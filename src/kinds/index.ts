import { certificates } from "./certificates.ts";
import { containers } from "./containers.ts";
import { directories } from "./directories.ts";
import { edits } from "./edits.ts";
import { files } from "./files.ts";
import type { Kind } from "./kind.ts";
import { links } from "./links.ts";
import { registries } from "./registries.ts";
import { secrets } from "./secrets.ts";
import { services } from "./services.ts";

/** The lists of a module's `spec`, in the order in which they are lowered. */
export const KINDS: Readonly<Record<string, Kind>> = {
  secrets,
  certificates,
  directories,
  files,
  links,
  edits,
  registries,
  services,
  containers,
};
