import { didYouMean } from "#config/documents/nearest.ts";
import type { ModuleDocument } from "#config/documents/document.ts";
import { idOf, type Document } from "#config/documents/index.ts";
import type { Files } from "./host/files.ts";
import type { Host } from "./host/host.ts";
import { type Diagnostic, InputError } from "#model/diagnostic.ts";
import type { Level } from "#model/disruption.ts";
import type { Fingerprinter } from "#model/fingerprint.ts";
import type { Ledger } from "#model/ledger.ts";
import type { Outcome } from "#model/outcome.ts";
import type { Decisions } from "#model/plan.ts";
import { FORCE_FILE } from "#model/paths.ts";
import { readHistory } from "./store/history.ts";
import { keep, readableKept, readKept, sentByPool, type Documents } from "./kept.ts";
import { unusedRecipes, withRecipesLinked } from "./kept-recipes.ts";
import { requireConsistent, successorsIn } from "./successors.ts";

/** What a person or the agent asks for. Every command that plans is one of these. */
export interface Request {
  /** For the history: `apply`, `force web`. */
  command: string;
  reason?: string;
  /** Each replaces the kept one of its kind and name. */
  documents?: Document[];
  /** Leaves out the modules that are not among `documents`. */
  prune?: boolean;
  /** Leaves out these modules. */
  omit?: string[];
  /** Modules, or other kept documents as `Kind/name`. */
  release?: string[];
  /** Forgets what is released, and leaves the machine as it is. */
  keep?: boolean;
  /** Goes back to the modules of a history entry. */
  rollback?: number;
  take?: string[] | "all";
  force?: string[];
  /** Asks for new values of a generated secret, or of some of its keys. */
  rotate?: { name: string; keys: string[] };
  /**
   * The documents, as `Kind/name`, that a person's command names. Modules that were held back for them may then go
   * ahead.
   */
  about?: string[] | "all";
  /**
   * Tries again all the modules, or these, although they failed with the same inputs. `given` means those among
   * `documents`, and those that an outside cause blocked, such as a registry: their last try disturbed nothing.
   */
  retry?: true | "given" | string[];
  /** Services and containers, by target, that keep going down and are not to be started again. */
  leaveDown?: readonly string[];
  /** Asks where the branches of the checkouts in these modules are now. */
  follow?: string[] | "all";
  /** Heeds the force file, and removes it. */
  forceFile?: boolean;
  allow: Level;
  approve?: string;
  /** `allow` also covers undeclared readers, in a plan whose approval a pool will ask for. */
  allowsUndeclared?: boolean;
}

export interface Wanted {
  /** The documents to plan for. */
  documents: Documents;
  /** Those of the modules to release, which the machine keeps until that succeeds. */
  leaving: [string, string][];
  /** The Programs among the documents that are released. They count one last time, for the files that go back. */
  forgotten: string[];
  /** The names of those whose release was asked for. The others were only left out. */
  released: string[];
  /** The modules that contradict those that were left out. */
  successors: string[];
  /** The modules that an outside cause blocked when they were last tried. */
  blocked: string[];
  warnings: Diagnostic[];
}

/** An `apply` is about the documents that it is given, or else about the plan that it approves, or else about all. */
export function applying(
  documents: Document[] | undefined,
  approve?: string,
): Pick<Request, "documents" | "about" | "retry"> {
  if (documents === undefined && approve === undefined) return { about: "all", retry: true };
  return { documents, about: (documents ?? []).map(idOf), retry: "given" };
}

/** The kept documents as the request changes them. Throws an InputError where it names what is not there. */
export function wantedBy(
  request: Request,
  { files, hostname, facts }: Host,
  ledger: Ledger,
  fingerprint: Fingerprinter,
): Wanted {
  const read = (name: string): ModuleDocument | undefined => {
    const id = `Module/${name}`;
    return readableKept(files, [[id, ledger.documents.get(id)!]]).get(id)?.document as
      ModuleDocument | undefined;
  };
  const names = moduleNamesIn([...ledger.documents.keys()]);
  const given = keep(withRecipesLinked(request.documents ?? [], { names, read }, request), fingerprint);
  const listed =
    request.rollback === undefined ? new Map(ledger.documents) : rolledBack(files, ledger, request.rollback);
  for (const [id, kept] of given) listed.set(id, kept.fingerprint);
  // A Pool is kept only for its vars, so one that no longer has any goes.
  for (const id of (request.documents ?? []).map(idOf)) if (!given.has(id)) listed.delete(id);
  if (request.prune) {
    const kinds = (request.documents ?? []).flatMap(({ kind }) =>
      kind === "Machine" || kind === "Pool" ? kind : [],
    );
    const pruned = new Set(["Module", ...kinds]);
    for (const id of listed.keys()) if (!given.has(id) && pruned.has(id.split("/")[0]!)) listed.delete(id);
  }
  const release = (request.release ?? []).map((name) => (name.includes("/") ? name : `Module/${name}`));
  requireKnown(
    [
      ...release,
      ...[...(Array.isArray(request.take) ? request.take : []), ...(request.force ?? [])].map(
        (name) => `Module/${name}`,
      ),
    ],
    [...listed.keys()],
  );
  // A new Program may be the released one under another name, and the two would contradict each other.
  const isRenaming = [...given.keys()].some((id) => isProgram(id) && !ledger.documents.has(id));
  const forgotten = isRenaming ? [] : release.filter(isProgram);
  for (const id of [...release, ...(request.omit ?? []).map((name) => `Module/${name}`)])
    if (!forgotten.includes(id)) listed.delete(id);
  const documents = readKept(files, listed, given);
  // An edit that stays may have its format from a Program that goes.
  if (forgotten.length > 0)
    requireConsistent(new Map([...documents].filter(([id]) => !forgotten.includes(id))), { hostname, facts });
  const leaving = [...ledger.documents].filter(([id]) => isModule(id) && !listed.has(id));
  const released = moduleNamesIn(request.rollback === undefined ? release : leaving.map(([id]) => id));
  const omits = moduleNamesIn(leaving.map(([id]) => id)).some((name) => !released.includes(name));
  const successors = omits ? successorsIn(documents, keptModules(files, ledger), { hostname, facts }) : [];
  const blocked = [...ledger.modules].flatMap(([name, { failure }]) =>
    failure?.state === "Blocked" ? name : [],
  );
  return {
    documents,
    leaving,
    forgotten,
    released,
    successors,
    blocked,
    warnings: unusedRecipes(request.documents ?? [], documents),
  };
}

