import { addressOf, type Resource } from "#model/address.ts";
import {
  isCommit,
  isTree,
  withoutCredentials,
  type ArtifactClaim,
  type ArtifactOperation,
  type ArtifactRecord,
  type Content,
  type Version,
} from "#model/artifact.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Disk, Times } from "#model/disk.ts";
import { recordAt } from "#model/ledger.ts";
import type { Node } from "#model/node.ts";
import { nameOf } from "#model/paths.ts";
import { pathId, type Step } from "#model/step.ts";
import { listed } from "#model/wording.ts";
import { bootOfPlace } from "../disk/boot.ts";
import type { PlanDraft } from "../draft.ts";
import type { PlanInput } from "../input.ts";
import { accessOf, FOLDER_MODE } from "../path/access.ts";
import { changedAt } from "../path/layout.ts";
import { ACCESS_DRIFT, keptOfFound, leavingOfFound } from "./compare.ts";
import { requireMovable } from "./mounts.ts";
import { nameOfPlace, slotOf } from "./places.ts";
import { localWorkIn } from "./repository.ts";
import { nodeOfArtifact, refIdOf, standInFor } from "./seen.ts";
import { requireRoom, sharingOf } from "./sharing.ts";
import { isSameContent, standingOfOthers, standingOfOurs, type Standing } from "./standing.ts";
import { hasOwner } from "./survey.ts";

/** An artifact has the id of a whole file at its path, so that one can take over from the other. */
export function judgeArtifacts(draft: PlanDraft, layout: Disk): void {
  const claims = draft.claimsOn("artifact");
  const placed = claims.flatMap((claim) => {
    const place = draft.attempt([claim.origin.module], () => layout.place(claim.path));
    return place !== undefined && draft.claim(pathId(place), claim.origin.module) ? { claim, place } : [];
  });
  for (const { claim, place } of placed)
    draft.attempt([claim.origin.module], () => {
      const rival = [...claims, ...draft.claimsOn("path")].find(
        ({ path }) => path !== claim.path && nameOf(path) === nameOf(place) && layout.place(path) === place,
      );
      if (rival)
        throw new Failure("Conflict", `${claim.path} and ${rival.path} are both ${place} on this machine`);
      judgeArtifact(draft, claim, place);
    });
}

export function resourceOf(path: string, content: Content): Resource {
  return addressOf(isTree(content) ? "directory" : "file", path);
}

function judgeArtifact(draft: PlanDraft, claim: ArtifactClaim, place: string): void {
  const { input } = draft;
  const { ledger, observation, fingerprint } = input;
  const { artifacts, disk } = observation;
  const { source, origin } = claim;
  const id = pathId(place);
  const known = recordAt(ledger, "artifact", id);
  const { content, ref } = contentOf(input, claim);
  const sharing = sharingOf(draft, claim, place);
  const listing = artifacts?.listing(content);
  if (listing) requireRoom(draft, claim, listing);
  const there = nodeOfArtifact(disk, artifacts, place);
  if (there.type === "other") throw new Failure("Unmanageable", `${claim.path} is ${there.what}`);

  const version = {
    content,
    ...accessOf(draft, claim, claim.permissions, undeclaredMode(content, known, there)),
  };
  const standing = known
    ? standingOfOurs(input, known, version, sharing)
    : standingOfOthers(input, place, version, sharing);
  const { facts, before, drift, strays } = standing;
  const isSame = known !== undefined && isSameContent(known.wrote.content, content);
  const isAccessOnly = differsOnlyInAccess(standing, version);
  const isReplaced = !facts.asDeclared && !isAccessOnly;
  const isOriginal = known ? known.adopted && !isSame && before.type !== "absent" : before.type === "found";
  const shelves = isReplaced && isOriginal ? `${ledger.sequence + 1}-${nameOfPlace(place)}` : undefined;
  const wasOursAlone = recordAt(ledger, "path", id)?.original?.type === "absent";
  const record: ArtifactRecord = {
    primitive: "artifact",
    path: place,
    wrote: version,
    sharing,
    installed: known && !isReplaced ? known.installed : ledger.sequence + 1,
    adopted: (known ? known.adopted && isSame : facts.asDeclared && !wasOursAlone) || undefined,
    original: shelves ?? known?.original,
    previous: known && !isSame ? known.wrote.content : known?.previous,
    ref,
    boot: bootOfPlace(observation, place),
    ...(origin.sensitive && { sensitive: true }),
  };
  const isUnfetched = isReplaced && artifacts?.isCached(content) === false;
  const found = before.type === "found" ? artifacts?.tree(place) : undefined;
  const operation: ArtifactOperation = {
    type: "artifact",
    path: place,
    before,
    after: { type: "version", ...version },
    sharing,
    slot: slotOf(draft, place),
    from: withoutCredentials(source.type === "download" ? source.url : source.repository),
    ref: source.type === "checkout" ? source.ref : undefined,
    isOtherRef: (ref && known && known.ref?.id !== ref.id) || undefined,
    node: isAccessOnly ? there : nodeOf(input, version),
    seen: facts.asDeclared ? "" : fingerprint.value(there),
    drift: drift.length > 0 ? drift : undefined,
    shelves,
    leaving: found && leavingOfFound(found, sharing, listing),
    localWork: found && localWorkIn(found, content.digest),
    hasHoles: standing.hasHoles || undefined,
    isAccessOnly: isAccessOnly || undefined,
    isUnfetched: isUnfetched || undefined,
    failure: isUnfetched ? artifacts.failures.get(id) : undefined,
  };
  if (isReplaced) requireMovable(input, operation);
  const step = draft.propose(origin, {
    id,
    resource: resourceOf(claim.path, content),
    facts,
    record,
    operation: facts.asDeclared ? undefined : operation,
    driftedAt: () => lastChangeAmong(disk, place, drift),
  });
  if (isReplaced)
    warnOfFormerOwner(draft, claim, operation, found ? keptOfFound(found, sharing) : standing.carried);
  if (step) saveFormerOriginal(draft, step, place);
  // What a program leaves in the folder before an undo is then no obstacle to the next try.
  if (!known && before.type === "absent" && isTree(content)) draft.addFolder(origin.module, place);
  // Once another entry has given a path back, the version's own copy is due.
  const isLapsed = (path: string): boolean =>
    ledger.claims.has(pathId(place + path)) && draft.claimantsOf(pathId(place + path)).length === 0;
  if (sharing.claimed.some((path) => listing?.has(path) && isLapsed(path))) draft.partial = true;
  if (strays.length > 0)
    draft.warn(
      `someone has added ${listed(strays.map((path) => path.slice(1)))} to ${claim.path}`,
      "What is added stays, also in a new version. List it under keep, or make it drift with exclusive: true.",
    );
}

