import { loadAll, YAMLException } from "js-yaml";
import type { Pointer } from "../kinds/kind.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import { Allowance, MAX_DEPTH, MAX_VALUES, TooLarge, countingMaxDepth, refuseManyLines } from "./limits.ts";
import { diagnostic, type Document, type Draft, isMapping, type Mapping, onOnePath } from "./document.ts";
import { type PlacedDoubt, yamlSchema } from "./scalars.ts";
import { layoutOf } from "./locate.ts";
import { Normaliser } from "./normalise.ts";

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
  [/null byte/, "it holds a control character", "Remove it, or if the file is UTF-16, save it as UTF-8."],
  [
    /non-printable|valid JSON character/,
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
  /** It is written for another tool, and is read as that tool would read it. */
  foreign?: boolean;
}

/** What a loader may use in place of `parseDrafts`. */
export interface Parser {
  parse(source: SourceText, errors: Diagnostic[], allowance: Allowance): Draft[];
  /** Is told of each document that was made of its draft alone, with no source file. */
  checked(draft: Draft, document: Document): void;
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
    const doubts = (): PlacedDoubt[] =>
      normaliser.doubts
        .filter(({ pointer }) => onOnePath(base, pointer))
        .map((doubt) => ({ ...doubt, pointer: doubt.pointer.slice(base.length) }));
    return [
      {
        value,
        pointer: base,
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
      // The parser may have stopped before anything was counted, and a folder of such files must reach the limit too.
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

/** Looks for characters that come from copying a web page, since they are hard to see. */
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

export function syntaxError({ reason, mark }: YAMLException, text: string, file: string): Diagnostic {
  const [, cause = reason, hint = hintFor(text, mark?.line ?? 0)] =
    SYNTAX_ERRORS.find(([pattern]) => pattern.test(reason)) ?? [];
  const at = mark ? { file, line: mark.line + 1, column: mark.column + 1 } : { file };
  return diagnostic(at, `not valid ${/\.json(\.age)?$/i.test(file) ? "JSON" : "YAML"}: ${cause}`, hint);
}

const byLowerCase = (words: string): Map<string, string> =>
  new Map(words.split(" ").map((word) => [word.toLowerCase(), word]));

const FIELDS = byLowerCase("apiVersion kind items");

/** Every kind that some command reads. Commands skip unknown kinds, so one in the wrong case would be lost. */
const KINDS = byLowerCase(
  "List Module Recipe Machine Pool Certificate Secret ConfigMap MachineConfig MachineConfigPool " +
    "Deployment StatefulSet DaemonSet ReplicaSet ReplicationController Job CronJob Pod",
);

/** Corrects the case of `apiVersion`, `kind`, `items` and the kind's name, unless a field is given twice. */
function withUsualCase(value: Mapping): Mapping {
  const entries = Object.entries(value).map(([written, member]): [string, unknown] => {
    const usual = FIELDS.get(written.toLowerCase());
    const field = usual === undefined || Object.hasOwn(value, usual) ? written : usual;
    return [
      field,
      field === "kind" && typeof member === "string" ? (KINDS.get(member.toLowerCase()) ?? member) : member,
    ];
  });
  const usual = Object.fromEntries(entries);
  return typeof usual.kind === "string" && Object.keys(usual).length === entries.length ? usual : value;
}

/** The items of a list as `kubectl get` prints it. A list with a SOPS key stays whole, so that it is refused. */
function itemsOfList({ apiVersion, kind, items, sops }: Mapping): unknown[] | undefined {
  if (sops !== undefined || typeof kind !== "string" || !kind.endsWith("List")) return undefined;
  if (!Array.isArray(items)) return items === null ? [] : undefined;
  if (kind === "List") return items;
  // The API server leaves the kind out of the items of a SecretList.
  const typed = (item: unknown): unknown =>
    isMapping(item) && withUsualCase(item).kind === undefined
      ? { apiVersion, kind: kind.slice(0, -4), ...item }
      : item;
  return items.map(typed);
}
