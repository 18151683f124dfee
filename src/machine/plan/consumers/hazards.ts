// What forbids disturbing a consumer, and what a person should know beforehand.
import type { ClaimId } from "#model/address.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import { followed, typeAt, type Disk } from "#model/disk.ts";
import type { Action } from "#model/intent.ts";
import type { Obstacle } from "#model/reason.ts";
import { containerId, placeOf, type Step } from "#model/step.ts";
import { listed } from "#model/wording.ts";
import { lossWarnings, runtimeObstacle, runtimeWarnings } from "../../primitives/container/runtime.ts";
import { contradictsItself } from "../../primitives/service/units/blast.ts";
import { baselineOf, coversPart, isRecordedAs, partOf, type ChangedInput, type Inputs } from "./changes.ts";
import type { Forecast } from "./forecast.ts";
import { looksAt, type Input } from "./inputs.ts";
import type { Reader } from "./readers.ts";

/** Whether the action makes something that is running load its files again. */
function loadsInputs({ verb, instance, container }: Action): boolean {
  if (verb === "replace") return instance !== undefined && container?.spec !== undefined;
  return verb === "reload" || verb === "restart" || verb === "reboot";
}

/** `drifted` are the drift steps that this plan does not take. */
export function obstacleTo(
  forecast: Forecast,
  reader: Reader,
  action: Action,
  drifted: readonly Step[],
): Obstacle | undefined {
  const { live } = forecast.input.observation;
  const { consumer, verb } = action;
  if (verb !== "watch" && live?.systemdTrouble && (consumer.type === "unit" || verb === "reboot"))
    return { reason: "SystemdUnavailable", message: live.systemdTrouble.message };
  if (verb !== "watch" && reader.answers?.trouble)
    return {
      reason: "StatusUnknown",
      message: `${consumer.name} could not be asked about the change: ${reader.answers.trouble}`,
    };
  const obstacle = runtimeObstacle(live, forecast.after, action);
  if (obstacle || !loadsInputs(action)) return obstacle;
  const refusal = verb === "restart" && reader.unit ? restartRefusal(forecast, consumer.name) : undefined;
  if (refusal)
    return { reason: "CannotRestart", message: `${refusal}; give it reads with onChange: reboot or none` };
  const { before } = forecast.inputsOf(reader);
  const drift = drifted.find(
    (step) =>
      inputsAt(before, placeOf(step)).some((input) => coversPart(input, partOf(step))) ||
      isUnlistedInput(forecast.writes.before, reader, placeOf(step)),
  );
  if (drift === undefined) return undefined;
  const message = `${consumer.name} would load ${placeOf(drift)}, which has drifted; repair it, or force ${drift.module}`;
  return { reason: "InputDrifted", message };
}

function restartRefusal(forecast: Forecast, name: string): string | undefined {
  const units = forecast.running()?.units;
  const unit = units?.get(name);
  // A unit whose file is gone is restarted only when we write a new file for it, so it may be startable by then.
  if (unit?.canStart === false && unit.loadState !== "not-found")
    return `${name} refuses to be restarted by hand`;
  return units && contradictsItself(units, name, "restart")
    ? `systemd would refuse to restart ${name}, whose dependencies contradict each other`
    : undefined;
}

/** The ids of the claims among the consumer's inputs, once the steps are taken. */
export function guardsOf(forecast: Forecast, reader: Reader, steps: readonly Step[]): ClaimId[] {
  const used = [...forecast.inputsOf(reader).after.values()].filter(({ reaction }) => reaction !== "none");
  const byPlace = new Map<string, Input[]>();
  for (const input of used)
    for (const place of input.places) byPlace.set(place, [...(byPlace.get(place) ?? []), input]);
  const records = new Map([...forecast.input.ledger.claims].map(([id, { record }]) => [id, record] as const));
  for (const { id, record, heirs } of steps) {
    if (record) records.set(id, record);
    else if (!heirs) records.delete(id);
  }
  return [...records].flatMap(([id, record]) => {
    if (record.primitive !== "path" && record.primitive !== "part") return [];
    const part = record.primitive === "part" ? record.part : undefined;
    const isInput = byPlace.get(record.path)?.some((input) => coversPart(input, part));
    return isInput || isUnlistedInput(forecast.after, reader, record.path) ? [id] : [];
  });
}

