import * as z from "zod";
import { KINDS } from "../kinds/index.ts";
import { schemaOf } from "./problems.ts";
import { settingFields } from "./read-module.ts";

const LISTS: Record<string, string> = {
  secrets: "Passwords that Lightfoot generates once. Templates read them as `secrets.NAME.KEY`.",
  certificates: "Certificate authorities and certificates that Lightfoot issues and renews.",
  packages: "Packages to install or remove.",
  groups: "Groups of users.",
  users: "Accounts, with their groups and SSH keys. A field that you leave out is left alone.",
  directories: "Folders.",
  files: "Files that the module owns whole.",
  links: "Symbolic links.",
  edits: "Parts of files that others also write. Every other byte stays.",
  registries: "Container registries to trust or log in to.",
  commands: "Commands that run once, and again when they or their inputs change.",
  services:
    "Services, and the files that they read. A template unit such as `worker@` takes only `unit`, `dropins`, `enabled` and `masked`: give the rest for its instances.",
  containers:
    "Docker containers, with Compose's field names. A field that you leave out is left to the image and to Docker.",
};

/** A module's whole `spec`, for those who describe it. The reader checks each entry apart, since it may be a template. */
export function describedModuleSpec(): z.ZodType {
  const lists = Object.entries(KINDS).map(([field, kind]) => [
    field,
    (kind.short?.schema() ?? z.array(schemaOf(kind)).describe(LISTS[field] ?? "")).optional(),
  ]);
  return z.strictObject({ ...settingFields(), ...Object.fromEntries(lists) });
}
