// Makes a revision of what an operator offers and what the machine keeps, and remembers the ones before it.
import { fromStored, idOf, storedForm, type Document } from "#config/documents/index.ts";
import type { EarlierRevision, Order } from "#fleet/exchange.ts";
import type { Payload } from "#fleet/link.ts";
import type { Host } from "#machine/host/host.ts";
import { readKept } from "#machine/kept.ts";
import { freshLedger } from "#machine/state.ts";
import { readOpenIntent } from "#machine/store/intent.ts";
import { readLedger } from "#machine/store/ledger.ts";
import { Failure } from "#model/diagnostic.ts";
import { fingerprinter, publicDigest } from "#model/fingerprint.ts";
import { FLEET_LABEL } from "#model/machine.ts";
import { markerIn, sentIn } from "../../agent/fleet/held-values.ts";
import { readRevision, type Records, type StoredOffer } from "./records.ts";

/** Each holds the secret values of its time, so only a few are kept. */
const MAX_EARLIER = 3;

type Values = Pick<Payload, "secrets" | "lineages" | "certificate">;

export interface Kept {
  /** Every document, also those that were applied on the machine itself. */
  documents: Document[];
  /** Absent if no operator or pool has given it one. */
  revision?: Payload;
  sequence: number;
  key: string;
}

export interface Offer {
  payload: Payload;
  stored: StoredOffer;
}

/** As the machine will be once an open intent is finished. */
export function keptBy(host: Host): Kept {
  const ledger = readLedger(host.files) ?? freshLedger(host);
  const listed = readOpenIntent(host.files, ledger.sequence)?.intent.documents ?? ledger.documents;
  const documents = Array.from(readKept(host.files, listed).values(), ({ document }) => document);
  const id = markerIn(documents, "ConfigMap").get("id");
  const { values: secrets, lineages } = sentIn(documents);
  const revision =
    id === undefined ? undefined : { id, ...contentsOf(documents.filter(isSent)), secrets, lineages };
  return { documents, revision, sequence: ledger.sequence, key: ledger.key };
}

export function offerFor(
  { offering, orders, change }: Order,
  kept: Kept,
  records: Records,
  host: Host,
): Offer {
  const had = kept.documents.filter(isSent);
  const offer = (payload: Payload): Offer => {
    const { id } = payload;
    const isSettled = id === kept.revision?.id && id === records.offer?.id;
    return { payload, stored: isSettled ? records.offer! : { id, change } };
  };
  if (offering.type === "rendered") {
    const sent = offering.payload.modules.map(fromStored);
    const replaced = new Set([...sent.map(idOf), ...offering.declared.map((name) => `Module/${name}`)]);
    const staying = offering.prune ? [] : had.filter((each) => !replaced.has(idOf(each)));
    const values = staying.some(({ kind }) => kind === "Module")
      ? withKeptValues(offering.payload, kept.revision)
      : offering.payload;
    return offer(revisionOf([...sent, ...staying], values, kept));
  }
  if (offering.type === "earlier") {
    if (!records.earlier.some(({ id }) => id === offering.id))
      throw new Failure("BadRevision", "it no longer keeps the revision to go back to");
    const stored = { id: offering.id, rolledBack: moduleNames(had) };
    return { payload: readRevision(host.files, offering.id), stored };
  }
  if (offering.type === "standing" && records.offer)
    return { payload: readRevision(host.files, records.offer.id), stored: records.offer };
  const released = (orders.asked?.release ?? []).map((name) =>
    name.includes("/") ? name : `Module/${name}`,
  );
  const staying = had.filter((each) => !released.includes(idOf(each)));
  return offer(revisionOf(staying, kept.revision ?? {}, kept));
}

/** The modules that stay still hold their values. Which lineage is whose is not known, so they all stay. */
function withKeptValues(sent: Values, kept: Values = {}): Values {
  return {
    certificate: sent.certificate,
    secrets: [...new Set([...(sent.secrets ?? []), ...(kept.secrets ?? [])])],
    lineages: { ...kept.lineages, ...sent.lineages },
  };
}

function revisionOf(documents: readonly Document[], values: Values, kept: Kept): Payload {
  const { modules, salt } = contentsOf(documents);
  const text = modules.join("\n");
  const isKept = text === kept.revision?.modules.join("\n");
  return {
    id: isKept ? kept.revision!.id : fingerprinter(kept.key).text(text).slice(0, 16),
    salt,
    modules,
    secrets: values.secrets?.filter((value) => text.includes(JSON.stringify(value).slice(1, -1))),
    lineages: values.lineages,
    certificate: values.certificate,
  };
}

/** Anyone may see an approval's ID, so the salt has only the name of a module that holds a secret. */
function contentsOf(documents: readonly Document[]): Pick<Payload, "modules" | "salt"> {
  const sorted = documents.toSorted((a, b) => (idOf(a) < idOf(b) ? -1 : 1));
  const modules = sorted.map(storedForm);
  return {
    modules,
    salt: publicDigest(sorted.map((each, at) => (each.confidential ? each.name : modules[at]))),
  };
}

/** The revisions to go back to. Once the machine is at one of them again, that one is spent. */
export function earlierOf(records: Records, kept: Kept): EarlierRevision[] {
  const isBack = records.earlier[0]?.id === kept.revision?.id && !hasFailed(records, kept);
  return records.earlier.slice(isBack ? 1 : 0);
}

/** The revisions to go back to, once the machine has moved to the offer. One that failed is not among them. */
export function earlierAfter({ id, change }: StoredOffer, records: Records, kept: Kept): EarlierRevision[] {
  const earlier = earlierOf(records, kept);
  if (id === kept.revision?.id) return earlier;
  if (!change)
    return earlier.slice(
      Math.max(
        earlier.findIndex((each) => each.id === id),
        0,
      ),
    );
  const [last, ...older] =
    hasFailed(records, kept) && earlier[0]
      ? earlier
      : [{ id: kept.revision?.id, entry: kept.sequence }, ...earlier];
  return [{ ...last!, replacedBy: change }, ...(older as EarlierRevision[])].slice(0, MAX_EARLIER);
}

function hasFailed({ grant }: Records, { revision }: Kept): boolean {
  return grant?.phase === "Failed" && grant.revision === revision?.id;
}

export function moduleNames(documents: readonly Document[]): string[] {
  return documents.flatMap(({ kind, name }) => (kind === "Module" ? name : []));
}

function isSent({ labels }: Document): boolean {
  return labels[FLEET_LABEL] !== undefined;
}
