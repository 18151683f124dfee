// Fetches what a plan needs before its intent opens, and keeps the cache of that content small.
import type { ArtifactOperation, Content, FetchFailure } from "#model/artifact.ts";
import { claimsOn, type Revision } from "#model/claim.ts";
import { Failure, unlessFailure, type Diagnostic } from "#model/diagnostic.ts";
import { keyOfDisruption } from "#model/disruption.ts";
import { DAY_MS } from "#model/duration.ts";
import { recordsOn, type Ledger } from "#model/ledger.ts";
import type { Listener } from "#model/listener.ts";
import { abandonedOriginalPath } from "#model/paths.ts";
import type { Decisions, Plan } from "#model/plan.ts";
import { needsOverride, type Step } from "#model/step.ts";
import { errorCode, isRefusal } from "#os/errors.ts";
import type { Host } from "./host/host.ts";
import { digestsOf, digestsPath } from "./primitives/artifact/driver/digests.ts";
import { shelve } from "./primitives/artifact/driver/disk.ts";
import { fetchContent, type Fetching } from "./primitives/artifact/driver/fetch.ts";
import { repositoryPath } from "./primitives/artifact/driver/git.ts";
import { Fetches } from "./primitives/artifact/driver/observe.ts";
import { refIdOf } from "./primitives/artifact/seen.ts";
import { Impeded } from "./primitives/driver/run.ts";
import {
  CONTENT_FOLDER,
  contentPath,
  listingPath,
  readResolution,
  refPath,
  shelfPath,
} from "./store/content.ts";
import { intentFiles } from "./store/intent.ts";
import { listPrivate, makePrivateFolder, removeTree } from "./store/private-files.ts";

/** The content of one command that changes the machine. */
export class ContentKeeper {
  readonly fetches = new Fetches();
  readonly #host: Host;
  readonly #listener: Listener;
  #revision: Revision | undefined;

  constructor(host: Host, listener: Listener) {
    this.#host = host;
    this.#listener = listener;
  }

