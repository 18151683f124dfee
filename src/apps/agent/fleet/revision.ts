// A revision as documents that the machine keeps.
import { fromObject } from "#config/documents/stored.ts";
import { fromStored, idOf, storedForm, type Document } from "#config/documents/index.ts";
import type { Delivery, Payload } from "#fleet/link.ts";
import type { Files } from "#machine/host/files.ts";
import type { Host } from "#machine/host/host.ts";
import { readKept, sentByPool } from "#machine/kept.ts";
import { desiredStateOf } from "#machine/preview.ts";
import type { Request } from "#machine/request.ts";
import { readSealed, seal } from "#machine/store/envelope.ts";
import { readLedger } from "#machine/store/ledger.ts";
import { syncFolders, writePrivate } from "#machine/store/private-files.ts";
import { readGenerated } from "#machine/store/secrets.ts";
import { FLEET_LABEL, REVISION_MARKER, type Expiry, type Orders } from "#model/machine.ts";
import { STATE_FOLDER } from "#model/paths.ts";
import { heldValues, type HeldValues, lineagesEntry, markerIn, valuesLost } from "./held-values.ts";

interface Offer {
  id: string;
  salt?: string;
  documents: Document[];
  certificate?: Expiry;
}

export interface KeptRevision {
  id?: string;
  /** Every module of it has been applied, and none of an older one is left. */
  isApplied: boolean;
  /** The modules that came from a pool. */
  modules: string[];
  documents: Document[];
  held: HeldValues;
}

/** What it takes to move from the kept revision to another. */
interface RevisionChange {
  request: Pick<Request, "documents" | "release" | "omit">;
  lostValues: string[];
}

/** A delivery with its revision decoded. */
export interface Inbox extends Omit<Delivery, "revision"> {
  offer?: Offer;
}

export function openDelivery(delivery: Delivery, before: Inbox | undefined): Inbox {
  const { orders, previews } = delivery;
  if (orders?.revision === before?.offer?.id) return { orders, previews, offer: before?.offer };
  return { orders, previews, offer: orders?.revision ? offerIn(delivery.revision()) : undefined };
}

export function offerIn({ id, salt, modules, secrets = [], lineages, certificate }: Payload): Offer {
  const documents = modules.map(fromStored);
  const data = {
    id,
    modules: documents
      .flatMap(({ kind, name }) => (kind === "Module" ? name : []))
      .toSorted()
      .join(" "),
  };
  const marker = fromObject("ConfigMap", { name: REVISION_MARKER }, { data });
  // The engine keeps the values of every Secret out of what programs print.
  const hidden = fromObject(
    "Secret",
    { name: REVISION_MARKER },
    { stringData: { ...Object.fromEntries(secrets.entries()), ...lineagesEntry(lineages) } },
  );
  return { id, salt, certificate, documents: [...documents, marker, hidden] };
}

export function keptRevision(host: Host): KeptRevision {
  const { desired, rendered, closed } = desiredStateOf(host, { command: "agent", allow: "none" });
  const kept = [...readKept(host.files, closed.documents).values()].map(({ document }) => document);
  const marked = markerIn(kept, "ConfigMap");
  const modules = kept
    .flatMap(({ kind, name, labels }) => (kind === "Module" && labels[FLEET_LABEL] ? name : []))
    .toSorted();
  const owing = new Set([...closed.consumers.values()].flatMap(({ owed }) => owed?.modules ?? []));
  const isApplied = modules.every(
    (name) => closed.modules.get(name)?.applied === desired.inputs.get(name) && !owing.has(name),
  );
  return {
    id: marked.get("id"),
    isApplied: isApplied && marked.get("modules") === modules.join(" "),
    modules,
    documents: kept,
    held: heldValues(kept, rendered.specs, readGenerated(host.files)),
  };
}

/** Modules that a person applied on the machine itself are left alone. */
export function changeTo(
  { documents }: Offer,
  kept: KeptRevision,
  orders: Pick<Orders, "goBack" | "rolledBack"> = {},
): RevisionChange {
  const [offered, had] = [modulesByName(documents), modulesByName(kept.documents)];
  const dropped = kept.modules.filter((name) => !offered.has(name));
  const forgotten = kept.documents
    .filter(({ kind, labels }) => kind === "Program" && labels[FLEET_LABEL])
    .map(idOf)
    .filter((id) => !documents.some((each) => idOf(each) === id));
  // A canary that goes back only undoes what it was last granted.
  if (orders.goBack) return { request: { documents, release: [...dropped, ...forgotten] }, lostValues: [] };
  const isRolledBack = (name: string): boolean => orders.rolledBack?.includes(name) === true;
  const isRollback = kept.modules.every((name) => isRolledBack(name) || offered.get(name) === had.get(name));
  return {
    request: {
      documents,
      release: [...dropped.filter(isRolledBack), ...forgotten],
      omit: dropped.filter((name) => !isRolledBack(name)),
    },
    lostValues: valuesLost(kept.held, documents, {
      isRollback: orders.rolledBack !== undefined && isRollback,
    }),
  };
}

function modulesByName(documents: readonly Document[]): Map<string, string> {
  return new Map(
    documents.flatMap((each) => (each.kind === "Module" ? [[each.name, storedForm(each)]] : [])),
  );
}

/** A canary keeps its previous revision here, to revert after a failed soak. The modules hold secret values. */
const FOLDER = `${STATE_FOLDER}/secrets`;
const FILE = `${FOLDER}/previous-revision.json`;
const ADVICE = "Remove the file. This machine then cannot go back by itself if its soak fails.";

type StoredOffer = Omit<Offer, "documents"> & { documents: string[] };

/** An existing file is not replaced, since the machine's present revision is then unproven. */
export async function keepPrevious(files: Files, certificate: Expiry | undefined): Promise<void> {
  const listed = readLedger(files)?.documents;
  if (!listed || files.stat(FILE)) return;
  const sent = sentByPool(files, listed).add(`Secret/${REVISION_MARKER}`);
  const kept = readKept(
    files,
    [...listed].filter(([id]) => sent.has(id)),
  );
  const documents = Array.from(kept.values(), ({ document }) => document);
  const id = markerIn(documents, "ConfigMap").get("id");
  if (id === undefined) return;
  const stored: StoredOffer = { id, certificate, documents: documents.map(storedForm) };
  await writePrivate(files, new Map([[FILE, seal(JSON.stringify(stored))]]));
}

export function readPrevious(files: Files): Offer | undefined {
  const stored = readSealed(files, FILE, ADVICE) as StoredOffer | undefined;
  return stored && { ...stored, documents: stored.documents.map(fromStored) };
}

export async function forgetPrevious(files: Files): Promise<void> {
  if (!files.stat(FILE)) return;
  files.remove(FILE);
  await syncFolders(files, [FOLDER]);
}
