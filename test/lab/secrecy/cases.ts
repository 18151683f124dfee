// A module for each text field, whose one entry has a secret in that field and in no other.
import { KINDS } from "../../../src/config/kinds/index.ts";
import { module, secret } from "../../support/documents.ts";
import { type Field, withValue } from "./fields.ts";
import { CONTEXTS, FIELD_SAMPLES, KIND_SAMPLES, type Sample } from "./samples.ts";

export type Round = "good" | "bad";

export interface Case {
  name: string;
  path: string;
  sample: Sample;
  /** Its kind cannot read a Secret, so the value is written out, and the module is to be encrypted. */
  isEncrypted: boolean;
  values: Record<Round, string>;
  /** What must be found in no output. */
  canaries: string[];
  modules: Record<Round, object>;
}

const LETTERS = "bcdfghjklmnpqrstvwxz";
const letters = (count: number) => LETTERS[Math.floor(count / 20) % 20] + LETTERS[count % 20];

/** Nothing else prints these: the numbers lie above every port that the kernel hands out. Half the words are short. */
function canaryMaker() {
  const counts = { good: 0, bad: 0, number: 0 };
  return (shape: string, round: Round): string => {
    if (shape === "WORD") return `${round === "good" ? "qzword" : "q"}${letters(counts[round]++)}`;
    const number = ++counts.number;
    return shape === "NUMBER" ? String(61_000 + number) : `61.${100 + (number >> 7)}.${100 + (number & 127)}`;
  };
}

/** The names of modules and entries, and the path of a source, are read before any secret is. */
export function takesNoSecret({ path }: Field): boolean {
  const [kind, , field, ...rest] = path.split(".");
  if (!(kind in KINDS) || kind === "kernelArguments") return true;
  // Neither a bare name nor a condition is a value. What a loop's item holds goes to the other fields.
  if (path.endsWith(`${kind}.[]`) || field === "when" || field === "forEach") return true;
  return (
    rest.length === 0 &&
    (field === KINDS[kind].identity ||
      /^(files|directories)\.\[\]\.source$|^commands\.\[\]\.after$/.test(path))
  );
}

/** The Secret holds another spelling, so that to look for its own values would hide nothing. */
const templateOf = (name: string) => `{{ secrets.fields.${name} | base64_decode }}`;

export function secretOf(cases: Case[], round: Round) {
  return secret("fields", Object.fromEntries(cases.map(({ name, values }) => [name, btoa(values[round])])));
}

export function casesOf(fields: Field[]): Case[] {
  const newCanary = canaryMaker();
  return fields.map(({ path }, index) => {
    const [name, kind] = [`case${index}`, path.split(".")[0]];
    const sample = FIELD_SAMPLES[path] ?? {};
    const canaries: string[] = [];
    const valueOf = (round: Round) => {
      const written = sample[round] ?? sample.good ?? "WORD";
      const made: string[] = [];
      const value = written
        .replaceAll(/WORD|NUMBER|TAIL/g, (shape) => made[made.push(newCanary(shape, round)) - 1])
        .replaceAll("NAME", name);
      if (round === "bad" || !sample.isName) canaries.push(...(made.length > 0 ? made : [value]));
      return value;
    };
    const values = { good: valueOf("good"), bad: valueOf("bad") };
    const isEncrypted = "generates" in KINDS[kind] || path === "sysctl.*";
    const moduleIn = (round: Round) =>
      moduleOf(name, path, round, isEncrypted ? values[round] : templateOf(name), !isEncrypted);
    const modules = { good: moduleIn("good"), bad: moduleIn("bad") };
    return { name, path, sample, isEncrypted, values, canaries, modules };
  });
}

export function moduleOf(name: string, path: string, round: Round, value: string, template: boolean) {
  const [kind, ...steps] = path.split(".");
  const [usual, own] = [KIND_SAMPLES[kind] ?? {}, FIELD_SAMPLES[path] ?? {}];
  const failure = round === "good" ? {} : own.bad === undefined ? usual : own;
  const contexts = Object.keys(CONTEXTS).flatMap((start) => (path.startsWith(start) ? CONTEXTS[start] : []));
  const fields = Object.assign({}, usual.entry, ...contexts, own.entry, failure.failing);
  const entry = { [KINDS[kind]?.identity]: name, ...fields, ...(template && { template }) };
  const beside = { ...usual.beside, ...own.beside, ...failure.failingBeside };
  const around = steps[0] === "*" ? fields : steps.length > 1 ? [entry, ...(beside[kind] ?? [])] : [];
  const spec = JSON.stringify({ onFound: "take", ...beside, [kind]: withValue(around, steps, "VALUE") })
    .replaceAll("NAME", name)
    .replaceAll("ROUND", round)
    .replace('"VALUE"', () => JSON.stringify(value));
  return module(name, JSON.parse(spec));
}

/** Each case whose value stands in the text, in any case of letters, with the words around it. */
export function leaksIn(text: string, cases: Pick<Case, "path" | "canaries">[]): string[] {
  // An escape would join the word after it, and the time that a pass took might be any number.
  const plain = text.replaceAll(/\\[nt]|%[0-9A-F]{2}|"ms":\d+/g, " ");
  return cases.flatMap(({ path, canaries }) =>
    canaries.flatMap((canary) => {
      const literal = canary.replaceAll(".", "\\.");
      // A number may have its unit after it, but is no part of a longer one, or of a hash.
      const [before, after] = /^\d+$/.test(canary)
        ? ["(?<![\\w.])", "(?=(ms|[kms])?\\b)(?!\\.\\d)"]
        : ["(?<![a-z0-9])", "(?![a-z0-9])"];
      const at = plain.search(new RegExp(before + literal + after, "i"));
      return at < 0
        ? []
        : `${path}: ${canary} in ${JSON.stringify(plain.slice(Math.max(at - 100, 0), at + 40))}`;
    }),
  );
}