/** What stays is moved as it is, so a program that runs as the new owner may be unable to write it. */
function warnOfFormerOwner(
  draft: PlanDraft,
  claim: ArtifactClaim,
  { path, before, after, sharing }: ArtifactOperation,
  carried: readonly string[],
): void {
  const tree = draft.input.observation.artifacts?.tree(path);
  const top = tree?.stat("");
  if (!tree || !top || after.type !== "version") return;
  const former: Partial<Version> = before.type === "version" ? before : {};
  // An owner that is no longer declared is root again.
  const next = { uid: after.uid ?? (former.uid && 0), gid: after.gid ?? (former.gid && 0) };
  if (hasOwner(top, next)) return;
  const names = carried.filter((name) => {
    const stat = tree.stat(name);
    return stat && !hasOwner(stat, next) && ![...sharing.claimed, ...sharing.accessClaimed].includes(name);
  });
  if (names.length > 0)
    draft.warn(
      `${claim.path} gets a new owner or group, but what stays in it does not: ${listed(names.map((name) => name.slice(1)))}`,
      "If the new owner must write there, use chown -R, by hand or in a command of the module.",
    );
}

function contentOf(
  { observation: { artifacts } }: PlanInput,
  { source, path }: ArtifactClaim,
): Pick<ArtifactRecord, "ref"> & { content: Content } {
  if (source.type === "download") {
    const { sha256: digest, extract } = source;
    return {
      content: extract ? { type: "archive", digest, strip: extract.strip } : { type: "file", digest },
    };
  }
  const id = refIdOf(source);
  if (isCommit(source.ref)) return { content: { type: "checkout", digest: source.ref } };
  // From documents alone, all that is known of a ref is its name.
  const found = artifacts ? artifacts.commits.get(path) : { commit: id, isBranch: false };
  if (found instanceof Failure) throw found;
  return {
    content: { type: "checkout", digest: found?.commit },
    ref: found && { id, isBranch: found.isBranch },
  };
}

/** What was there first passes its mode on, as it does to a file. */
function undeclaredMode(content: Content, known: ArtifactRecord | undefined, there: Node): number {
  const usual = isTree(content) ? FOLDER_MODE : 0o644;
  if (known === undefined)
    return "mode" in there && (there.type === "directory") === isTree(content) ? there.mode : usual;
  const wasFound = known.adopted ?? known.original !== undefined;
  return wasFound && isTree(known.wrote.content) === isTree(content) ? known.wrote.mode : usual;
}

/** A tree's new owner is that of every file in it, so the tree is installed again. */
function differsOnlyInAccess({ before, drift, hasHoles }: Standing, { content, uid, gid }: Version): boolean {
  if (before.type !== "version" || !isSameContent(before.content, content) || hasHoles) return false;
  const hasSameOwner = before.uid === uid && before.gid === gid;
  return (
    (hasSameOwner || !isTree(content)) && drift.every(([path, how]) => path === "" && how === ACCESS_DRIFT)
  );
}

function nodeOf({ observation }: PlanInput, { content, mode }: Version): Node {
  if (isTree(content)) return { type: "directory", mode };
  return { type: "file", bytes: observation.artifacts?.bytes(content) ?? standInFor(content.digest), mode };
}

function lastChangeAmong(disk: Disk, place: string, drift: Standing["drift"]): Times | undefined {
  const times = drift.flatMap(([path]) => changedAt(disk, place + path) ?? []);
  const last = (field: keyof Times): number => times.reduce((most, each) => Math.max(most, each[field]), 0);
  return times.length > 0 ? { modifiedMs: last("modifiedMs"), changedMs: last("changedMs") } : undefined;
}

/** The record of a whole file is about to go, and its original would go with it. */
function saveFormerOriginal(draft: PlanDraft, step: Step, place: string): void {
  const { original } = recordAt(draft.input.ledger, "path", step.id) ?? {};
  const bytes =
    original?.type === "file" ? draft.input.observation.original(original.fingerprint) : undefined;
  if (bytes !== undefined) step.backup = { shelf: "abandoned", path: place, bytes };
}
