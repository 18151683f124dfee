import type { Mapping } from "../../documents/document.ts";
import type { Bytes } from "../../../model/bytes.ts";
import type { Field } from "../field.ts";
import type { Resources } from "./resources.ts";

/** The least part of a config that a later config can override: a file, a drop-in, whether a unit is enabled. */
export interface Piece {
  /** In words. Two pieces with the same subject cannot both hold. Absent for the items of a list, which add up. */
  subject?: string;
  list: "groups" | "users" | "directories" | "files" | "links" | "services" | "kernelArguments";
  /** Its part of an entry in that list. */
  entry: Mapping;
  from: Field;
  /** A file's contents, decoded, so that how they were packed cannot outlive them in a merge. */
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

export interface Dialect {
  major: 2 | 3;
  /** Butane's folder of local files. Absent for Ignition, which has none. */
  filesFolder?: string;
  resources: Resources;
}
