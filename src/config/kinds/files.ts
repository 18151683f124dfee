import * as z from "zod";
import { bytesOfText, inMebibytes, MAX_FILE_BYTES, NO_BYTES, type Bytes } from "#model/bytes.ts";
import type { Argv, DesiredNode, Permissions } from "#model/claim.ts";
import { anyText, argv, converted, decodeBase64, entry, managedPath, Refusal } from "./fields.ts";
import type { Kind } from "./kind.ts";
import { permissionFields, permissionsOf } from "./permissions.ts";

interface FileEntry extends Permissions {
  path: string;
  state?: "present" | "absent";
  content?: string;
  base64?: Bytes;
  source?: string;
  validate?: Argv;
}

const CONTENT_FIELDS = ["content", "base64", "source"] as const;
const PRESENT_FIELDS = [...CONTENT_FIELDS, "mode", "owner", "group", "validate"] as const;

export const files: Kind<FileEntry> = {
  description: "Files that the module owns whole.",
  identity: "path",
  schema: () =>
    entry({
      path: managedPath().describe("The file. Missing parent folders are made."),
      state: z
        .enum(["present", "absent"])
        .optional()
        .describe(
          "With `absent`, the file is removed, and the entry takes no contents, permissions or `validate`.",
        ),
      content: anyText()
        .optional()
        .describe("Its text. Give exactly one of `content`, `base64` and `source`."),
      base64: converted(z.string(), (text) => decodeBase64(text) ?? new Refusal("is not base64"))
        .optional()
        .describe("Its bytes."),
      source: z
        .string()
        .min(1)
        .optional()
        .describe(
          "A file to copy, byte for byte. A relative path starts beside the document, or in the working folder for a pipe. One named `*.age` is decrypted, and makes the entry sensitive.",
        ),
      ...permissionFields(),
      validate: argv()
        .optional()
        .describe("Must accept the new file before it is put in place. `{}` stands for its path."),
    }),
  check(file, refuse) {
    if (file.state === "absent") {
      for (const field of PRESENT_FIELDS)
        if (file[field] !== undefined)
          refuse([field], "cannot be given with state: absent", "Remove one of the two.");
      return;
    }
    const [first, second] = CONTENT_FIELDS.filter((field) => file[field] !== undefined);
    if (!first)
      refuse(["content"], "is required, or else base64 or source", 'For an empty file, write content: "".');
    else if (second) refuse([second], `cannot be given with ${first}`, "Remove one of the two.");
    else if (first === "source") refuse([first], "can be used only in a document that is read from a file");
  },
  lower(file, lowering) {
    const desired = desiredNodeOf(file);
    if (desired.type === "file" && desired.bytes.length > MAX_FILE_BYTES)
      lowering.refuse([], `is larger than ${inMebibytes(MAX_FILE_BYTES)}`);
    else lowering.claim({ primitive: "path", origin: lowering.origin, path: file.path, desired });
  },
};

function desiredNodeOf(file: FileEntry): DesiredNode {
  if (file.state === "absent") return { type: "absent" };
  const bytes = file.content === undefined ? (file.base64 ?? NO_BYTES) : bytesOfText(file.content);
  const desired = { type: "file", bytes, ...permissionsOf(file) } as const;
  return file.validate ? { ...desired, validate: file.validate } : desired;
}

export const directories: Kind<{ path: string } & Permissions> = {
  description: "Folders.",
  identity: "path",
  schema: () =>
    entry({ path: managedPath().describe("The folder. Missing parents are made."), ...permissionFields() }),
  lower(directory, lowering) {
    const desired = { type: "directory", ...permissionsOf(directory) } as const;
    lowering.claim({ primitive: "path", origin: lowering.origin, path: directory.path, desired });
  },
};

function parseTarget(target: string): string | Refusal {
  if (/^\P{Cc}+$/u.test(target) && Buffer.byteLength(target) <= 4095) return target;
  return new Refusal("must be a path of 1 to 4095 bytes, with no control characters");
}

export const links: Kind<{ path: string; target: string }> = {
  description: "Symbolic links.",
  identity: "path",
  schema: () =>
    entry({
      path: managedPath().describe("The symbolic link."),
      target: converted(z.string(), parseTarget).describe(
        "What it points to, absolute or relative to its folder.",
      ),
    }),
  lower({ path, target }, lowering) {
    lowering.claim({ primitive: "path", origin: lowering.origin, path, desired: { type: "link", target } });
  },
};
