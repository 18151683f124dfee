// Brings content into the cache, and checks it. Nothing outside the state folder is touched.
import { createHash } from "node:crypto";
import fs from "node:fs";
import {
  inUnits,
  withoutCredentials,
  type ArtifactClaim,
  type Checkout,
  type Content,
  type Download,
} from "#model/artifact.ts";
import { must } from "#model/bug.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Listener } from "#model/listener.ts";
import { parentOf } from "#model/paths.ts";
import { DownloadError } from "#os/download.ts";
import { noteSpent } from "#os/spent-buffers.ts";
import type { Host } from "../../../host/host.ts";
import {
  contentPath,
  isCached,
  listingPath,
  refPath,
  shelfPath,
  writeContentJson,
} from "../../../store/content.ts";
import { makePrivateFolder, removeTree, syncFolders } from "../../../store/private-files.ts";
import { Impeded } from "../../driver/run.ts";
import { refIdOf } from "../seen.ts";
import { listingOfFolder, outsidePath, requireSpace } from "./disk.ts";
import { Repository } from "./git.ts";
import type { Fetches } from "./observe.ts";
import { unpack } from "./unpack.ts";

const { O_WRONLY, O_CREAT, O_EXCL } = fs.constants;

/** With no length to go by, the free space is looked at this often. */
const SPACE_STEP_BYTES = 8 * 1024 * 1024;

export interface Fetching {
  host: Host;
  listener: Listener;
  fetches: Fetches;
}

export async function fetchContent(
  fetching: Fetching,
  claim: ArtifactClaim,
  content: Content,
): Promise<void> {
  const { host, listener } = fetching;
  const { files } = host;
  const { source, path } = claim;
  if (isCached(files, content)) return;
  if (source.type === "checkout") return fetchCheckout(fetching, claim, source, content.digest);
  const cached = must(contentPath(content), "a download's digest");
  if (files.stat(cached) === undefined) await download(fetching, claim, source, cached);
  if (source.extract === undefined) return;
  listener.progress(`Checking the archive for ${path}`);
  const onProgress = (bytes: number): void => listener.measure?.(inUnits(bytes));
  const listing = await unpack(outsidePath(files, cached), {
    ...source.extract,
    maxBytes: source.maxBytes,
    onProgress,
  }).catch((error: unknown) => {
    if (!(error instanceof Failure)) throw error;
    const Sort = error.reason === "ToolMissing" ? Impeded : Failure;
    throw new Sort(error.reason, `cannot unpack the archive for ${path}: ${error.message}`);
  });
  await writeContentJson(files, must(listingPath(content), "an archive's listing"), [...listing]);
}

async function download(
  { host, listener }: Fetching,
  claim: ArtifactClaim,
  source: Download,
  cached: string,
): Promise<void> {
  const { files, network } = host;
  const { path, origin } = claim;
  const partial = shelfPath("tmp", source.sha256);
  for (const folder of [partial, cached].map(parentOf)) makePrivateFolder(files, folder);
  removeTree(files, partial);
  listener.progress(`Downloading ${path}`);
  const descriptor = files.open(partial, O_WRONLY | O_CREAT | O_EXCL);
  const hash = createHash("sha256");
  let [received, checked] = [0, 0];
  let total: number | undefined;
  const requireWithin = (bytes: number): void => {
    if (bytes > source.maxBytes)
      throw new DownloadError(
        `it is larger than ${inUnits(source.maxBytes)}; raise maxSize if that is right`,
      );
  };
  const requireRoom = (bytes: number): void =>
    requireSpace(outsidePath(files, parentOf(partial)), bytes, `the download for ${path}`);
  const from = origin.sensitive ? "" : ` from ${withoutCredentials(source.url)}`;
  try {
    await network.download(source, {
      begin(bytes) {
        total = bytes;
        requireWithin(bytes ?? 0);
        requireRoom(bytes ?? 0);
      },
      data(chunk) {
        requireWithin((received += chunk.length));
        if (total === undefined && received > checked) {
          requireRoom(SPACE_STEP_BYTES);
          checked += SPACE_STEP_BYTES;
        }
        fs.writeFileSync(descriptor, chunk);
        hash.update(chunk);
        noteSpent(chunk);
        listener.measure?.(inUnits(received) + (total === undefined ? "" : ` of ${inUnits(total)}`));
      },
    });
    const digest = hash.digest("hex");
    if (digest !== source.sha256) {
      const which = origin.sensitive
        ? "another sha256 than the declared one"
        : `the sha256 ${digest}, and not the declared ${source.sha256}`;
      throw new Failure("ChecksumMismatch", `the download for ${path}${from} has ${which}`);
    }
    await files.sync([partial]);
    files.rename(partial, cached);
    await syncFolders(files, [parentOf(cached)]);
  } catch (error) {
    removeTree(files, partial);
    if (!(error instanceof DownloadError)) throw error;
    throw new (error.mayPass ? Impeded : Failure)(
      "DownloadFailed",
      `cannot download ${path}${from}: ${error.message}`,
    );
  } finally {
    fs.closeSync(descriptor);
  }
}

async function fetchCheckout(
  { host, listener, fetches }: Fetching,
  claim: ArtifactClaim,
  source: Checkout,
  known: string | undefined,
): Promise<void> {
  const { files } = host;
  listener.progress(`Fetching ${claim.path}`);
  const found =
    known === undefined ? await fetches.lookUp(host, claim, source) : fetches.refs.get(refIdOf(source));
  if (found instanceof Failure) throw found;
  const repository = new Repository(host, claim, source);
  const wanted = known ?? found?.commit ?? source.ref;
  const isThere = (digest: string): boolean => isCached(files, { type: "checkout", digest });
  const commit = isThere(wanted) ? wanted : await repository.fetch(wanted);
  // Such an id is that of an annotated tag.
  if (known !== undefined && commit !== known)
    throw new Failure(
      "UnknownRef",
      `cannot fetch ${claim.path}: its ref is the id of something that is no commit`,
    );
  if (!isThere(commit)) {
    const content = { type: "checkout", digest: commit } as const;
    const clone = must(contentPath(content), "a commit's clone");
    if (files.stat(clone) === undefined) await repository.clone(commit, clone);
    await writeContentJson(files, must(listingPath(content), "a commit's listing"), [
      ...listingOfFolder(files, clone),
    ]);
  }
  if (known !== undefined && found?.commit !== known) return;
  const resolution = { commit, isBranch: found?.isBranch ?? false };
  fetches.refs.set(refIdOf(source), resolution);
  await writeContentJson(files, refPath(refIdOf(source)), resolution);
}
