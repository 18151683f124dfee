import type { Diagnostic } from "#model/diagnostic.ts";
import { diagnostic, type Document, idOf, positionOf, spell } from "../documents/document.ts";
import type { TemplateField } from "../documents/document.ts";
import { didYouMean } from "../documents/nearest.ts";
import type { Pointer } from "../kinds/kind.ts";

const MEMBERSHIP = /\.groups\s+contains\s+(["'])([\w.-]+)\1(?!\s*\|\s*default\b)/g;

/** Only a warning, since a host is often given its own Machine alone, beside the modules of every group. */
export function unknownGroups(documents: Document[]): Diagnostic[] {
  const machines = documents.filter((document) => document.kind === "Machine");
  if (machines.length === 0) return [];
  const known = new Set(machines.flatMap(({ spec }) => spec.groups ?? []));
  return documents.flatMap((document) =>
    decidingTemplates(document).flatMap(([base, { field, text }]) =>
      Array.from(text.matchAll(MEMBERSHIP), (match) => match[2]!)
        .filter((group) => !known.has(group))
        .map((group) =>
          diagnostic(
            positionOf(document, [...base, ...field]),
            `${idOf(document)}: ${spell([...base, ...field])} asks for the group ${group}, which no Machine has`,
            didYouMean(group, [...known]) ?? "If there may be none, put | default: false after the group.",
          ),
        ),
    ),
  );
}

/** Those that decide which entries there are. One whose text is secret is passed over. */
function decidingTemplates(document: Document): [Pointer, TemplateField][] {
  if ((document.kind !== "Module" && document.kind !== "Recipe") || document.decrypted) return [];
  const at = (base: Pointer, templates: TemplateField[] = []): [Pointer, TemplateField][] =>
    templates.map((template) => [base, template]);
  const own =
    document.kind === "Module"
      ? document.when
      : [...document.vars.values()].flatMap((each) => each.templates);
  return [
    ...at(["spec"], own),
    ...[...document.uses, ...document.entries]
      .filter(({ sensitive }) => !sensitive)
      .flatMap((each) => [
        ...at(each.pointer, each.when),
        ...at(each.pointer, each.forEach?.templates),
        ...at(each.pointer, "with" in each ? each.with.templates : []),
      ]),
  ];
}
