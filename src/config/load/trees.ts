// Turns a `directories` entry with a `source` into one entry for each file, folder and link in that source.
import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import type { Diagnostic } from "#model/diagnostic.ts";
import { isWithin } from "#model/paths.ts";
import {
  diagnostic,
  isMapping,
  spell,
  withSortedKeys,
  type Draft,
  type Mapping,
} from "../documents/document.ts";
import { MAX_TREE_ENTRIES } from "../documents/limits.ts";
import { hasMarkup } from "../documents/liquid.ts";
import { checkShape, schemaOf } from "../documents/problems.ts";
import { flagOf } from "../kinds/fields.ts";
import { directories } from "../kinds/files.ts";
import type { Pointer } from "../kinds/kind.ts";
import type { Readers } from "./index.ts";
import { InputOpener, realPathOf, type InputFile } from "./inputs.ts";
import { asUnreadable, Unreadable } from "./unreadable.ts";

interface Tree {
  folder: string;
  entry: Mapping;
  index: number;
  /** In a loop or a recipe, its path is a template, and so by default is the rest. */
  isTemplate: boolean;
}

type List = "directories" | "files" | "links";

/** Something in a source. `name` is its path from the source's top. */
interface Member {
  list: List;
  name: string;
  file: string;
  /** Which of its group and others may read it, through the folders above it in the source. */
  readers: number;
}

const READERS = 0o044;

export function treesOf({ value }: Draft, { folder }: InputFile): Tree[] {
  if (!isMapping(value) || !isMapping(value.spec) || (value.kind !== "Module" && value.kind !== "Recipe"))
    return [];
  const list: unknown[] = Array.isArray(value.spec.directories) ? value.spec.directories : [];
  return list.flatMap((entry, index) => {
    if (!isMapping(entry) || typeof entry.source !== "string" || entry.source === "") return [];
    const isTemplate = entry.forEach !== undefined || value.kind === "Recipe";
    return {
      folder: isAbsolute(entry.source) ? entry.source : join(folder, entry.source),
      entry,
      index,
      isTemplate,
    };
  });
}

export function isInTree({ file, realPath }: InputFile, { folder }: Tree): boolean {
  return isWithin(realPath, realPathOf(folder)) || isWithin(resolve(file), resolve(folder));
}

/** The draft with its trees inlined, so that it needs no other file from here on. */
export async function withTrees(
  draft: Draft,
  input: InputFile,
  readers: Required<Omit<Readers, "parser">>,
  errors: Diagnostic[],
): Promise<Draft> {
  const trees = treesOf(draft, input).filter(isWellFormed);
  if (trees.length === 0) return draft;
  const value = draft.value as Mapping;
  const spec = { ...(value.spec as Mapping) };
  const lists = new Map<List, unknown[]>();
  const listOf = (name: List): unknown[] => {
    const written = spec[name] ?? [];
    if (!lists.has(name))
      lists.set(name, Array.isArray(written) ? (spec[name] = [...(written as unknown[])]) : []);
    return lists.get(name)!;
  };
  const origins = new Map<string, { pointer: Pointer; file: string }>();
  for (const tree of trees) {
    const { source: _source, fileMode: _fileMode, ...top } = tree.entry;
    const pointer = ["spec", "directories", tree.index, "source"];
    listOf("directories")[tree.index] = top;
    let file = tree.folder;
    try {
      const members = membersOf(tree, input);
      const usual = usualReaders(members, input);
      for (const member of members) {
        ({ file } = member);
        const entry = await entryOf(member, tree, readers);
        if (member.list === "files" && member.readers !== usual) requireChosenAccess(entry);
        const length = listOf(member.list).push(withSortedKeys(entry));
        origins.set(`${member.list} ${length - 1}`, { pointer, file });
      }
    } catch (error) {
      const { message, hint = "A relative source is looked for beside its document." } = asUnreadable(error);
      errors.push(diagnostic(draft.locate(pointer), `${spell(pointer)}: ${file} ${message}`, hint));
    }
  }
  return {
    ...draft,
    value: { ...value, spec: withSortedKeys(spec) },
    // An error in a template points at its own file, and any other at the entry of the tree.
    locate(pointer, line) {
      const origin = origins.get(`${pointer[1]} ${pointer[2]}`);
      if (origin === undefined) return draft.locate(pointer, line);
      return line !== undefined && pointer[3] === "content"
        ? { file: origin.file, line }
        : draft.locate(origin.pointer);
    },
  };
}

/** A mistake in the entry is reported once, by the entry itself, and not for each of its files. */
function isWellFormed({ entry: { when: _when, forEach: _forEach, ...entry } }: Tree): boolean {
  const { problems = [] } = checkShape(schemaOf(directories), entry);
  return problems.every(({ field, unknown }) => {
    const written = entry[field[0] ?? ""];
    return !unknown && typeof written === "string" && hasMarkup(written);
  });
}

