import type { Explanation, ReaderExplained } from "#machine/plan/explain.ts";
import { nameOfTarget } from "#machine/primitives/step-names.ts";
import { hasType } from "#model/address.ts";
import { listed } from "#model/wording.ts";
import { jsonDisruption, REPORT_VERSION } from "./json.ts";
import { disruptionLines } from "./lines.ts";
import { printable, table, type Style } from "./style.ts";

export function explanationJson({ readers, ...rest }: Explanation): object {
  return {
    version: REPORT_VERSION,
    ...rest,
    readers: readers.map((reader) => ({ ...reader, disruptions: reader.disruptions.map(jsonDisruption) })),
  };
}

export function explanationText({ path, resolved, owners, readers }: Explanation, style: Style): string {
  const rows = owners.map((owner) => {
    const where = owner.path === (resolved ?? path) ? [] : [owner.path];
    const what = [...where, ...(owner.key ? [owner.key] : [])].join(": ") || "the whole of it";
    const through = (owner.recipes ?? []).map((name) => `, recipe ${name}`).join("");
    return [
      printable(what),
      `module ${owner.module}${through}${owner.pending ? " (declared, not applied yet)" : ""}`,
    ];
  });
  const lines = [
    style.bold(printable(resolved ? `${path} -> ${resolved}` : path)),
    "",
    rows.length > 0 ? "Owned:" : "No module owns it, or any part of it.",
    ...table(rows).map((row) => `  ${row}`),
    "",
    readers.length > 0 ? "Read by:" : "Nothing is known to read it, so a change disturbs nothing.",
    ...readers.flatMap((reader) => readerLines(reader, readers, style)),
  ];
  return `${lines.join("\n")}\n`;
}

function readerLines(reader: ReaderExplained, all: readonly ReaderExplained[], style: Style): string[] {
  const { target, keys, onChange, knownFrom, evidence, running, level, disruptions } = reader;
  const hasKeys = all.some((other) => other.target === target && other.keys);
  const unkeyed = hasKeys ? ", any other key" : "";
  const what = keys ? `, ${keys.length > 1 ? "the keys" : "the key"} ${listed(keys)}` : unkeyed;
  const source = { reads: "its reads", unit: "its unit" }[knownFrom] ?? `the built-in rules for ${knownFrom}`;
  const [due, idle] = hasType(target, "command")
    ? ["a change runs it again", "it has not run yet"]
    : [`a change is a ${level}`, "it is not running"];
  const asks = evidence && level !== "reload" ? ", which needs an approval" : "";
  const how = evidence ? `discovered: ${printable(evidence)}` : `known from ${source}`;
  const effect = onChange === "none" ? "a change needs nothing" : running ? due : idle;
  return [
    `  ${style.bold(printable(nameOfTarget(reader)))}${printable(what)}: ${effect}${asks} ${style.dim(`(${how})`)}`,
    ...disruptionLines(disruptions, style).map((line) => `  ${line}`),
  ];
}
