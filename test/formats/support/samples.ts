import fc from "fast-check";
import { FORMAT_NAMES } from "../../../src/model/part.ts";
import { LINE_SAMPLES } from "./line-samples.ts";
import { NESTED_SAMPLES } from "./nested-samples.ts";

export const SAMPLES = { ...NESTED_SAMPLES, ...LINE_SAMPLES };

/** Every format, and the dialects that have a parser or a writer of their own. */
export const SYNTAXES = [...new Set([...FORMAT_NAMES, ...Object.keys(SAMPLES)])];

/** The ways in which editors save one file. */
export const SAVED_AS = {
  plain: (text) => text,
  "CRLF line ends": (text) => text.replaceAll("\n", "\r\n"),
  "a byte-order mark": (text) => `\xef\xbb\xbf${text}`,
  "no last line end": (text) => text.replace(/\r?\n$/, ""),
};

export function sampleFile(format) {
  return fc
    .tuple(fc.constantFrom(...SAMPLES[format].files), fc.subarray(Object.values(SAVED_AS)))
    .map(([text, ways]) => ways.reduce((saved, save) => save(saved), text));
}

const AWKWARD = [
  ..."\"'\\$#;=:{}[]`~!&*|>%,- \t\n\r",
  "a",
  "1",
  "é",
  "😀",
  "$&",
  "${X}",
  "$(x)",
  "\nb=1",
  "\n[s]",
  "yes",
  "\u2028",
  "\x7f",
];

export const awkwardText = fc.string({ unit: fc.constantFrom(...AWKWARD), maxLength: 6 });

/** More runs, and another seed, for a longer search by hand. */
export function seeded(numRuns) {
  return {
    seed: Number(process.env.FORMATS_SEED ?? 1),
    numRuns: numRuns * Number(process.env.FORMATS_RUNS ?? 1),
  };
}
