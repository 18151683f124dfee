import { structuredPatch } from "diff";
import { describePart } from "#formats/index.ts";
import { NO_BYTES, textOf } from "#model/bytes.ts";
import { isPrivate, type Node } from "#model/node.ts";
import type { Redactor } from "#model/redaction.ts";
import type { PartOperation, PathOperation, Step } from "#model/step.ts";
import type { Value } from "#model/value.ts";
import { artifactDiff } from "./artifacts.ts";
import { settingDiff, type ResourceChange } from "./changes.ts";

const CONTEXT_LINES = 2;
/** The time that a diff takes grows with the square of its length. */
const MAX_EDIT_LENGTH = 2000;
const MAX_DIFFED_BYTES = 4 * 1024 * 1024;

/** Lines that start with `-`, `+`, a space or `@@`, or a note in brackets. None holds a secret. */
export function diffOf({ steps }: ResourceChange, redactor: Redactor): string[] {
  const lines = steps.flatMap((step) => {
    if (step.operation?.type === "path") return fileDiff(step, step.operation);
    if (step.operation?.type === "artifact") return artifactDiff(step.operation, hiddenBecause(step));
    if (step.operation?.type === "setting") return settingDiff(step.operation, hiddenBecause(step));
    if (step.operation?.type !== "part") return [];
    // A key to remove may itself come from a secret.
    return partDiff(step, step.operation).map((line) => (step.sensitive ? redactor.sentence(line) : line));
  });
  return lines.length === 0 ? lines : redactor.quote(lines.join("\n")).split("\n");
}

function hiddenBecause(
  { sensitive, knownAfterApply }: Step,
  { isPrivate }: { isPrivate?: boolean } = {},
): string | undefined {
  if (knownAfterApply) return "(known after apply)";
  if (sensitive) return "(not shown: it holds a secret)";
  return isPrivate ? "(not shown: the file is not world-readable)" : undefined;
}

function fileDiff(step: Step, { before, after }: PathOperation): string[] {
  const [old, next] = [before, after].map((node: Node) => (node.type === "file" ? node.bytes : NO_BYTES));
  if (old === undefined || next === undefined || old === next) return [];
  const hidden = hiddenBecause(step, { isPrivate: isPrivate(before) || isPrivate(after) });
  if (hidden) return [hidden];
  const sizes = `${old.length} to ${next.length} bytes`;
  if (old.includes("\0") || next.includes("\0")) return [`(binary, ${sizes})`];
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_EDIT_LENGTH };
  const patch =
    old.length + next.length > MAX_DIFFED_BYTES
      ? undefined
      : structuredPatch("", "", textOf(old), textOf(next), "", "", options);
  if (patch === undefined) return [`(too many changes to show, ${sizes})`];
  if (patch.hunks.length === 0) return ["(only bytes that are not UTF-8 differ)"];
  const endsDiffer = old !== "" && next !== "" && old.endsWith("\n") !== next.endsWith("\n");
  return patch.hunks.flatMap(({ lines, oldStart }) => [
    ...(oldStart > 1 && old !== "" ? [`@@ line ${oldStart}`] : []),
    ...lines.flatMap((line) => (line.startsWith("\\") ? (endsDiffer ? "(no line end)" : []) : line)),
  ]);
}

/** Shows only the part itself, since the lines around it may hold others' secrets. */
function partDiff(step: Step, operation: PartOperation): string[] {
  const { format, part, before, after } = operation;
  const name = describePart(format, part);
  const hidden = hiddenBecause(step, { isPrivate: operation.private });
  if (hidden) return [`${before === undefined ? "+" : after === undefined ? "-" : " "}${name} ${hidden}`];
  const linesOf = (value: Value): string[] => {
    if (part.type === "line") return [part.line];
    if (part.type === "match") return value as string[];
    if (part.type === "block" && typeof value === "string") return value.trimEnd().split(/\r?\n/);
    return [
      part.type === "item" ? `${name}: [${JSON.stringify(part.item)}]` : `${name}: ${JSON.stringify(value)}`,
    ];
  };
  const side = (sign: string, value: Value | undefined): string[] =>
    value === undefined ? [] : linesOf(value).map((line) => sign + line);
  return [...side("-", before), ...side("+", after)];
}
