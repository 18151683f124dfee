import { DOCKER_TARGET } from "#config/programs/docker.ts";
import type { ContainerClaim } from "#model/claim.ts";
import type { Container, ContainerSpec, ContainerStep, RestartPolicy } from "#model/container.ts";
import { Failure } from "#model/diagnostic.ts";
import { bytesAt } from "#model/disk.ts";
import { distinctBy } from "#model/distinct.ts";
import { recordAt, type ContainerRecord, type Ledger } from "#model/ledger.ts";
import { altersMachine, containerId, placeOf, type ContainerOperation, type Step } from "#model/step.ts";
import { listed } from "#model/wording.ts";
import type { PlanDraft, Lapsed } from "../draft.ts";
import { spareMounted } from "../path/mounted-paths.ts";
import { WAS_FIRST, type Primitive } from "../primitive.ts";
import { formerOf, lostSettings, refuseComposeTwin } from "./adoption.ts";
import { declaredFields, differences, settingsOf } from "./differences.ts";
import { environmentOf } from "./environment.ts";
import { settleMoves } from "./exclusive.ts";
import { guestsOf } from "./guests.ts";
import { nameOfStorage } from "./storage.ts";
import {
  losesMounts,
  planVolumes,
  volumesDisplaced,
  volumesUnnamed,
  warnOfVolumesLeft,
  warnOfVolumesStaying,
} from "./volumes.ts";

export const containerPrimitive: Primitive<ContainerOperation, ContainerRecord> = {
  judge(draft) {
    judgeContainers(draft);
    settleMoves(draft);
    spareMounted(draft);
  },
  needsSystem: () => true,
  demand: (operation, step, { ledger }) => ({
    target: containerId(operation.step.name),
    verb: "replace",
    reaction: "recreate",
    because: whyReplace(operation, step, ledger),
    container: operation,
  }),
  identify: ({ step }) => [step.spec, step.before?.id],
  staying: ({ id, name, original }) =>
    id !== undefined && id === original?.id ? { what: `container ${name}`, because: WAS_FIRST } : undefined,
};

function whyReplace({ step, fields }: ContainerOperation, { id, verdict }: Step, ledger: Ledger): string {
  if (verdict === "giveBack") return "it is no longer declared";
  if (!step.before && !ledger.claims.has(id)) return "it is declared";
  return fields.length > 0 ? `${listed(fields)} changed` : "its declaration changed";
}

function judgeContainers(draft: PlanDraft): void {
  const { observation, underway } = draft.input;
  const startsDocker = draft.steps.some(
    ({ operation }) => operation?.type === "run" && operation.running && operation.target === DOCKER_TARGET,
  );
  for (const claim of draft.claimsOn("container")) {
    const id = containerId(claim.spec.name);
    if (!draft.claim(id, claim.origin.module) || underway.has(id)) continue;
    if (observation.live?.dockerTrouble?.absent && startsDocker) {
      draft.partial = true;
      draft.warn("containers are planned once Docker has been started");
    } else if (observation.live?.dockerTrouble?.absent && draft.awaitsPackages(claim.origin.module)) {
      draft.warn("containers are planned once the packages have been installed");
    } else draft.attempt([claim.origin.module], () => judgeContainer(draft, claim));
  }
  for (const lapsed of draft.lapsed("container")) {
    draft.attempt(lapsed.owners, () => draft.letGo(lapsed, releaseOf(draft, lapsed)));
  }
}

function judgeContainer(draft: PlanDraft, { spec, origin }: ContainerClaim): void {
  const { ledger, fingerprint, observation } = draft.input;
  const { name, envFiles = [] } = spec;
  const id = containerId(name);
  const known = recordAt(ledger, "container", id);
  const environment = environmentFor(draft, spec);
  const there = containerNamed(draft, name);
  const { containers = [], daemon, askedToStop } = observation.live ?? {};
  if (!there) refuseComposeTwin(name, containers);
  const storage = daemon && nameOfStorage(daemon);
  if (!there && known && !draft.input.decisions.force.includes(origin.module)) refuseIfLost(known, storage);

  const found = there && { id: there.id, running: there.running, restart: there.config.restart };
  const record: ContainerRecord = {
    primitive: "container",
    name,
    id: there?.id,
    declared: fingerprint.value({ spec, environment }),
    settings: there && fingerprint.value(settingsOf(there)),
    fields: declaredFields(spec, environment),
    original: known ? known.original : found,
    storage,
    volumes:
      there &&
      distinctBy([...formerOf(there).volumes, ...volumesUnnamed(spec, there)], ({ target }) => target),
  };
  const isOriginal = there !== undefined && there.id === record.original?.id;
  // A setting that is no longer declared stays in the container until it is recreated.
  const dropped = isOriginal ? [] : (known?.fields.filter((field) => !record.fields.includes(field)) ?? []);
  const differing = there
    ? [...differences(spec, environment, there), ...volumesDisplaced(draft, spec, there), ...dropped]
    : [];
  // Under --root there is no Docker to ask, so only the ledger can tell.
  const asDeclared = !observation.live
    ? known?.declared === record.declared
    : there !== undefined && differing.length === 0;
  const isStoppedByHand = there && there.id === known?.id && askedToStop?.has(there.id) && !known.leftDown;
  const isUnchanged =
    known?.id === undefined || (record.id === known.id && record.settings === known.settings);
  // Adopting a container does not allow us to drop its mounts, so it counts as found until it is taken.
  const needsTake =
    known &&
    isOriginal &&
    !asDeclared &&
    losesMounts(draft, spec, there, known) &&
    !takesAll(draft, origin.module);
  const facts = {
    ours: known !== undefined && !needsTake,
    exists: there !== undefined,
    asDeclared: asDeclared && !isStoppedByHand,
    asWeLeft: !observation.live || (isUnchanged && !isStoppedByHand),
  };
  const proposal = { id, resource: id, facts, record };

  if (there && known) warnOfVolumesStaying(draft, spec, there, known);
  if (!asDeclared) {
    const before = there && formerOf(there);
    const returning = planVolumes(draft, spec, there);
    const token = tokenOf(draft, name);
    const step = { name, token, spec, environment, before, keepBefore: isOriginal, returning };
    const guests = isOriginal ? guestsOf(name, containers, "recreate").filter(({ isLost }) => isLost) : [];
    if (record.original && guests.length > 0)
      record.original = { ...record.original, guests: guests.map(({ container }) => container.id) };
    const lost = isOriginal ? lostByTaking(draft, { ...spec, environment }, there) : [];
    draft.propose(origin, {
      ...proposal,
      operation: { type: "container", step, fields: differing, lost },
      with: writersOf(
        draft,
        envFiles.map(({ path }) => draft.declaredDisk().follow(path)),
      ),
    });
  } else if (there?.running === false) {
    const operation = { type: "run", target: id, running: true } as const;
    draft.propose(origin, { ...proposal, operation, down: (facts.ours && !isStoppedByHand) || undefined });
  } else draft.propose(origin, proposal);
}

