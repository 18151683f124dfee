// What a person should know before a consumer is disturbed.
import type { Diagnostic } from "../../../model/diagnostic.ts";
import type { Action } from "../../../model/intent.ts";
import { listed } from "../../../model/wording.ts";
import { strandedBy } from "../../primitives/container/guests.ts";
import { followed } from "../../primitives/disk/lookups.ts";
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
  const warnings = live && !action.movesStorage ? dockerWarnings(live, action.disruptions) : [];
  const edited = loadsInputs(action) ? editedByOthers(scene, reader, changed) : [];
  if (edited.length > 0) {
    warnings.push({
      message: `${action.consumer.name} will also load someone else's change to ${listed(edited)}`,
    });
  }
  const { name } = action.consumer;
  const stranded = live && action.container ? strandedBy(name, live.containers).map((each) => each.name) : [];
  if (stranded.length > 0) {
    warnings.push({
      message: `${listed(stranded)}, stopped now, cannot start without this very container ${name}, and must be made again`,
    });
  }
  if (action.movesStorage) {
    warnings.push({
      message: `with the new ${scene.running()?.newStorage}, Docker will not see the containers, images and volumes that it has now`,
      hint: "Nothing is deleted: they are there again once the setting is put back.",
    });
  }
  return warnings;
}

/** Containers that are not declared, and so are not told when a file that they mount changes. */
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
          message: `container ${name} mounts ${source} as a single file, and may use the old contents until it restarts`,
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
