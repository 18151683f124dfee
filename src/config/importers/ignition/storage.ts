import { posix } from "node:path";
import { NO_BYTES } from "#model/bytes.ts";
import type { Mapping } from "../../documents/document.ts";
import { compact, octal } from "../../documents/write.ts";
import { managedPath, Refusal } from "../../kinds/fields.ts";
import { parseMode } from "../../kinds/permissions.ts";
import type { Field } from "../field.ts";
import type { IgnitionDialect, Piece } from "./piece.ts";
import { hasContents } from "./resources.ts";

const PERMISSION_BITS = 0o777;

export function readStorage(storage: Field, dialect: IgnitionDialect): Piece[] {
  for (const name of ["disks", "raid", "filesystems", "luks"])
    storage.get(name).unsupportedIfSet("Lightfoot does not partition, format or encrypt disks");
  const read = (
    name: string,
    reader: (node: Field, dialect: IgnitionDialect) => Piece | undefined,
  ): Piece[] =>
    storage.each(name, (node) => {
      const piece = isOnRoot(node) ? reader(node, dialect) : undefined;
      if (piece) node.finish();
      return piece;
    });
  const declared = [
    ...read("directories", readDirectory),
    ...read("files", readFile),
    ...read("links", readLink),
  ];
  const trees = dialect.filesFolder === undefined ? [] : storage.get("trees").items();
  storage.finish();
  return withTrees(
    declared,
    trees.flatMap((tree) => readTree(tree, dialect)),
  );
}

function isOnRoot(node: Field): boolean {
  const filesystem = node.get("filesystem");
  if (filesystem.isEmpty || filesystem.value === "root") return true;
  filesystem.unsupported("only files on root can be imported, so the whole entry is concerned");
  return false;
}

/** `sample` fills in required fields that the entry lacks so far, for validation only. */
function pieceOf(node: Field, list: Piece["list"], entry: Mapping, sample: Mapping = {}): Piece | undefined {
  const written = compact({ path: node.get("path").value, ...entry });
  const overwrites = node.get("overwrite").flag();
  const fieldOf = (name: string): Field => node.get(name === "owner" ? "user" : name);
  if (!node.accepts(list, { ...sample, ...written }, fieldOf)) return undefined;
  const path = managedPath().parse(written.path);
  return { subject: path, list, entry: { ...written, path }, from: node, overwrites };
}

function accountOf(field: Field): unknown {
  const [id, name] = [field.get("id"), field.get("name")];
  field.finish();
  if (id.isGiven && !name.isEmpty) return field.refuse("has both an id and a name", "Remove one of the two.");
  return id.value ?? (name.text() || undefined);
}

function permissionsOf(node: Field, list: "files" | "directories"): Mapping {
  return {
    mode: modeOf(node.get("mode"), list),
    owner: accountOf(node.get("user")),
    group: accountOf(node.get("group")),
  };
}

function modeOf(field: Field, list: "files" | "directories"): string | undefined {
  const written = typeof field.value === "number" ? field.value : field.text();
  const mode = written === undefined ? undefined : parseMode(written);
  if (mode instanceof Refusal) return field.refuse(mode.message, mode.hint);
  if (mode === undefined) return undefined;
  if (list !== "files" || mode <= PERMISSION_BITS) return octal(mode);
  field.warn(
    "the setuid, setgid and sticky bits are left out, as Ignition leaves them out",
    `If you want them, write mode: "${octal(mode)}" in the module.`,
  );
  return octal(mode & PERMISSION_BITS);
}

function readDirectory(node: Field): Piece | undefined {
  return pieceOf(node, "directories", permissionsOf(node, "directories"));
}

function readFile(node: Field, { major, filesFolder, resources }: IgnitionDialect): Piece | undefined {
  const piece = pieceOf(node, "files", permissionsOf(node, "files"), { content: "" });
  const [contents, append] = [node.get("contents"), node.get("append")];
  const bytes = resources.bytesOf(contents, filesFolder);
  if (!piece || (bytes === undefined && hasContents(contents))) return undefined;
  if (major === 2) {
    if (append.flag()) return { ...piece, appended: [bytes ?? NO_BYTES] };
    return { ...piece, bytes: bytes ?? NO_BYTES, overwrites: piece.overwrites ?? true };
  }
  const appended = append.items().flatMap((fragment) => resources.bytesOf(fragment, filesFolder) ?? []);
  // If every fragment to append was skipped, what remains would declare an empty file.
  if (bytes === undefined && appended.length === 0 && !append.isEmpty) return undefined;
  return { ...piece, bytes, appended };
}

function readLink(node: Field): Piece | undefined {
  if (node.get("hard").flag()) return node.get("hard").unsupported("Lightfoot makes only symbolic links");
  for (const field of [node.get("user"), node.get("group")])
    if (![undefined, 0, "root"].includes(accountOf(field) as string))
      field.unsupported("Lightfoot does not set the owner of a link");
  // A tree may give the target.
  return pieceOf(node, "links", { target: node.get("target").value }, { target: "-" });
}

function readTree(tree: Field, { filesFolder, resources }: IgnitionDialect): Piece[] {
  const local = tree.get("local");
  const base = tree.get("path").text() ?? "/";
  tree.finish();
  return resources.tree(local, filesFolder!).flatMap((found): Piece[] => {
    const path = posix.join(base, found.path);
    if (found.type === "link") {
      const entry = { path, target: found.target };
      return tree.accepts("links", entry) ? [{ subject: path, list: "links", entry, from: tree }] : [];
    }
    const entry = { path, mode: found.isExecutable ? "0755" : "0644" };
    const bytes = resources.local(local, filesFolder!, found.path);
    if (bytes === undefined || !tree.accepts("files", { ...entry, content: "" })) return [];
    return [{ subject: path, list: "files", entry, from: tree, bytes }];
  });
}

/** An entry for a path in a tree changes its attributes. */
function withTrees(declared: Piece[], found: Piece[]): Piece[] {
  const inTrees = new Map(found.map((piece) => [piece.subject, piece]));
  const completed = declared.map((piece) => {
    const base = inTrees.get(piece.subject);
    if (base?.list !== piece.list || piece.bytes !== undefined) return piece;
    inTrees.delete(piece.subject);
    return { ...piece, entry: { ...base.entry, ...piece.entry }, bytes: base.bytes };
  });
  for (const { list, entry, from } of completed)
    if (list === "links" && entry.target === undefined) from.get("target").refuse("is required");
  return [...inTrees.values(), ...completed];
}