  /**
   * Fetches what the plan needs, and then plans again. That plan can tell which parts of a tree change, whether a
   * folder that was found is that tree, and what could not be fetched. If it disturbs no more, an approval holds for it.
   */
  async fetch(
    revision: Revision,
    plan: Plan,
    decisions: Decisions,
    planWith: (decisions: Decisions) => Promise<Plan>,
  ): Promise<[Plan, Decisions]> {
    this.#revision = revision;
    const fetching = { host: this.#host, listener: this.#listener, fetches: this.fetches };
    const warnings = await fetchFor(fetching, plan, revision, decisions);
    if (warnings === undefined) return [plan, decisions];
    let next = await planWith(decisions);
    const shown = new Set(plan.disruptions.map(keyOfDisruption));
    if (plan.approved && !next.approved && next.disruptions.every((each) => shown.has(keyOfDisruption(each))))
      next = await planWith((decisions = { ...decisions, approve: next.approval }));
    return [{ ...next, warnings: [...next.warnings, ...warnings] }, decisions];
  }

  /** `earlier` is the ledger from before the command. */
  async tend(earlier: Ledger, ledger: Ledger): Promise<void> {
    if (this.#revision) await tendContent(this.#host, earlier, ledger, this.#revision);
  }
}

/** Gives the warnings, or undefined if there was nothing to fetch. */
async function fetchFor(
  fetching: Fetching,
  plan: Plan,
  revision: Revision,
  { retry }: Decisions,
): Promise<Diagnostic[] | undefined> {
  const { host, fetches } = fetching;
  const groups = plan.work.stages.flat();
  const going = new Map(groups.flatMap((group) => group.steps.map((step) => [step.id, group] as const)));
  const deferred = new Set(
    groups.flatMap(({ handover, modules }) => (handover ? modules.map(({ name }) => name) : [])),
  );
  const isWanted = (step: Step, { before, node }: ArtifactOperation): boolean =>
    going.has(step.id) ||
    (needsOverride(step) &&
      before.type === "found" &&
      node.type === "directory" &&
      retry.includes(step.module) &&
      !deferred.has(step.module));
  const failed = new Map<string, FetchFailure>();
  let warnings: Diagnostic[] | undefined;
  for (const step of plan.steps) {
    const { id, module, operation } = step;
    if (operation?.type !== "artifact" || operation.after.type !== "version") continue;
    if (!operation.isUnfetched || fetches.failures.has(id) || !isWanted(step, operation)) continue;
    const claim = claimsOn(revision, "artifact").find(
      ({ origin, path }) =>
        origin.module === module && unlessFailure(() => host.files.place(path)) === operation.path,
    );
    warnings ??= [];
    // One failure is enough to stop the module.
    let failure = failed.get(module);
    try {
      if (claim === undefined)
        throw new Failure("MachineChanged", `the way to ${operation.path} has changed since the plan`);
      if (failure === undefined) await fetchContent(fetching, claim, operation.after.content);
    } catch (error) {
      failure = failureOf(error, operation.path);
      const isOfContent = failure.reason === "ChecksumMismatch" || failure.reason === "ArchiveRefused";
      if (!isOfContent && going.get(id)?.needs.length) failure.stale = true;
      if (!going.has(id)) warnings.push({ message: failure.message });
    }
    if (failure) failed.set(module, failure);
    if (failure) fetches.failures.set(id, failure);
  }
  return warnings;
}

function failureOf(error: unknown, path: string): FetchFailure {
  if (error instanceof Failure)
    return {
      state: error instanceof Impeded ? "Blocked" : "Failed",
      reason: error.reason,
      message: error.message,
    };
  const code = errorCode(error);
  if (code === undefined) throw error;
  const why = code === "ENOSPC" ? "the disk is full" : "the system refused";
  return {
    state: "Failed",
    reason: "WriteFailed",
    message: `cannot store the download for ${path}: ${why} (${code})`,
  };
}

/**
 * Keeps what is installed, what was before that, and what is declared. What was fetched for a run that was then killed
 * is none of these, and gets a day.
 */
async function tendContent(host: Host, earlier: Ledger, ledger: Ledger, revision: Revision): Promise<void> {
  const { files, clock } = host;
  if (files.stat(CONTENT_FOLDER) === undefined && claimsOn(revision, "artifact").length === 0) return;
  // An intent that waits for a reboot has stored things that the ledger does not name yet.
  if (intentFiles(files).length > 0) return;
  const records = recordsOn(ledger, "artifact");
  for (const { path } of records) await digestsOf(host, path).save();
  const used = new Set([...recordedIn(ledger), ...declaredIn(host, revision)]);
  const formerly = new Set(recordedIn(earlier));
  const hasCheckouts = [...used].some(
    (path) => path?.startsWith(shelfPath("clones")) || path?.startsWith(shelfPath("repositories")),
  );
  for (const shelf of ["files", "clones", "listings", "repositories", "refs", "digests", "tmp"] as const)
    for (const path of listPrivate(files, shelfPath(shelf)).map((name) => shelfPath(shelf, name))) {
      const isSpent =
        formerly.has(path) ||
        shelf === "tmp" ||
        shelf === "digests" ||
        (!hasCheckouts && (shelf === "repositories" || shelf === "refs"));
      if (!used.has(path) && (isSpent || clock.now() - (files.stat(path)?.changedMs ?? 0) > DAY_MS))
        discard(host, path);
    }
  // No original is ever deleted, other than by giving it back.
  for (const name of listPrivate(files, shelfPath("originals")))
    if (!name.startsWith(".") && !records.some(({ original }) => original === name))
      await shelve(host, shelfPath("originals", name), abandonedOriginalPath(name));
}

/** A folder that is half deleted must not pass for a whole one. A git that outlived a killed run may still write in it. */
function discard({ files }: Host, path: string): void {
  const bin = shelfPath("tmp", "discarded");
  try {
    const isMoved = files.stat(path)?.type === "directory" && !path.startsWith(shelfPath("tmp"));
    if (isMoved) {
      removeTree(files, bin);
      makePrivateFolder(files, shelfPath("tmp"));
      files.rename(path, bin);
    }
    removeTree(files, isMoved ? bin : path);
  } catch (error) {
    if (!isRefusal(error)) throw error;
  }
}

function pathsOf(content: Content | undefined): (string | undefined)[] {
  return content ? [contentPath(content), listingPath(content)] : [];
}

function recordedIn(ledger: Ledger): (string | undefined)[] {
  return recordsOn(ledger, "artifact").flatMap(({ path, wrote, previous }) => [
    digestsPath(path),
    ...pathsOf(wrote.content),
    ...pathsOf(previous),
  ]);
}

function declaredIn({ files }: Host, revision: Revision): (string | undefined)[] {
  return claimsOn(revision, "artifact").flatMap(({ source }) => {
    if (source.type === "download")
      return pathsOf({ type: "archive", digest: source.sha256, strip: source.extract?.strip ?? 0 });
    const digest = readResolution(files, refIdOf(source))?.commit ?? source.ref;
    return [repositoryPath(source), refPath(refIdOf(source)), ...pathsOf({ type: "checkout", digest })];
  });
}
