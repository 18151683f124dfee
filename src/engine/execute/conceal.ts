import { textOf } from "../../model/bytes.ts";
import type { Group } from "../../model/intent.ts";
import { isPrivate } from "../../model/node.ts";
import { withoutSecrets } from "../../model/redaction.ts";
import { altersMachine, type Step } from "../../model/step.ts";

const MAX_LINES = 12;
const MAX_LINE_LENGTH = 400;

/** A program's output, fit to show and to store. `secrets` are the values that the machine keeps. */
export function shownOutput(output: string, group: Group, secrets: () => string[]): string {
  if (output.trim() === "") return "";
  if (readsSecrets(group)) return "(its output is not shown, since it may hold a secret)";
  const lines = withoutSecrets(output, [...secrets(), ...group.steps.flatMap(privateText)]).split(/\r?\n/);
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
function privateText({ operation }: Step): string[] {
  if (operation?.type === "part" && operation.private) {
    return [operation.before, operation.after].flatMap((value) => (typeof value === "string" ? value : []));
  }
  const nodes = operation?.type === "path" ? [operation.before, operation.after].filter(isPrivate) : [];
  const lines = nodes.flatMap((node) => (node.type === "file" ? textOf(node.bytes).split("\n") : []));
  return lines.flatMap((line) => [line, line.replace(/^[^=:]*[=:]\s*["']?|["';,]*\s*$/g, "")]);
}
