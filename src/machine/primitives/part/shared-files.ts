import type { PartClaim, RemovalClaim } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Disk } from "#model/disk.ts";
import { groupBy } from "#model/group-by.ts";
import { recordsOn, type Ledger } from "#model/ledger.ts";
import { bytesOf, describeNode, type Node } from "#model/node.ts";
import type { Part } from "#model/part.ts";
import { pathId, type Step } from "#model/step.ts";
import { explained, openFile, partClaimId } from "../disk/shared-edit.ts";
import type { PlanDraft } from "../draft.ts";
import { generatorBehindLink } from "../path/generators.ts";
import type { Unedited } from "../path/judge.ts";
import { nodeAt } from "../path/layout.ts";
import { judgeParts, type DesiredPart, type SharedPlace } from "./judge.ts";
import { lapsedKeys, linesOfKey, ownersOf, type LapsedKey } from "./keys/revoked-keys.ts";
import { leaveToWholeFile } from "./release.ts";

type EditClaim = PartClaim | RemovalClaim;

/**
 * Judges every edit, file by file. `released` holds the steps that give whole files back. Returns the edited files that
 * are now owned whole, and the authorized keys that are no longer declared.
 */
export function judgeSharedFiles(
  draft: PlanDraft,
  layout: Disk,
  released: ReadonlyMap<string, Step[]>,
): { unedited: Map<string, Unedited>; keys: LapsedKey[] } {
  const claims = [...draft.claimsOn("part"), ...draft.claimsOn("removal")];
  const desiredParts = new Map<string, DesiredPart[]>();
  for (const [path, edits] of groupBy(claims, (claim) => claim.path)) {
    draft.attempt(modulesOf(edits), () => {
      const shared = sharedPlace(draft, placeOfEdit(draft, layout, path), released);
      const claimed = edits.flatMap((claim) => claimPart(draft, shared, claim));
      desiredParts.set(shared.place, [...(desiredParts.get(shared.place) ?? []), ...claimed]);
    });
  }
  const lapsedParts = draft.lapsed("part");
  const lapsed = groupBy(lapsedParts, ({ record }) => record.path);
  const keys = lapsedKeys(draft, lapsedParts, desiredParts);
  const keyPlaces = keys.flatMap(({ key, places, former }) => [
    ...places.filter((place) => linesOfKey(draft.input.observation.disk, place, key).length > 0),
    ...former.map(({ place }) => place),
  ]);
  const edited = keyPlaces.filter(
    (place) => draft.claimantsOf(pathId(place)).length === 0 && !released.has(place),
  );
  const unedited = new Map<string, Unedited>();
  for (const place of new Set([...desiredParts.keys(), ...lapsed.keys(), ...edited])) {
    const desired = desiredParts.get(place) ?? [];
    const gone = lapsed.get(place) ?? [];
    const keysHere = keys.filter(({ places }) => places.includes(place));
    const leaving = ownersOf([...gone, ...keysHere.flatMap(({ parts }) => parts)]);
    const modules = [...modulesOf(desired.map(({ claim }) => claim)), ...leaving];
    const wholeOwners = draft.claimantsOf(pathId(place));
    draft.attempt([...modules, ...wholeOwners], () => {
      if (wholeOwners.length > 0) unedited.set(place, leaveToWholeFile(draft, place, gone));
      else judgeParts(draft, sharedPlace(draft, place, released), desired, gone, keysHere);
    });
  }
  return { unedited, keys };
}

function modulesOf(claims: readonly EditClaim[]): string[] {
  return [...new Set(claims.map(({ origin }) => origin.module))];
}

function placeOfEdit(draft: PlanDraft, layout: Disk, path: string): string {
  const generator = generatorBehindLink(layout, path);
  const place = layout.follow(path);
  if (generator !== undefined) {
    const advice = `an edit would be lost, so configure ${generator} instead`;
    throw new Failure("Generated", `${path} is a link to ${place}, which ${generator} generates: ${advice}`);
  }
  const [owner] = draft.claimantsOf(pathId(place));
  if (owner !== undefined) throw ownedWhole(path, owner);
  return place;
}

function sharedPlace(draft: PlanDraft, place: string, released: ReadonlyMap<string, Step[]>): SharedPlace {
  const { ledger, observation } = draft.input;
  const [owner] = ledger.claims.get(pathId(place))?.owners ?? [];
  if (owner !== undefined && !released.has(place)) throw ownedWhole(place, owner);
  const givenBack = (released.get(place) ?? []).filter(({ operation }) => operation !== undefined);
  const operation = givenBack[0]?.operation;
  const node: Node = operation?.type === "path" ? operation.after : nodeAt(observation.disk, place);
  return { place, node, givenBack };
}

function ownedWhole(path: string, owner: string): Failure {
  return new Failure("Conflict", `${path} cannot be edited while module ${owner} owns the whole of it`);
}

function claimPart(draft: PlanDraft, { place, node }: SharedPlace, claim: EditClaim): DesiredPart[] {
  if (node.type !== "file" && node.type !== "absent") {
    throw new Failure("Unmanageable", `${claim.path} cannot be edited: it is ${describeNode(node)}`);
  }
  const file = openFile(claim.path, claim.format, bytesOf(node));
  const part: Part =
    claim.primitive === "part"
      ? claim.part
      : (removedBefore(draft.input.ledger, place, claim) ?? {
          type: "key",
          path: explained(claim.path, "EditRefused", () => file.pathOf(claim.key)),
        });
  const id = partClaimId(place, part);
  const isAbsent =
    claim.primitive === "removal" ||
    claim.authorizedKey?.rival ||
    (part.type === "match" && part.lines.length === 0);
  const value = isAbsent ? undefined : claim.value;
  return draft.claim(id, claim.origin.module) ? [{ id, claim, part, value }] : [];
}

/** Once a dotted key is removed, the file no longer shows how its name splits into a path, so the ledger is asked. */
function removedBefore(ledger: Ledger, place: string, { key }: RemovalClaim): Part | undefined {
  if (typeof key !== "string" || !key.includes(".")) return undefined;
  return recordsOn(ledger, "part").find(
    ({ path, part }) => path === place && part.type === "key" && part.path.join(".") === key,
  )?.part;
}
