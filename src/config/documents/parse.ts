import { loadAll, YAMLException } from "js-yaml";
import type { Pointer } from "../kinds/kind.ts";
import type { Diagnostic } from "../../model/diagnostic.ts";
import { Allowance } from "./allowance.ts";
import { diagnostic, type Draft } from "./document.ts";
import type { Placed } from "./doubts.ts";
import { itemsOfList, withUsualCase } from "./envelope.ts";
import { MAX_DEPTH, MAX_VALUES, TooLarge } from "./limits.ts";
import { layoutOf } from "./locate.ts";
import { Normaliser } from "./normalise.ts";
import { countingMaxDepth, refuseManyLines } from "./parse-limits.ts";
import { isMapping, onOnePath } from "./pointer.ts";
import { yamlSchema } from "./scalars.ts";

const QUOTE_IT = "If this is text, put it in quotes.";

/** The first four of the parser's reasons quote the source, which could be a password that starts with * or !. */
const SYNTAX_ERRORS: [RegExp, string, string][] = [
  [/^(unidentified|recursive) alias/, "a value starts with *, and no anchor has that name", QUOTE_IT],
  [/tag !<|explicit tag/, "a value starts with !, and is not a tag that can be used here", QUOTE_IT],
  [/tag name/, "a value starts with !, and is not a tag", QUOTE_IT],
  [/tag handle/, "a value starts with !, and is not a declared tag", QUOTE_IT],
  [/complex keys/, "a key is a mapping or a list", 'A value that starts with {{ needs quotes: "{{ ... }}".'],
  [/^duplicated mapping key/, "this key is given twice", "Remove one, or put --- between two documents."],
  [/^nesting exceeded/, `it is nested more than ${MAX_DEPTH} deep`, "Flatten it."],
  [/^merge keys exceeded/, `it merges more than ${MAX_VALUES} keys`, "Split the file."],
  [
    /non-printable|null byte|valid JSON character/,
    "it holds a control character",
    "Remove it. Binary content goes in base64.",
  ],
  [
    /^unknown escape|hexadecimal character/,
    "a backslash starts no known escape",
    "Write \\\\, or use single quotes in YAML.",
  ],
  [/^tab characters/, "a tab is used for indentation", "Indent with spaces."],
];

interface SourceText {
  text: string;
  file: string;
  decrypted: boolean;
  /** It is written for another tool, and is to be read as that tool would. */
  foreign?: boolean;
}

/** The documents of one YAML or JSON file. Empty ones are dropped, and lists are opened. */
export function parseDrafts(
  { text, file, decrypted, foreign }: SourceText,
  errors: Diagnostic[],
  allowance = new Allowance(),
): Draft[] {
  const { locate, isBare } = layoutOf(text, file);
  const normaliser = new Normaliser(
    (at, message, hint) => errors.push(diagnostic(locate(at), message, hint)),
    allowance,
  );
  const draftsAt = (written: unknown, base: Pointer): Draft[] => {
    if (written === null) return [];
    if (Array.isArray(written)) return written.flatMap((item, index) => draftsAt(item, [...base, index]));
    const value = isMapping(written) ? withUsualCase(written) : written;
    const items = isMapping(value) && itemsOfList(value);
    if (items) return draftsAt(items, [...base, "items"]);
    const doubts = (): Placed[] =>
      normaliser.doubts
        .filter(({ pointer }) => onOnePath(base, pointer))
        .map((doubt) => ({ ...doubt, pointer: doubt.pointer.slice(base.length) }));
    return [
      {
        value,
        decrypted,
        doubts,
        locate: (pointer, line) => locate([...base, ...pointer], line),
        isBare: (pointer, part) => isBare([...base, ...pointer], part),
      },
    ];
  };
  try {
    refuseManyLines(text);
    return draftsAt(normaliser.copy(parseYaml(text), foreign ? "foreign" : "ours"), []);
  } catch (error) {
    if (error instanceof TooLarge) {
      // Also where the parser stopped before anything was counted, so that a folder of such files ends too.
      allowance.values += MAX_VALUES;
      errors.push(diagnostic({ file }, `the file ${error.message}`, "Split it, or use fewer aliases."));
    } else if (error instanceof YAMLException) errors.push(syntaxError(error, text, file));
    else throw error;
    return [];
  }
}

function parseYaml(text: string): unknown[] {
  const load = (source: string): unknown[] =>
    loadAll(source, { schema: yamlSchema(), maxTotalMergeKeys: MAX_VALUES, maxDepth: countingMaxDepth() });
  try {
    return load(text);
  } catch (error) {
    if (!(error instanceof YAMLException) || !/^\s*[[{]/.test(text) || /^---/m.test(text)) throw error;
    try {
      return load(withSeparators(text));
    } catch (later) {
      // The second text has other line numbers than the file.
      throw later instanceof YAMLException ? error : later;
    }
  }
}

/** jq prints JSON documents one after another. YAML needs `---` between them, and each at the start of a line. */
function withSeparators(text: string): string {
  let isInString = false;
  return text.trimStart().replace(/\\.|"|([\]}])\s*(?=[[{])/g, (token, bracket?: string) => {
    if (token === '"') isInString = !isInString;
    return bracket && !isInString ? `${bracket}\n---\n` : token;
  });
}

/** What comes along when a document is copied from a web page is hard to see. */
function hintFor(text: string, line: number): string {
  const nearby = text
    .split(/\r?\n|\r/, line + 1)
    .slice(-2)
    .join("\n");
  if (nearby.includes("\u00a0"))
    return "There is a no-break space here or on the line before. Type a plain one.";
  if (/[“”‘’]/.test(nearby)) return "There are curly quotes here or on the line before. Type straight ones.";
  if (/^```/m.test(nearby)) return "Remove the lines that start with ```.";
  return "Check the indentation, quotes and brackets here and on the line before.";
}

function syntaxError({ reason, mark }: YAMLException, text: string, file: string): Diagnostic {
  const [, cause = reason, hint = hintFor(text, mark?.line ?? 0)] =
    SYNTAX_ERRORS.find(([pattern]) => pattern.test(reason)) ?? [];
  const at = mark ? { file, line: mark.line + 1, column: mark.column + 1 } : { file };
  return diagnostic(at, `not valid ${/\.json(\.age)?$/i.test(file) ? "JSON" : "YAML"}: ${cause}`, hint);
}
