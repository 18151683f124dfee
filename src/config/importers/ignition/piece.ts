import type { Mapping } from "../../documents/document.ts";
import type { Bytes } from "#model/bytes.ts";
import type { Field } from "../field.ts";
import type { Resources } from "./resources.ts";

/** The smallest part of a config that a later config can override: a file, a drop-in, whether a unit is enabled. */
export interface Piece {
  /** What it sets, in words. A later piece with the same subject overrides it. List items have none. */
  subject?: string;
  list: "groups" | "users" | "directories" | "files" | "links" | "services" | "kernelArguments";
  /** Its part of an entry in that list. */
  entry: Mapping;
  from: Field;
  /** A file's contents, already decoded, so that a merge cannot pair them with another entry's compression. */
  bytes?: Bytes;
  appended?: Bytes[];
  /** For a file, a folder or a link: whether it replaces what is there. */
  overwrites?: boolean;
}

/** A MachineConfig, or an Ignition or Butane config. */
export interface Config {
  name: string;
  labels: Record<string, string>;
  /** OpenShift writes over whatever it finds, and reboots. */
  isMachineConfig: boolean;
  pieces: Piece[];
  from: Field;
}

export interface IgnitionDialect {
  major: 2 | 3;
  /** Butane's folder of local files. Absent for Ignition, which has none. */
  filesFolder?: string;
  resources: Resources;
}
