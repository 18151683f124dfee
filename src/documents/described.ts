import * as z from "zod";
import { KINDS } from "../kinds/index.ts";
import { schemaOf } from "./problems.ts";
import { settingFields } from "./read-module.ts";

const LISTS: Record<string, string> = {
  secrets: "Passwords that are made once, and read as secrets.NAME.KEY.",
  certificates: "CAs and leaves, each read as a secret with tls.crt, tls.key and ca.crt.",
  packages: "Packages to install or remove.",
  groups: "Groups of users.",
  users: "Accounts, with their groups and SSH keys.",
  directories: "Folders.",
  files: "Files that it owns whole.",
  links: "Symbolic links.",
  edits: "Parts of files. Every other byte stays.",
  registries: "Container registries to trust or log in to.",
  commands: "Each runs once, and again when it or its inputs change.",
  services: "Services, and the files that they read.",
  containers: "Containers, with Compose's field names.",
};

/** A module's whole `spec`, for those who describe it. The reader checks each entry apart, since it may be a template. */
export function describedModuleSpec(): z.ZodType {
  const lists = Object.entries(KINDS).map(([field, kind]) => [
    field,
    (kind.short?.schema() ?? z.array(schemaOf(kind)).describe(LISTS[field] ?? "")).optional(),
  ]);
  return z.strictObject({ ...settingFields(), ...Object.fromEntries(lists) });
}