/** Only existing files are listed as inputs. This finds the links on the way to them, and files that are gone. */
function isUnlistedInput(disk: Disk, reader: Reader, place: string | undefined): boolean {
  return (
    place !== undefined && ["link", "absent"].includes(typeAt(disk, place)) && looksAt(reader, disk, place)
  );
}

function inputsAt(inputs: Inputs, place: string | undefined): Input[] {
  return [...inputs.values()].filter(
    (input) => input.reaction !== "none" && input.places.some((each) => each === place),
  );
}

export function warningsOf(
  forecast: Forecast,
  reader: Reader,
  action: Action,
  changed: readonly ChangedInput[],
): Diagnostic[] {
  const running = action.container || action.disruptions.length > 0 ? forecast.running() : undefined;
  const edited = loadsInputs(action) ? editedByOthers(forecast, reader, changed) : [];
  const message = `${action.consumer.name} will also load someone else's change to ${listed(edited)}`;
  return [
    ...(running ? runtimeWarnings(running, action) : []),
    ...(edited.length > 0 ? [{ message }] : []),
    ...(running ? lossWarnings(running, action) : []),
    ...unconfirmedReloadWarnings(action),
  ];
}

/** Most units reload by a signal, which succeeds whatever the program then makes of its files. */
function unconfirmedReloadWarnings({ verb, consumer, program, skipped }: Action): Diagnostic[] {
  const { type, name, modules, validate, health } = consumer;
  const isChecked = program !== undefined || validate.length + health.length > 0;
  if (verb !== "reload" || type !== "unit" || modules.length === 0 || skipped || isChecked) return [];
  const message = `the reload of ${name} cannot be confirmed: it may refuse the files, run on, and fail at its next start`;
  return [
    { message: `${message}; give the service a validate or health entry, or describe it in a Program` },
  ];
}

/** Warns of undeclared containers that mount a file which we change, since nothing restarts them. */
export function pinnedFileWarnings({ input, writes, readers }: Forecast): Diagnostic[] {
  const declared = new Set(readers.map(({ target }) => target));
  const others = (input.observation.live?.containers ?? []).filter(
    ({ name, running }) => running && !declared.has(containerId(name)),
  );
  return others.flatMap(({ name, config }) =>
    config.volumes.flatMap(({ type, source }) => {
      const place = type === "bind" && source ? followed(writes.before, source) : undefined;
      if (place === undefined || !writes.byPlace.has(place) || writes.before.outline(place).type !== "file")
        return [];
      return {
        message: `container ${name} mounts ${source} as a single file, and may use the old contents until it restarts`,
      };
    }),
  );
}

/** To restart every service would take the machine down, so a drop-in for all of them leaves most as they are. */
export function typeWideWarnings({ writes, input }: Forecast): Diagnostic[] {
  const places = input.observation.live ? [...writes.byPlace.keys()] : [];
  return places
    .filter((place) => /\/systemd\/system\/service\.d\/[^/]+\.conf$/.test(place))
    .map((place) => ({
      message: `${place} is for every service; those that the plan does not name take it at their next start`,
    }));
}

function editedByOthers(forecast: Forecast, reader: Reader, changed: readonly ChangedInput[]): string[] {
  const record = forecast.input.ledger.consumers.get(reader.target);
  const baseline = baselineOf(reader, record) ?? {};
  const { before, after } = forecast.inputsOf(reader);
  const overwritten = new Set(
    changed
      .filter(({ steps, unloaded }) => unloaded ?? steps.some(({ override }) => override))
      .map(({ id }) => id),
  );
  for (const id of record?.owed?.written ?? []) overwritten.add(id);
  return [...after].flatMap(([id, { label, key, paths }]) => {
    const loaded = baseline[id];
    const isEdited = loaded !== undefined && !overwritten.has(id) && !isRecordedAs(before.get(id), loaded);
    return isEdited ? [key ? `${label} in ${paths[0]}` : label] : [];
  });
}