/** All is listed before any file is read, so that a tree past the limit is refused quickly. */
function membersOf(tree: Tree, input: InputFile): Member[] {
  if (hasMarkup(tree.folder) && (tree.isTemplate || flagOf(tree.entry.template)))
    throw new Unreadable(
      "cannot be a template, since sources are read before any value is known",
      "Give each tree an entry with a when.",
    );
  if (input.type !== "stdin" && input.type !== "pipe" && isInTree(input, tree))
    throw new Unreadable("holds the document itself", "Put the tree in a folder of its own.");
  if (!fs.statSync(tree.folder).isDirectory())
    throw new Unreadable("is not a folder", "Declare a single file in files.");
  const opener = new InputOpener();
  const members: Member[] = [];
  const visit = (inside: string, above: number): void => {
    for (const child of opener.list(join(tree.folder, inside))) {
      if (child.name === ".git") continue;
      const name = `${inside}/${child.name}`;
      if (/[\p{Cc}\uFFFD]/u.test(name))
        throw new Unreadable(
          `has ${JSON.stringify(name.slice(1))}, whose name is not UTF-8 or holds a control character`,
          "Rename it.",
        );
      const list = child.isDirectory() ? "directories" : child.isSymbolicLink() ? "links" : "files";
      const file = join(tree.folder, name);
      const { mode } = fs.lstatSync(file);
      const readers = above & (list === "directories" ? mode << 2 : mode);
      if (members.push({ list, name, file, readers }) > MAX_TREE_ENTRIES)
        throw new Unreadable(
          `holds more than ${MAX_TREE_ENTRIES} files, folders and links`,
          "Ship it as an archive, with downloads.",
        );
      if (list === "directories") visit(name, readers);
    }
  };
  visit("", READERS);
  return members;
}

/** What the umask of this working copy allows, as far as its files and the document show. */
function usualReaders(members: readonly Member[], input: InputFile): number {
  const document =
    input.type === "stdin" || input.type === "pipe" ? 0 : fs.statSync(input.realPath).mode & READERS;
  return members.reduce((all, { list, readers }) => (list === "files" ? all | readers : all), document);
}

/** Git keeps no such mode, so to copy it would give each operator another machine. To ignore it would expose the file. */
function requireChosenAccess({ mode, sensitive }: Mapping): void {
  if (mode === undefined && sensitive === undefined)
    throw new Unreadable(
      "is more private than the files around it, but would be shown in plans and installed for all to read",
      "If it is a secret, encrypt it as NAME.age, or move it to an entry of files with sensitive: true. If not, use chmod, or give the tree a fileMode.",
    );
}

/** The contents are the same in every working copy, whatever its umask. */
function isPrivateKey(text = ""): boolean {
  return (
    /^\s*(?:-----BEGIN |Bag Attributes)/.test(text) &&
    /^-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----/m.test(text)
  );
}

async function entryOf(
  { list, name, file }: Member,
  { entry, isTemplate }: Tree,
  { reader, keyring }: Required<Omit<Readers, "parser">>,
): Promise<Mapping> {
  const { source: _source, fileMode, mode, exclusive, owner, group, ...common } = entry;
  const pathOf = (inside: string): string =>
    String(entry.path).replace(/\/+$/, "") + (isTemplate ? literal(inside) : inside);
  if (list === "directories") return given({ ...common, path: pathOf(name), mode, owner, group, exclusive });
  if (list === "links") {
    const target = fs.readlinkSync(file);
    return {
      ...common,
      path: pathOf(name),
      target: (flagOf(entry.template) ?? isTemplate) ? literal(target) : target,
    };
  }
  const isEncrypted = /[^/]\.age$/.test(name);
  const bytes = isEncrypted ? await keyring.decrypt(reader.regular(file)) : reader.regular(file);
  const text = isUtf8(bytes) && !bytes.includes(0) ? bytes.toString("utf8") : undefined;
  // A tree is mostly other people's files, whose braces are not ours. In base64 they are never taken for a template.
  const isText = text !== undefined && (flagOf(entry.template) === true || !hasMarkup(text));
  const isExecutable = (fs.statSync(file).mode & 0o100) !== 0;
  return given({
    ...common,
    path: pathOf(isEncrypted ? name.slice(0, -".age".length) : name),
    ...(isText ? { content: text } : { base64: bytes.toString("base64") }),
    ...((isEncrypted || (common.sensitive === undefined && isPrivateKey(text))) && { sensitive: true }),
    mode: fileMode,
    executable: isExecutable || (fileMode === undefined ? false : undefined),
    owner,
    group,
  });
}

/** A template that gives the text itself. */
function literal(text: string): string {
  return text.replaceAll(/\{(?=[{%])/g, '{{ "{" }}');
}

function given(fields: Mapping): Mapping {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}
