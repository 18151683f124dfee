// What a person should know before a consumer is disturbed.
import type { Diagnostic } from "../../model/diagnostic.ts";
import type { Action } from "../../model/intent.ts";
import { listed } from "../../model/wording.ts";
import { guestsOf } from "../containers/blast.ts";
import { followed } from "../disk/lookups.ts";
import { dockerWarnings } from "./docker-daemon.ts";
import { baselineOf, fingerprintOf, type ChangedInput } from "./due.ts";
import { loadsInputs } from "./hazards.ts";
import type { Reader } from "./readers.ts";
import type { Scene } from "./scene.ts";

export function warningsOf(
  scene: Scene,
  reader: Reader,
  action: Action,
  changed: readonly ChangedInput[],
): Diagnostic[] {
  const { live } = scene.input.observation;
  const warnings = live ? dockerWarnings(live, action.disruptions) : [];
  const edited = loadsInputs(action) ? editedByOthers(scene, reader, changed) : [];
  if (edited.length > 0) {
    warnings.push({
      message: `${action.consumer.name} will also load someone else's change to ${listed(edited)}`,
    });
  }
  const container =
    action.disruptions.length > 0 && action.verb !== "reload" && action.consumer.type === "container"
      ? live?.containers.find(({ name }) => name === action.consumer.name)
      : undefined;
  const guests = container && live ? guestsOf(container, live.containers).map(({ name }) => name) : [];
  if (guests.length > 0) {
    warnings.push({
      message: `${listed(guests)} will lose the network of container ${action.consumer.name}, and must then be made again`,
    });
  }
  return warnings;
}

/** Containers that are not declared, and that will go on seeing a file which we replace. */
export function pinnedFileWarnings({ input, writes, readers }: Scene): Diagnostic[] {
  const declared = new Set(readers.map(({ target }) => target));
  const others = (input.observation.live?.containers ?? []).filter(
    ({ name, running }) => running && !declared.has(`container:${name}`),
  );
  return others.flatMap(({ name, config }) =>
    config.volumes.flatMap(({ type, source }) => {
      const place = type === "bind" && source ? followed(writes.before, source) : undefined;
      if (place === undefined || !writes.byPlace.has(place) || writes.before.outline(place).type !== "file")
        return [];
      return [
        {
          message: `container ${name} mounts ${source} as a single file, and will see the old one until it restarts`,
        },
      ];
    }),
  );
}

function editedByOthers(scene: Scene, reader: Reader, changed: readonly ChangedInput[]): string[] {
  const baseline = baselineOf(reader, scene.input.ledger.consumers.get(reader.target)) ?? {};
  const { before, after } = scene.inputsOf(reader);
  const overwritten = new Set(
    changed.filter(({ steps }) => steps.some(({ override }) => override)).map(({ id }) => id),
  );
  return [...after].flatMap(([id, { label, key, paths }]) => {
    const loaded = baseline[id];
    const isEdited = loaded !== undefined && !overwritten.has(id) && loaded !== fingerprintOf(before, id);
    return isEdited ? [key ? `${label} in ${paths[0]}` : label] : [];
  });
}
