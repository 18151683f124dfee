import { isUtf8 } from "node:buffer";
import { isAbsolute, join } from "node:path";
import type { Draft, Mapping } from "../documents/document.ts";
import { diagnostic, isMapping, spell, withSortedKeys } from "../documents/document.ts";
import { hasMarkup } from "../documents/liquid.ts";
import { flagOf } from "../kinds/fields.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import type { Readers } from "./index.ts";
import { asUnreadable, Unreadable } from "./unreadable.ts";

/** A file that an entry of `spec.files` names. */
interface SourceFile {
  path: string;
  draft: Draft;
  files: Mapping[];
  index: number;
}

export function sourcesOf(draft: Draft, folder: string): SourceFile[] {
  const { value } = draft;
  const files =
    isMapping(value) &&
    (value.kind === "Module" || value.kind === "Recipe") &&
    isMapping(value.spec) &&
    value.spec.files;
  if (!Array.isArray(files)) return [];
  return files.flatMap((file: unknown, index) => {
    if (!isMapping(file) || typeof file.source !== "string" || file.source === "") return [];
    const path = isAbsolute(file.source) ? file.source : join(folder, file.source);
    return [{ path, draft, files: files as Mapping[], index }];
  });
}

/** Turns `source` into `content` or `base64`, so that the document needs no other file from here on. */
export async function inlineSources(
  sources: SourceFile[],
  { reader, keyring }: Required<Omit<Readers, "parser">>,
  errors: Diagnostic[],
): Promise<void> {
  for (const { path, draft, files, index } of sources) {
    const { source: _source, ...file } = files[index]!;
    // The schema refuses these beside a source.
    if ("content" in file || "base64" in file || file.state === "absent") continue;
    try {
      if (hasMarkup(path) && (file.forEach !== undefined || (draft.value as Mapping).kind === "Recipe"))
        throw new Unreadable(
          "cannot be a template, since sources are read before any value is known",
          "Give each file an entry with a when, or put the texts in a ConfigMap.",
        );
      const encrypted = path.endsWith(".age");
      const bytes = encrypted ? await keyring.decrypt(reader.regular(path)) : reader.regular(path);
      files[index] = withSortedKeys({
        ...file,
        ...contentOf(bytes, file),
        ...(encrypted && { sensitive: true }),
      });
    } catch (error) {
      const { message, hint = "A relative source is looked for beside its document." } = asUnreadable(error);
      const pointer = ["spec", "files", index, "source"];
      errors.push(diagnostic(draft.locate(pointer), `${spell(pointer)}: ${path} ${message}`, hint));
      files[index] = { ...file, content: "" };
    }
  }
}

function contentOf(bytes: Buffer, file: Mapping): Mapping {
  if (isUtf8(bytes) && !bytes.includes(0)) return { content: bytes.toString("utf8") };
  if (!flagOf(file.template)) return { base64: bytes.toString("base64") };
  throw new Unreadable(
    "is not UTF-8 text, so it cannot be a template",
    "Save it as UTF-8, or remove template.",
  );
}

/** Makes an error in an inlined template point at the line of its source file. */
export function locatingSources(draft: Draft, sources: SourceFile[]): Draft {
  const paths = new Map(sources.map(({ index, path }) => [spell(["spec", "files", index, "content"]), path]));
  const locate: Draft["locate"] = (pointer, line) => {
    const file = line === undefined ? undefined : paths.get(spell(pointer));
    return file === undefined ? draft.locate(pointer, line) : { file, line };
  };
  return { ...draft, locate };
}