function takesAll({ input }: PlanDraft, module: string): boolean {
  return input.revision.modules.some(({ name, onFound }) => name === module && onFound === "take");
}

/** Our own change lost this container, so it is not drift. A new one could lack its data and still look healthy. */
function refuseIfLost(known: ContainerRecord, storage: string | undefined): void {
  const { name, id, storage: former, leftDown } = known;
  if (id === undefined || storage === undefined) return;
  if (former !== undefined && former !== storage) {
    throw new Failure(
      "StorageChanged",
      `container ${name} and its volumes are in Docker's former storage, ${former}; put that back, or force the module to make it anew with empty volumes`,
    );
  }
  if (leftDown) {
    const message = `container ${name} was stopped by a change, and is gone; force the module to make it anew`;
    throw new Failure("ContainerGone", message);
  }
}

/** With no machine to look at, an env file may well exist. */
function environmentFor({ input, declaredDisk }: PlanDraft, spec: ContainerSpec): Record<string, string> {
  const envFiles = spec.envFiles?.map((file) =>
    input.observation.imagined ? { ...file, required: false } : file,
  );
  return environmentOf({ ...spec, envFiles }, (path) => bytesAt(declaredDisk(), path));
}

function lostByTaking({ input }: PlanDraft, spec: ContainerSpec, found: Container): string[] {
  const { live } = input.observation;
  return lostSettings(spec, found, live?.images.get(found.imageId), live?.daemon?.loggingDriver);
}

function tokenOf({ input }: PlanDraft, name: string): string {
  return input.fingerprint.text(`${input.ledger.sequence + 1}:${name}`);
}

function releaseOf(
  draft: PlanDraft,
  { id: resource, record, stays }: Lapsed<ContainerRecord>,
): Omit<Step, "id" | "module"> {
  const { fingerprint, observation } = draft.input;
  const { name, original } = record;
  const step: ContainerStep = { name, token: tokenOf(draft, name), environment: {}, keepBefore: false };
  const giveBack = {
    resource,
    verdict: "giveBack",
    operation: { type: "container", step, fields: [] as string[] },
  } as const;
  if (!stays && observation.live === undefined) return giveBack;
  if (stays || record.id === undefined || record.id === original?.id) return { resource, verdict: "leave" };
  const there = containerNamed(draft, name);
  if (there && (there.id !== record.id || fingerprint.value(settingsOf(there)) !== record.settings)) {
    const note = original ? `; the original, ${original.id.slice(0, 12)}, stays stopped` : "";
    draft.warn(
      `container ${name} is no longer declared, and is left as it is because someone has changed it${note}`,
    );
    return { resource, verdict: "leave" };
  }
  const containers = observation.live?.containers ?? [];
  const setAside = containers.find(({ id }) => id === original?.id);
  if (there && original && !setAside) {
    throw new Failure(
      "OriginalGone",
      `the original of container ${name} is gone, so nothing would take its place; to leave it running, release the module with --keep, and to be rid of it, run docker rm --force ${name} and release again`,
    );
  }
  if (!there && !setAside) return { resource, verdict: "giveBack" };
  if (there) warnOfVolumesLeft(draft, there, setAside?.config.volumes ?? []);
  const guests = original?.running ? containers.filter(({ id }) => original.guests?.includes(id)) : [];
  if (guests.length > 0)
    draft.warn(
      `${listed(guests.map((each) => each.name))} will start again with the original of container ${name}`,
    );
  step.before = there && formerOf(there);
  step.original = original && {
    ...original,
    restart: original.restart as RestartPolicy,
    volumes: [],
    guests: guests.map(({ id }) => id),
  };
  return giveBack;
}

function containerNamed(draft: PlanDraft, name: string): Container | undefined {
  const { live } = draft.input.observation;
  if (live?.dockerTrouble) throw new Failure("DockerUnavailable", live.dockerTrouble.message);
  return live?.containers.find((container) => container.name === name);
}

/** The container is made from what these modules write, so it cannot be made without them. */
function writersOf(draft: PlanDraft, places: readonly string[]): string[] | undefined {
  if (places.length === 0) return undefined;
  const steps = draft.steps.filter(
    (step) => places.some((place) => place === placeOf(step)) && altersMachine(step),
  );
  return [...new Set(steps.map(({ module }) => module))];
}
