import { describePart } from "#formats/index.ts";
import { unlessFailure } from "#model/diagnostic.ts";
import type { PartRecord } from "#model/ledger.ts";
import { bytesOf, type Node } from "#model/node.ts";
import type { Syntax } from "#model/part.ts";
import { openFile, partStamp } from "../disk/shared-edit.ts";
import type { PlanDraft } from "../draft.ts";
import type { DesiredPart } from "./judge.ts";
import { holdsIn } from "./neighbours.ts";

interface FormerReading {
  format: Syntax;
  isAsWeLeft: boolean;
  /** Nothing is to be written, and the record stays in that syntax. */
  stays: boolean;
}

/**
 * For a key that we own in another syntax than it has now, after an upgrade or a new declaration. Only that syntax can tell
 * whether someone has changed it, and give it back. So it is converted only when it has to be written anyway.
 */
export function formerReading(
  draft: PlanDraft,
  node: Node,
  { claim, part, value }: DesiredPart,
  known: PartRecord | undefined,
): FormerReading | undefined {
  if (known === undefined || known.format === claim.format || !("path" in part)) return undefined;
  const { format, wrote } = known;
  const old = unlessFailure(() => openFile(claim.path, format, bytesOf(node)));
  if (old === undefined) return undefined;
  const isAsWeLeft = partStamp(old.read(part), draft.input.fingerprint) === wrote;
  if (holdsIn(openFile(claim.path, claim.format, bytesOf(node)), part, value))
    return { format, isAsWeLeft, stays: true };
  // Learning more about a file is no reason to restart its readers. Naming its syntax in the edit asks for that.
  const stays = isAsWeLeft && !claim.isSyntaxNamed && holdsIn(old, part, value);
  if (stays)
    draft.warn(
      `${describePart(format, part)} in ${claim.path} is left as it was written earlier, but its reader may not see the declared value`,
      `To have it written again, ${adviceFor(claim.format)}.`,
    );
  return { format, isAsWeLeft, stays };
}

function adviceFor(syntax: Syntax): string {
  const [format, dialect] = syntax.split("/");
  if (dialect === "unknown") return "give the edit a dialect";
  return `give the edit format: ${format}${dialect ? ` and dialect: ${dialect}` : ""}`;
}
