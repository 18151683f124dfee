import { readNode } from "../path/driver/disk.ts";
import type { ProgramFailure } from "../../host/demand.ts";
import type { Files } from "../../host/files.ts";
import { programUsed } from "#config/programs/index.ts";
import { textOf } from "#model/bytes.ts";
import type { Group } from "#model/intent.ts";
import { isOfFile, type Ledger } from "#model/ledger.ts";
import { isPrivate, type Node } from "#model/node.ts";
import { altersMachine, type PartOperation, type PathOperation, type Step } from "#model/step.ts";
import { listed } from "#model/wording.ts";

const MAX_LINES = 12;
const MAX_LINE_LENGTH = 400;
const CREDENTIAL_KEY = /pass|pw|secret|token|auth|key|pin|code/i;

/** A program's output, fit to show and to store. `quote` takes out the machine's secrets, and those given. */
export function shownOutput(
  { output, checked }: ProgramFailure,
  group: Group,
  quote: (text: string, secrets: string[]) => string,
): string {
  if (output.trim() === "") return "";
  if (readsSecrets(group) && checked?.hasSecret !== false) {
    const files = checked?.files.length ? `; it checked ${quote(listed(checked.files), [])}` : "";
    return `(its output is not shown, since it may hold a secret${files})`;
  }
  const lines = quote(
    output,
    group.steps.flatMap((step) => privateText(step, group)),
  ).split(/\r?\n/);
  return lines
    .filter((line) => line.trim() !== "")
    .slice(-MAX_LINES)
    .map((line) => line.slice(0, MAX_LINE_LENGTH))
    .join("\n");
}

function readsSecrets({ steps, actions }: Group): boolean {
  return (
    steps.some((step) => step.sensitive && altersMachine(step)) ||
    actions.some(({ consumer }) => consumer.sensitive)
  );
}

/** What the group writes into files that not everyone may read, by line and by the value after a key. */
function privateText({ operation, verdict }: Step, group: Group): string[] {
  if (operation?.type !== "part" && operation?.type !== "path") return [];
  // What is given back is someone else's, as is what we replace.
  const isShown = verdict !== "giveBack" && isHarmless(operation, group);
  const sides = isShown ? (["before"] as const) : (["before", "after"] as const);
  if (operation.type === "path")
    return sides
      .map((side) => operation[side])
      .filter(isPrivate)
      .flatMap(piecesOf);
  return operation.private
    ? sides.map((side) => operation[side]).filter((value) => typeof value === "string")
    : [];
}

/** A module may declare a password in plain text. A number such as a port is none, and some programs' files have none. */
function isHarmless(operation: PartOperation | PathOperation, { actions }: Group): boolean {
  if (operation.type === "part" && operation.part.type === "key") {
    const { part, after } = operation;
    if (typeof after === "string" && /^\d{1,5}$/.test(after) && !CREDENTIAL_KEY.test(part.path.join(".")))
      return true;
  }
  return actions.some(
    ({ program, consumer }) =>
      program?.files?.includes(operation.path) && programUsed(program, consumer)?.noSecrets,
  );
}

/** What is in the files that we put secrets into. After a rotation that failed, no kept document holds these. */
export function writtenSecrets(files: Files, { claims }: Ledger): string[] {
  const records = [...claims.values()].map(({ record }) => record);
  const paths = new Set(
    records.flatMap((record) => ("sensitive" in record && isOfFile(record) ? record.path : [])),
  );
  return [...paths].flatMap((path) => piecesOf(readNode(files, path)));
}

function piecesOf(node: Node): string[] {
  const lines = node.type === "file" ? textOf(node.bytes).split("\n") : [];
  return lines.flatMap((line) => [line, line.replace(/^[^=:]*[=:]\s*["']?|["';,]*\s*$/g, "")]);
}