export function keptModules(files: Files, ledger: Ledger): Documents {
  return readableKept(
    files,
    [...ledger.documents].filter(([id]) => isModule(id)),
  );
}

export function decisionsOf(request: Request, wanted: Wanted, files: Files): Decisions {
  const { documents, leaving, released, successors } = wanted;
  const { allow, approve, force = [], leaveDown } = request;
  const take = request.take === "all" ? moduleNamesIn([...documents.keys()]) : (request.take ?? []);
  const forceFile = request.forceFile ? files.stat(FORCE_FILE) : undefined;
  return {
    allow,
    approve,
    allowsUndeclared: request.allowsUndeclared,
    about: request.about,
    take,
    force,
    forceBefore:
      forceFile?.type === "file"
        ? { modifiedMs: forceFile.modifiedMs, changedMs: forceFile.changedMs }
        : undefined,
    released,
    successors,
    keep: request.keep ? released : [],
    retry: [...retried(request, wanted), ...take, ...force, ...moduleNamesIn(leaving.map(([id]) => id))],
    leaveDown,
    follow: request.follow,
    commits: request.rollback === undefined ? undefined : commitsAt(files, request.rollback),
  };
}

function commitsAt(files: Files, number: number): Decisions["commits"] {
  return readHistory(files, number).at(-1)?.commits;
}

function retried({ retry = [], documents: given = [] }: Request, { documents, blocked }: Wanted): string[] {
  if (retry === true) return moduleNamesIn([...documents.keys()]);
  if (retry !== "given") return retry;
  const users = [...documents.values()].flatMap(({ document }) =>
    document.kind === "Module" &&
    given.some(({ kind, name }) => kind === "Recipe" && document.recipes?.has(name))
      ? document.name
      : [],
  );
  return [...moduleNamesIn(given.map(idOf)), ...users, ...blocked];
}

function isModule(id: string): boolean {
  return id.startsWith("Module/");
}

function isProgram(id: string): boolean {
  return id.startsWith("Program/");
}

/** `before` and `after` are the fingerprints of the kept documents. */
export function programChanges(
  { documents = [] }: Request,
  before: ReadonlyMap<string, string>,
  after: ReadonlyMap<string, string>,
): Outcome["programs"] {
  const given = new Set(documents.map(idOf));
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter(isProgram)
    .flatMap((id): NonNullable<Outcome["programs"]> => {
      if (before.get(id) === after.get(id)) return given.has(id) ? [{ id, change: "unchanged" }] : [];
      return [{ id, change: !after.has(id) ? "forgotten" : before.has(id) ? "replaced" : "added" }];
    });
}

export function moduleNamesIn(ids: readonly string[]): string[] {
  return ids.filter(isModule).map((id) => id.slice("Module/".length));
}

function requireKnown(ids: readonly string[], known: readonly string[]): void {
  const modules = moduleNamesIn(known);
  const errors = ids
    .filter((id) => !known.includes(id))
    .map((id) => {
      const name = isModule(id) ? id.slice("Module/".length) : id;
      const choices = isModule(id) ? modules : known;
      const listing =
        choices.length > 0 ? `It has ${choices.join(", ")}.` : "Give it one with lightfoot apply -f PATH.";
      return {
        message: `this machine has no ${isModule(id) ? "module" : "document"} ${name}`,
        hint: didYouMean(name, choices) ?? listing,
      };
    });
  if (errors.length > 0) throw new InputError(errors);
}

/** Secrets keep their current values. A Program that came later stays, since the files that go back are its too. */
function rolledBack(files: Files, ledger: Ledger, number: number): Map<string, string> {
  const entry = readHistory(files, ledger.sequence).find((each) => each.number === number);
  if (!entry)
    throw new InputError([{ message: `the history has no entry ${number}`, hint: "See lightfoot history." }]);
  const sent = sentByPool(files, ledger.documents);
  return new Map([
    ...[...ledger.documents].filter(([id]) => isProgram(id)),
    ...Object.entries(entry.documents),
    ...[...ledger.documents].filter(([id]) => id.startsWith("Secret/") || sent.has(id)),
  ]);
}
