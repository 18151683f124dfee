import type { Claim, Origin, Permissions } from "#model/claim.ts";
import { isWorldReadable } from "#model/node.ts";
import type { Entry } from "../documents/document.ts";
import { hasMarkup } from "../documents/liquid.ts";
import { markedFields } from "../documents/read-lists.ts";
import { flagOf } from "../kinds/fields.ts";
import { KINDS } from "../kinds/index.ts";
import type { Findings } from "./findings.ts";
import type { DeclaredConsumer } from "./lower-module.ts";
import type { Resolved } from "./resolve-entry.ts";
import type { Scope } from "./scope.ts";
import { editInstead, isWellKnownShared } from "./shared-files.ts";

export function warnOfSharedFiles(claims: Claim[], findings: Findings): void {
  for (const claim of claims) {
    if (claim.primitive !== "path" || claim.desired.type !== "file" || !isWellKnownShared(claim.path))
      continue;
    const { origin, path, desired } = claim;
    const canShow = !origin.sensitive && (desired.mode === undefined || isWorldReadable(desired.mode));
    const hint = editInstead(path, canShow ? desired.bytes : undefined);
    findings.warn(origin, [], `owns the whole of ${path}, which other software also writes`, hint);
  }
}

const EXISTENCE_TEST = /^(?:\S*sh -c )?(?:\S*\/)?(?:test|\[) -[edfsx] [^\s;&|]+(?: \])?$/;

/** Such a check still passes for what was made from the old files, so the command's `reads` do nothing. */
export function warnOfExistenceChecks(consumers: readonly DeclaredConsumer[], findings: Findings): void {
  for (const { consumer, origin } of consumers)
    if (consumer.reads.length > 0 && EXISTENCE_TEST.test(consumer.task?.check?.join(" ") ?? ""))
      findings.warn(
        origin,
        ["check"],
        "only asks whether a path exists, so a change to what the command reads will not run it again",
        "Leave check out to run it on every change, or compare the output with its source.",
      );
}

const REFERENCE = /(?<!\$)\{\{-?\s*(secrets|configs|machine)\.([\w-]+)/;

/** Warns of braces that were probably meant as a template. `template: false` silences it. */
export function warnOfPlainBraces(entry: Entry, origin: Origin, scope: Scope, findings: Findings): void {
  const kind = KINDS[entry.kind]!;
  const { template } = entry.written;
  if (flagOf(template) && hasMarkup(entry.identity))
    findings.warn(origin, [kind.identity], "is never a template, so its braces are taken as they are");
  if (template !== undefined) return;
  const meant = markedFields(entry.written, kind).find(({ text }) => {
    const [, root, name = ""] = REFERENCE.exec(text) ?? [];
    return (
      root !== undefined && Object.hasOwn(scope.values[root as "secrets" | "configs" | "machine"] ?? {}, name)
    );
  });
  if (meant)
    findings.warn(
      origin,
      meant.field,
      "looks like a template, but is taken as plain text",
      "Add template: true to the entry, or template: false if the braces are meant.",
    );
}

export function warnOfExposure(
  entry: Entry,
  { origin, value, readings }: Resolved,
  scope: Scope,
  findings: Findings,
): void {
  if (!origin.sensitive || (entry.kind !== "files" && entry.kind !== "edits")) return;
  const { path, mode = 0 } = value as Permissions & { path: string };
  // Certificates are stored with the secrets, but are public.
  const readsSecret = readings.some(
    ({ pointer }) => scope.isSecret(pointer) && !String(pointer.at(-1)).endsWith(".crt"),
  );
  if (isWorldReadable(mode) && (entry.sensitive || readsSecret))
    findings.warn(
      origin,
      ["mode"],
      `lets every user read ${path}, which holds a secret`,
      'Leave mode out, which gives "0600", or write "0640" and the group that needs it.',
    );
}
