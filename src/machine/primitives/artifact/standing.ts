// The facts that the ownership table asks about an artifact.
import {
  isTree,
  keyOf,
  type ArtifactRecord,
  type Content,
  type Sharing,
  type Side,
  type Version,
} from "#model/artifact.ts";
import { recordAt } from "#model/ledger.ts";
import { describeNode, satisfies, stampOf } from "#model/node.ts";
import { pathId } from "#model/step.ts";
import { sameValue } from "#model/value.ts";
import { bootOfPlace } from "../disk/boot.ts";
import type { PlanInput } from "../input.ts";
import type { Facts } from "../ownership.ts";
import { clashesWith, compareWith, type Comparison } from "./compare.ts";
import { nodeOfArtifact } from "./seen.ts";
import { withFormer } from "./sharing.ts";
import { sortExtras } from "./survey.ts";

export interface Standing extends Comparison {
  facts: Facts;
  before: Side;
  /** Another entry has given back a path that the version has too, so it must be installed again. */
  hasHoles?: boolean;
}

const ABSENT = { type: "absent" } as const;
const UNTOUCHED = { drift: [], carried: [], strays: [] };

export function isSameContent(a: Content, b: Content): boolean {
  return a.type === b.type && a.digest !== undefined && keyOf(a) === keyOf(b);
}

export function isSameVersion(a: Version, b: Version): boolean {
  return isSameContent(a.content, b.content) && a.mode === b.mode && a.uid === b.uid && a.gid === b.gid;
}

/** `wanted` is undefined for a release. */
export function standingOfOurs(
  input: PlanInput,
  known: ArtifactRecord,
  wanted: Version | undefined,
  sharing: Sharing,
): Standing {
  const { path: place, wrote, adopted } = known;
  const { artifacts } = input.observation;
  const version = { ...wrote, adopted };
  const isWanted = wanted !== undefined && isSameVersion(wrote, wanted);
  const standing = (before: Side, comparison: Comparison, asDeclared: boolean): Standing => ({
    facts: { ours: true, exists: true, asDeclared, asWeLeft: comparison.drift.length === 0 },
    before,
    ...comparison,
  });
  // An open intent will put it there, and a plan from documents alone has no machine to look at.
  if (artifacts === undefined || input.underway.has(pathId(place)))
    return standing({ type: "version", ...version }, UNTOUCHED, isWanted);

  const tree = artifacts.tree(place);
  const listing = artifacts.listing(wrote.content);
  if (tree.stat("") === undefined) {
    const isCleared = (bootOfPlace(input.observation, place) ?? known.boot) !== known.boot;
    return standing(ABSENT, isCleared ? UNTOUCHED : { ...UNTOUCHED, drift: [["", "removed"]] }, false);
  }
  if (isTree(wrote.content) && listing === undefined)
    return standing(
      foundAt(input, place),
      { ...UNTOUCHED, drift: [["", "the list of its files is lost"]] },
      false,
    );

  const before: Side = { type: "version", ...version };
  const lenient = withFormer(sharing, known.sharing);
  const now = compareWith(tree, version, listing, lenient);
  const hasHoles =
    !sameValue(lenient, sharing) &&
    compareWith(tree, version, listing, sharing).drift.length > now.drift.length;
  if (isWanted) return { ...standing(before, now, now.drift.length === 0 && !hasHoles), hasHoles };
  if (wanted === undefined) return standing(before, now, false);
  if (!isTree(wanted.content)) {
    const isThere = compareWith(tree, wanted, undefined, sharing).drift.length === 0;
    const inTheWay = now.carried.map((path): [string, string] => [path, "added, where a file is to be"]);
    return standing(before, { ...now, drift: [...now.drift, ...inTheWay] }, isThere && now.drift.length > 0);
  }
  const next = artifacts.listing(wanted.content);
  const clashes = next ? clashesWith(tree, now.carried, sharing, next) : [];
  return { ...standing(before, { ...now, drift: [...now.drift, ...clashes] }, false), hasHoles };
}

export function standingOfOthers(
  input: PlanInput,
  place: string,
  wanted: Version,
  sharing: Sharing,
): Standing {
  const { ledger, observation, fingerprint } = input;
  const { artifacts, disk } = observation;
  const standing = (before: Side, facts: Partial<Facts>): Standing => ({
    facts: { ours: false, exists: false, asDeclared: false, asWeLeft: false, ...facts },
    before,
    ...UNTOUCHED,
  });
  const tree = artifacts?.tree(place);
  const top = tree?.stat("");
  if (!artifacts || !tree || !top) return standing(ABSENT, {});

  const listing = artifacts.listing(wanted.content);
  const isComparable = listing !== undefined || !isTree(wanted.content);
  const version = { ...wanted, adopted: true };
  if (isComparable && compareWith(tree, version, listing, sharing).drift.length === 0)
    return standing({ type: "version", ...version }, { exists: true, asDeclared: true });

  // A whole file of ours passes to the download that is declared in its place.
  const former = recordAt(ledger, "path", pathId(place));
  const digest = former?.original?.type === "absent" && top.type === "file" && tree.digest("");
  if (digest && satisfies(stampOf(disk.node(place), fingerprint), former.wrote))
    return standing(
      { type: "version", content: { type: "file", digest }, mode: top.mode },
      { ours: true, asWeLeft: true },
    );

  if (top.type !== "directory" || !isTree(wanted.content))
    return standing(foundAt(input, place), { exists: true });
  const extras = tree.list("").map((name) => `/${name}`);
  // We made this folder, or left it behind with what others had put in it.
  if (
    ledger.folders.has(place) &&
    !sharing.exclusive &&
    !(listing && clashesWith(tree, extras, sharing, listing).length > 0)
  )
    return standing(ABSENT, {});
  const { strays } = sortExtras(tree, extras, { ...sharing, written: [] });
  return standing(foundAt(input, place), { exists: strays.length > 0 });
}

function foundAt({ observation: { disk, artifacts } }: PlanInput, place: string): Side {
  return { type: "found", what: describeNode(nodeOfArtifact(disk, artifacts, place)) };
}
