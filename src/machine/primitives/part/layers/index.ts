// A value can be in its file and have no effect, because its reader takes another from a later line or another file.
import { decidesFirst, describePart, hbaRules, inferFormat } from "#formats/index.ts";
import { NO_BYTES, textOf } from "#model/bytes.ts";
import type { PartClaim, PathClaim } from "#model/claim.ts";
import { Failure, unlessFailure } from "#model/diagnostic.ts";
import { bytesAt, followed } from "#model/disk.ts";
import { groupBy } from "#model/group-by.ts";
import { once } from "#model/once.ts";
import { nameOf } from "#model/paths.ts";
import { pathId } from "#model/step.ts";
import { partClaimId } from "../../disk/shared-edit.ts";
import type { PlanDraft } from "../../draft.ts";
import { unitNamedBy } from "../../service/units/files.ts";
import { LayeredFile } from "./layered-file.ts";
import { LAYERINGS, type Layering } from "./layerings.ts";
import type { Met, Reading } from "./walk.ts";

export function blockOverridden(draft: PlanDraft): void {
  for (const [path, claims] of groupBy(draft.claimsOn("part"), (claim) => claim.path)) {
    // Lines that are edited as text mean the same to the file's reader.
    const syntax = claims.find(({ format }) => format !== "text")?.format ?? inferFormat(path);
    const layering = syntax && LAYERINGS[syntax];
    const open = once(() => layering && LayeredFile.open(draft.declaredDisk(), path, syntax, layering));
    for (const [module, own] of groupBy(claims, ({ origin }) => origin.module))
      draft.attempt([module], () => {
        if (syntax === "text/pg-hba") return refuseLateRules(draft, path, own);
        const file = open();
        if (layering && file) refuseOverriddenParts(draft, path, layering, file, own);
      });
  }
  const declared = once(
    () =>
      new Set(
        [...draft.claimsOn("path"), ...draft.claimsOn("part")].map(({ path }) =>
          followed(draft.declaredDisk(), path),
        ),
      ),
  );
  for (const claim of draft.claimsOn("path")) blockOverriddenFile(draft, claim, declared);
}

/** Each overridden claim is noted, so that its readers are brought up to date when the override goes. */
function refuseOverriddenParts(
  draft: PlanDraft,
  path: string,
  layering: Layering,
  file: LayeredFile,
  claims: readonly PartClaim[],
): void {
  const unread = whyUnread(path, layering, file.missedBy);
  if (unread) {
    for (const { part } of claims) draft.shadowed.set(partClaimId(file.place, part), unread.by);
    throw new Failure("Shadowed", unread.message);
  }
  const overridden = file.overridden(claims);
  for (const { claim, winner } of overridden)
    draft.shadowed.set(partClaimId(file.place, claim.part), winner.place);
  if (overridden[0] === undefined) return;
  const {
    claim: { format, part, origin },
    setting,
    winner,
  } = overridden[0];
  // A secret may stand anywhere in a line, also where its key would.
  const name = "path" in part || origin.sensitive ? describePart(format, part) : setting.path.join(".");
  const advice =
    winner.place === file.place
      ? "take that line out, or use set or replace"
      : "edit it in that file instead";
  throw new Failure("Shadowed", `${name} in ${path} ${shadowedBy(winner, layering)}; ${advice}`);
}

/** A whole file may hold defaults, so an override is on purpose where a module declares it, or where it is a unit's. */
function blockOverriddenFile(
  draft: PlanDraft,
  { path, desired, origin }: PathClaim,
  declared: () => ReadonlySet<string>,
): void {
  const record = draft.input.ledger.modules.get(origin.module);
  const isUnchecked = record?.applied === draft.input.inputs.get(origin.module) && !record?.checksWholeFiles;
  const syntax = desired.type === "file" && !isUnchecked ? inferFormat(path) : undefined;
  const layering = syntax && LAYERINGS[syntax];
  if (!layering || !(layering.stacks || layering.includes) || unitNamedBy(path) !== undefined) return;
  const overridden = unlessFailure(() =>
    LayeredFile.open(draft.declaredDisk(), path, syntax, layering)
      ?.overridden([{}])
      .find(({ winner }) => !declared().has(winner.place)),
  );
  if (overridden === undefined) return;
  const { setting, winner } = overridden;
  draft.shadowed.set(pathId(setting.place), winner.place);
  const name = origin.sensitive ? "a setting" : setting.path.join(".");
  const advice = "take it out of one of the two, or declare that value too";
  draft.block(origin.module, "Shadowed", `${name} in ${path} ${shadowedBy(winner, layering)}; ${advice}`);
}

function shadowedBy(winner: Met, { firstWins }: Layering): string {
  return `is shadowed by ${winner.file}:${winner.line()}, which is read ${firstWins ? "first" : "later"}`;
}

function whyUnread(
  path: string,
  { unread }: Layering,
  readings: Reading[],
): { by: string; message: string } | undefined {
  const files = readings.flatMap((reading) => [...reading.files.values()]);
  const twin = files.find((file) => nameOf(file) === nameOf(path));
  if (unread === "hidden" && twin !== undefined && /^\/(run|usr|lib)\//.test(path))
    return {
      by: twin,
      message: `${path} is shadowed by ${twin}, which is read in its place; edit that file instead`,
    };
  if (unread === "not included" && files[0] !== undefined)
    return {
      by: files[0],
      message: `${path} is not read, since ${files[0]} does not include it; add an include there`,
    };
  return undefined;
}

function refuseLateRules(draft: PlanDraft, path: string, claims: readonly PartClaim[]): void {
  const disk = draft.declaredDisk();
  const rules = hbaRules(textOf(bytesAt(disk, path) ?? NO_BYTES).replace(/^\ufeff/, ""));
  for (const { part, value } of claims) {
    if ("path" in part) continue;
    const text =
      part.type === "line" ? part.line : part.type === "match" ? part.lines.join("\n") : (value as string);
    for (const declared of hbaRules(text)) {
      const index = rules.findIndex((rule) => rule.text === declared.text);
      const isPlaced = part.place !== undefined || part.type === "match";
      const winner = rules
        .slice(0, Math.max(index, 0))
        .find((rule) => decidesFirst(rule, declared, { isPlaced }));
      if (winner === undefined) continue;
      draft.shadowed.set(partClaimId(followed(disk, path), part), path);
      throw new Failure(
        "Shadowed",
        `a rule in ${path} is shadowed by ${path}:${winner.line}, which decides first; place it above that line with before`,
      );
    }
  }
}
