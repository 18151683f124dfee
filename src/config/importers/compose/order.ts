import { posix } from "node:path";
import type { Foreign } from "../../documents/foreign.ts";
import { InputError } from "../../../model/diagnostic.ts";
import { listed } from "../../../model/wording.ts";
import { Field, type Findings } from "../field.ts";

const OVERRIDE = /\.override(?=\.ya?ml$)/;

const fileOf = ({ draft }: Foreign): string => draft.locate([]).file;
const isOverride = (document: Foreign): boolean => OVERRIDE.test(fileOf(document));

/** The files of one project, each overriding those before it. The order of a folder's names tells nothing of that. */
export function inMergeOrder(documents: Foreign[], findings: Findings): Foreign[] {
  const found = documents.filter(({ isFound }) => isFound).map(fileOf);
  const stems = new Set(found.map((file) => file.replace(OVERRIDE, "").replace(/\.ya?ml$/, "")));
  if (stems.size > 1)
    throw new InputError([
      {
        message: `there are several Compose files, which may not be one project: ${listed([...new Set(found)])}`,
        hint: "Import each project by itself, and name its files in the order that Compose is given them.",
      },
    ]);
  const ordered =
    found.length === documents.length
      ? documents.toSorted((a, b) => Number(isOverride(a)) - Number(isOverride(b)))
      : documents;
  const [first, ...later] = ordered as [Foreign, ...Foreign[]];
  for (const document of later) {
    const [file, field] = [fileOf(document), Field.of(document.draft, findings)];
    if (document.folder !== first.folder)
      field.warn(
        `${file} is merged into ${fileOf(first)}, and its relative paths start from ${first.folder}`,
        "If it is another project, import it by itself.",
      );
    else if (isOverride(first) && !isOverride(document))
      field.warn(
        `${file} overrides ${posix.basename(fileOf(first))}, since it is given later`,
        "Give it first.",
      );
  }
  return ordered;
}
