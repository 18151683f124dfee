import * as z from "zod";
import { bytesOfText, inMebibytes, MAX_FILE_BYTES, NO_BYTES, type Bytes } from "#model/bytes.ts";
import type { Argv, DesiredNode, Permissions } from "#model/claim.ts";
import { isSystemFolder } from "#model/exclusive.ts";
import type { PermissionField } from "#model/permission.ts";
import { PRESENT } from "#model/setting.ts";
import { anyText, argv, converted, decodeBase64, entry, flag, managedPath, Refusal } from "./fields.ts";
import type { Kind } from "./kind.ts";
import { permissionFields, permissionsOf } from "./permissions.ts";

interface FileEntry extends Permissions {
  path: string;
  state?: "present" | "absent";
  content?: string;
  base64?: Bytes;
  source?: string;
  executable?: boolean;
  validate?: Argv;
}

const CONTENT_FIELDS = ["content", "base64", "source"] as const;
const PRESENT_FIELDS = [...CONTENT_FIELDS, "mode", "owner", "group", "executable", "validate"] as const;

export const files: Kind<FileEntry> = {
  description: "Files that the module owns whole, or else only their mode and owner.",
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
        .describe(
          "Its text. Give one of `content`, `base64` and `source`. With none, only `mode`, `owner` and `group` are owned, and the file must be there.",
        ),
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
      executable: flag()
        .optional()
        .describe("Whether those who may read it may also run it, whatever its mode is otherwise."),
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
    const hasOnlyPermissions =
      Object.keys(permissionsOf(file)).length > 0 && !file.validate && file.executable === undefined;
    if (!first && hasOnlyPermissions) return;
    if (!first)
      refuse(
        ["content"],
        "is required, or else base64 or source",
        'For an empty file, write content: "". To leave the contents alone, give only mode, owner or group.',
      );
    else if (second) refuse([second], `cannot be given with ${first}`, "Remove one of the two.");
    else if (first === "source") refuse([first], "can be used only in a document that is read from a file");
  },
  lower(file, lowering) {
    const { origin } = lowering;
    if (file.state !== "absent" && CONTENT_FIELDS.every((field) => file[field] === undefined)) {
      for (const field of Object.keys(permissionsOf(file)) as PermissionField[])
        lowering.claim({
          primitive: "permission",
          origin,
          path: file.path,
          field,
          permissions: { [field]: file[field] },
        });
      return;
    }
    const desired = desiredNodeOf(file);
    if (desired.type === "file" && desired.bytes.length > MAX_FILE_BYTES)
      lowering.refuse([], `is larger than ${inMebibytes(MAX_FILE_BYTES)}`);
    else lowering.claim({ primitive: "path", origin, path: file.path, desired });
  },
};

function desiredNodeOf(file: FileEntry): DesiredNode {
  if (file.state === "absent") return { type: "absent" };
  const bytes = file.content === undefined ? (file.base64 ?? NO_BYTES) : bytesOfText(file.content);
  const desired: DesiredNode = { type: "file", bytes, ...permissionsOf(file) };
  if (file.validate) desired.validate = file.validate;
  if (file.executable !== undefined) desired.executable = file.executable;
  return desired;
}

interface DirectoryEntry extends Permissions {
  path: string;
  source?: string;
  fileMode?: number;
  exclusive?: boolean;
}

export const directories: Kind<DirectoryEntry> = {
  description: "Folders, and trees of files.",
  identity: "path",
  schema: () =>
    entry({
      path: managedPath().describe("The folder. Missing parents are made."),
      source: z
        .string()
        .min(1)
        .optional()
        .describe(
          "A folder to copy, with its files, folders and links. A relative path starts beside the document. `owner` and `group` then hold for all of it, and `mode` for its folders.",
        ),
      ...permissionFields(),
      fileMode: permissionFields().mode.describe(
        "The mode of the files from `source`. One that is executable there is executable here too.",
      ),
      exclusive: flag().optional().describe("Removes whatever no module declares in the folder."),
    }),
  check({ path, source, fileMode, exclusive }, refuse) {
    if (source !== undefined) refuse(["source"], "can be used only in a document that is read from a file");
    else if (fileMode !== undefined)
      refuse(["fileMode"], "needs source", "For the folder itself, write mode.");
    if (exclusive && isSystemFolder(path))
      refuse(
        ["path"],
        "is a folder of the system's, or a home, and cannot be exclusive",
        "Name a folder inside it.",
      );
  },
  lower(directory, lowering) {
    const [{ origin }, { path }] = [lowering, directory];
    lowering.claim({
      primitive: "path",
      origin,
      path,
      desired: { type: "directory", ...permissionsOf(directory) },
    });
    const setting = { type: "directory", name: path, field: "exclusive" } as const;
    if (directory.exclusive) lowering.claim({ primitive: "setting", origin, setting, value: PRESENT });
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
