import { containers } from "./containers.ts";
import { directories } from "./directories.ts";
import type { Kind } from "./kind.ts";
import { links } from "./links.ts";
import { registries } from "./registries.ts";

/** The lists of a module's `spec`, in the order in which they are lowered. */
export const KINDS: Readonly<Record<string, Kind>> = {
  directories,
  links,
  registries,
  containers,
};
