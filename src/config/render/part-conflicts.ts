import { describePart, describeSyntax, matcherOf, overlap, partId } from "#formats/index.ts";
import { holdsTypedValues } from "../kinds/edits.ts";
import type { PartClaim, RemovalClaim } from "#model/claim.ts";
import { sameValue } from "#model/value.ts";
import type { Findings } from "./findings.ts";

/** Checks the edits of one file against each other. */
export function checkParts(claims: (PartClaim | RemovalClaim)[], findings: Findings): void {
  const [first] = claims;
  const other = claims.find(({ format }) => format !== first?.format);
  if (first && other) {
    const message = `${first.path} is edited both as ${describeSyntax(first.format)} and as ${describeSyntax(other.format)}`;
    const hint = "Give both the same format. Every line-based format takes lines and block.";
    return findings.conflict(first.origin, other.origin, message, hint);
  }
  const puts = claims.filter((claim) => claim.primitive === "part");
  checkValues(puts, findings);
  checkOverlaps(puts, findings);
  checkPatterns(puts, findings);
  checkRemovals(
    puts,
    claims.filter((claim) => claim.primitive === "removal"),
    findings,
  );
  checkPermissions(claims, findings);
}

function nameOf({ format, part }: PartClaim): string {
  return describePart(format, part);
}

function checkValues(puts: PartClaim[], findings: Findings): void {
  const byId = new Map<string, PartClaim>();
  for (const claim of puts) {
    const id = partId(claim.part);
    const first = byId.get(id);
    if (!first) byId.set(id, claim);
    else if (!sameValue(placeOf(first), placeOf(claim))) {
      const message = `${nameOf(claim)} in ${claim.path} is given two places`;
      findings.conflict(first.origin, claim.origin, message, "Give both the same before or after.");
    } else if (!agree(first, claim)) {
      const hint =
        claim.part.type === "block"
          ? "A module has one block in a file: join them."
          : "Make them the same, or remove one.";
      findings.conflict(
        first.origin,
        claim.origin,
        `${nameOf(claim)} in ${claim.path} is given two values`,
        hint,
      );
    }
  }
}

function placeOf({ part }: PartClaim): object | undefined {
  return "path" in part ? undefined : part.place;
}

/** A pattern owns every line that it matches, so none of those can be declared by itself as well. */
function checkPatterns(puts: PartClaim[], findings: Findings): void {
  const linesOf = ({ part }: PartClaim): string[] =>
    part.type === "line" ? [part.line] : part.type === "match" ? part.lines : [];
  for (const owner of puts) {
    const { part } = owner;
    if (part.type !== "match") continue;
    const isCovered = (line: string): boolean => matcherOf(part.pattern)(line) || part.lines.includes(line);
    const other = puts.find((claim) => partId(claim.part) !== partId(part) && linesOf(claim).some(isCovered));
    const message = `a line that is declared in ${owner.path} also falls under a pattern of replace or removeLines`;
    const hint = "Narrow the pattern, or put the line in a block, which patterns do not look into.";
    if (other) findings.conflict(owner.origin, other.origin, message, hint);
  }
}

function agree(a: PartClaim, b: PartClaim): boolean {
  if (sameValue(a.value, b.value)) return true;
  return (
    !holdsTypedValues(a.format) &&
    typeof a.value !== "object" &&
    typeof b.value !== "object" &&
    `${a.value}` === `${b.value}`
  );
}

/** The key's path and each path above it. */
function prefixesOf({ part }: PartClaim): string[][] {
  return "path" in part ? part.path.map((_, index) => part.path.slice(0, index + 1)) : [];
}

function checkOverlaps(puts: PartClaim[], findings: Findings): void {
  const byPath = new Map<string, PartClaim>();
  for (const claim of puts.toReversed())
    if ("path" in claim.part) byPath.set(JSON.stringify(claim.part.path), claim);
  for (const claim of puts)
    for (const prefix of prefixesOf(claim)) {
      const above = byPath.get(JSON.stringify(prefix));
      if (!above || !overlap(above.part, claim.part)) continue;
      const message =
        nameOf(above) === nameOf(claim)
          ? `${nameOf(claim)} in ${claim.path} is both set whole and added to`
          : `${nameOf(claim)} in ${claim.path} lies inside ${nameOf(above)}, which is owned too`;
      findings.conflict(
        above.origin,
        claim.origin,
        message,
        "Own single keys with set, and single items with add.",
      );
    }
}

function checkRemovals(puts: PartClaim[], removals: RemovalClaim[], findings: Findings): void {
  if (removals.length === 0) return;
  const bySpelling = new Map(removals.map((removal) => [JSON.stringify(removal.key), removal]));
  for (const claim of puts)
    for (const prefix of prefixesOf(claim)) {
      const removal =
        bySpelling.get(JSON.stringify(prefix)) ?? bySpelling.get(JSON.stringify(prefix.join(".")));
      const message = `${nameOf(claim)} in ${claim.path} is both given a value and removed`;
      if (removal) findings.conflict(claim.origin, removal.origin, message, "Keep one of the two.");
    }
}

function checkPermissions(claims: (PartClaim | RemovalClaim)[], findings: Findings): void {
  for (const field of ["mode", "owner", "group"] as const) {
    const [first, ...others] = claims.filter(({ permissions }) => permissions?.[field] !== undefined);
    const other = others.find(({ permissions }) => permissions?.[field] !== first?.permissions?.[field]);
    if (first && other)
      findings.conflict(
        first.origin,
        other.origin,
        `the edits of ${first.path} differ in ${field}`,
        "Make them the same.",
      );
  }
}
