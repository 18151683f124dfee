import type { ClaimId } from "#model/address.ts";
import {
  isCommit,
  keyOf,
  type ArtifactClaim,
  type Checkout,
  type FetchFailure,
  type Listing,
  type Resolution,
} from "#model/artifact.ts";
import { claimsOn } from "#model/claim.ts";
import { Failure, unlessFailure } from "#model/diagnostic.ts";
import { recordAt } from "#model/ledger.ts";
import { pathId } from "#model/step.ts";
import type { Host } from "../../../host/host.ts";
import { contentPath, isCached, readListing, readResolution, shelfPath } from "../../../store/content.ts";
import type { PlanInput } from "../../input.ts";
import { refIdOf, SMALL_BYTES, type ArtifactsSeen } from "../seen.ts";
import { viewOf } from "./digests.ts";

/** What one command has learnt from the network, so that it asks nothing twice. */
export class Fetches {
  /** By the id of a repository and a ref. Undefined for a ref that only a fetch can resolve. */
  readonly refs = new Map<string, Resolution | Failure | undefined>();
  readonly failures = new Map<ClaimId, FetchFailure>();

  async lookUp(
    host: Host,
    claim: ArtifactClaim,
    source: Checkout,
  ): Promise<Resolution | Failure | undefined> {
    const id = refIdOf(source);
    if (!this.refs.has(id)) {
      const { Repository } = await import("./git.ts");
      const failed = (error: unknown): Failure | Promise<never> =>
        error instanceof Failure ? error : Promise.reject(error);
      this.refs.set(id, await new Repository(host, claim, source).lookUp().catch(failed));
    }
    return this.refs.get(id);
  }

  /** What a round has installed or started may let the next one succeed. */
  forgetFailures(): void {
    this.failures.clear();
    for (const [id, found] of this.refs) if (found instanceof Failure) this.refs.delete(id);
  }
}

type Desired = Pick<PlanInput, "revision" | "ledger" | "decisions"> & { fetches?: Fetches };

export async function observeArtifacts(host: Host, desired: Desired): Promise<ArtifactsSeen> {
  const { files } = host;
  const { revision, fetches = new Fetches() } = desired;
  const commits = new Map<string, Resolution | Failure>();
  for (const claim of claimsOn(revision, "artifact")) {
    const { source } = claim;
    const found =
      source.type === "checkout" &&
      !isCommit(source.ref) &&
      (await commitOf(host, desired, fetches, claim, source));
    if (found) commits.set(claim.path, found);
  }
  const listings = new Map<string | undefined, Listing | undefined>();
  return {
    tree: (place) => viewOf(host, place),
    listing(content) {
      const key = keyOf(content);
      if (!listings.has(key)) listings.set(key, readListing(files, content));
      return listings.get(key);
    },
    isCached: (content) => isCached(files, content),
    bytes(content) {
      const path = contentPath(content) ?? "/";
      const stat = files.stat(path);
      return stat?.type === "file" && stat.size <= SMALL_BYTES ? files.read(path, SMALL_BYTES) : undefined;
    },
    original: (name) => files.stat(shelfPath("originals", name)),
    commits,
    failures: fetches.failures,
  };
}

/** A ref stays at its commit. Only a person's `plan` or `apply` asks where a branch is now. */
async function commitOf(
  host: Host,
  { ledger, decisions: { follow = [], commits } }: Desired,
  fetches: Fetches,
  claim: ArtifactClaim,
  source: Checkout,
): Promise<Resolution | Failure | undefined> {
  const id = refIdOf(source);
  const place = unlessFailure(() => host.files.place(claim.path)) ?? claim.path;
  const pinned = commits?.[place];
  if (pinned?.id === id) return { commit: pinned.commit, isBranch: pinned.isBranch };
  const { ref, wrote } = recordAt(ledger, "artifact", pathId(place)) ?? {};
  const commit = wrote?.content.digest;
  const installed = ref?.id === id && commit ? { commit, isBranch: ref.isBranch } : undefined;
  const known = installed ?? readResolution(host.files, id);
  const isFollowed = follow === "all" || follow.includes(claim.origin.module);
  if (!isFollowed || known?.isBranch === false) return known;
  const found = await fetches.lookUp(host, claim, source);
  // Before the first checkout, git or the server may be yet to come. The fetch then tells what is wrong.
  return found instanceof Failure && !installed ? undefined : found;
}
