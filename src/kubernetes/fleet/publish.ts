import { idOf, positionOf, type Document } from "#config/documents/document.ts";
import { fromObject } from "#config/documents/stored.ts";
import { awaitsFacts } from "#fleet/revisions/per-machine.ts";
import { RECIPE, recipesUsedBy } from "#fleet/revisions/recipes.ts";
import { attempt } from "#fleet/revisions/selection.ts";
import { badInput } from "#os/errors.ts";
import { inBatches, type Kube } from "../client/client.ts";
import { hasCode } from "../client/errors.ts";
import type { Applied } from "../client/install.ts";
import { KEY_TYPE, type Secret } from "../client/resources.ts";
import { keyOf } from "../object.ts";
import { Failure, InputError, type Diagnostic } from "#model/diagnostic.ts";
import { groupBy } from "#model/group-by.ts";
import { sameValue } from "#model/value.ts";
import { listed } from "#model/wording.ts";
import { GENERATED_TYPE } from "./secrets.ts";
import type { Fleet, FleetObject, LocalRender } from "./unpublished.ts";
import { objectFor, placeOfDocument, RESOURCES, withDocuments } from "./unpublished.ts";

/** On the Modules and Recipes that `apply` wrote. `--prune` deletes no others. */
const APPLIED = "lightfoot.dev/applied";

/** The limit of etcd, which a dry run does not reach. */
const MAX_OBJECT_BYTES = 1_500_000;

/** A Recipe stays while a module that stays uses it. */
export function prunedBy(fleet: Fleet, documents: readonly Document[]): FleetObject[] {
  const given = new Set(documents.map(idOf));
  const leftOut = (kind: "Module" | "Recipe"): FleetObject[] =>
    fleet[kind].filter(
      ({ metadata }) =>
        metadata.annotations?.[APPLIED] !== undefined && !given.has(`${kind}/${metadata.name}`),
    );
  const after = withDocuments(fleet, documents, leftOut("Module"));
  const recipes = after.Recipe.map(({ metadata: { name }, spec }) => ({ name, spec }));
  const users = [...after.Module, ...after.Recipe.filter((each) => !leftOut("Recipe").includes(each))];
  const used = new Set(recipesUsedBy(users, recipes).map(({ name }) => name));
  return [
    ...leftOut("Module"),
    ...leftOut("Recipe").filter(({ metadata }) => !used.has(RECIPE + metadata.name)),
  ];
}

/** The cluster's valid Programs and Recipes that the documents do not replace. The given modules may need them. */
export function othersInCluster(fleet: Fleet, documents: readonly Document[]): Document[] {
  const given = new Set(documents.map(idOf));
  return (["Program", "Recipe"] as const).flatMap((kind) =>
    fleet[kind].flatMap(({ metadata, spec }) => {
      const document = attempt(() => fromObject(kind, metadata, { spec }));
      return document instanceof Failure || given.has(idOf(document)) ? [] : document;
    }),
  );
}

/** The API server first checks every one, so that bad input writes nothing. */
export async function publish(
  kube: Kube,
  fleet: Fleet,
  documents: readonly Document[],
  pruned: readonly FleetObject[],
  { isDryRun }: { isDryRun: boolean },
): Promise<Applied[]> {
  const ordered = Object.keys(RESOURCES).flatMap((kind) =>
    documents.filter((document) => document.kind === kind),
  );
  const stored = ({ kind, name }: Document): FleetObject | undefined =>
    fleet[kind].find(({ metadata }) => metadata.name === name);
  const publications = await check(ordered, (document) =>
    write(kube.rehearsing(), document, stored(document)),
  );
  const changed = ordered.filter((_document, index) => publications[index]?.action !== "none");
  const kindOf = (object: FleetObject): Document["kind"] =>
    fleet.Recipe.includes(object) ? "Recipe" : "Module";
  const writes = [
    ...changed.map((document) => () => write(kube, document, stored(document))),
    ...pruned.map(
      (each) => () =>
        kube.delete(RESOURCES[kindOf(each)], { name: each.metadata.name, uid: each.metadata.uid }),
    ),
  ];
  // The writes go out together, so that the controller takes them as one change even over a slow link.
  if (!isDryRun) await inBatches(writes, (each): Promise<unknown> => each());
  return [
    ...publications,
    ...pruned.map((each) => ({ object: `${kindOf(each)}/${each.metadata.name}`, action: "delete" as const })),
  ];
}

/** Throws one InputError with all that was refused. */
async function check(
  documents: readonly Document[],
  tryWrite: (document: Document) => Promise<Applied["action"]>,
): Promise<Applied[]> {
  const errors: Diagnostic[] = [];
  const publications: Applied[] = [];
  for (const document of documents) {
    try {
      const object = `${document.kind}/${keyOf(placeOfDocument(document))}`;
      publications.push({ object, action: await tryWrite(document) });
    } catch (error) {
      if (!hasCode(error, 400, 413, 422) && !(error instanceof InputError)) throw error;
      const at = positionOf(document, ["metadata", "name"]);
      errors.push({ message: `${idOf(document)}: ${error.message}`, at });
    }
  }
  if (errors.length > 0) throw new InputError(errors);
  return publications;
}

async function write(
  kube: Kube,
  document: Document,
  known: FleetObject | undefined,
): Promise<Applied["action"]> {
  const resource = RESOURCES[document.kind];
  const before = known ?? (await kube.find(resource, placeOfDocument(document)));
  if ([GENERATED_TYPE, KEY_TYPE].includes((before as Secret | undefined)?.type ?? ""))
    throw badInput("Lightfoot generated the Secret of this name. Give yours another");
  const object = objectFor(document, before);
  if (document.kind === "Module" || document.kind === "Recipe")
    object.metadata.annotations = { ...object.metadata.annotations, [APPLIED]: "true" };
  if (sameValue(object, before)) return "none";
  if (Buffer.byteLength(JSON.stringify(object)) > MAX_OBJECT_BYTES)
    throw badInput(
      `with its sources it is over the ${MAX_OBJECT_BYTES / 1e6} MB that a cluster stores in one object. Ship large files in a download, a package or an image`,
    );
  try {
    await (before ? kube.replace(resource, object) : kube.create(resource, object));
    return before ? "update" : "create";
  } catch (error) {
    // A status was written since it was read.
    if (hasCode(error, 409)) return write(kube, document, undefined);
    throw error;
  }
}

export function renderWarnings(renders: readonly LocalRender[]): Diagnostic[] {
  return renders.flatMap(({ pool, targets }) => {
    const failed = [...targets].flatMap(([machine, target]) =>
      target instanceof Failure && !awaitsFacts(target) ? { machine, message: target.message } : [],
    );
    return Array.from(
      groupBy(failed, ({ message }) => message),
      ([message, own]) => ({
        message: `in pool ${pool.metadata.name}, ${listed(own.map(({ machine }) => machine))} will get no revision: ${message}`,
      }),
    );
  });
}
