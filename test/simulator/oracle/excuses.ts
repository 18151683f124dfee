// What Lightfoot is not blamed for. Each excuse rests on something that the simulator itself did to that very service.

const isUnit = (name) => name.endsWith(".service");

/** The service, and the units that it cannot run without. */
function withRequired({ site }, name) {
  const required = site.services[name]?.requires;
  return required ? [name, ...withRequired({ site }, required)] : [name];
}

/** One failure must be undone cleanly. A fault that comes on top of it may leave its own service anywhere. */
export function wasFaultedInUndo(world, name) {
  return withRequired(world, name).some((each) => world.witness.faultedInUndo.includes(each));
}

/** Whether others stopped it, or a unit that it requires, while the command was under way. */
export function wasStoppedByOthers(world, name) {
  return withRequired(world, name).some((each) => world.witness.stoppedByOthers.includes(each));
}

/**
 * Whether it died of a start that Lightfoot cannot see. A status command does not tell a death from someone's stop,
 * so only a boot gives a death away, and under --root there is no boot ID.
 */
export function diedUnseen({ witness, site }, name) {
  const by = witness.fatalStarts[name];
  return by === "boot" ? site.underRoot : by === "others" && !isUnit(name);
}

/**
 * Whether others edited its input, which forbids its restart, and a boot killed it. The edit must have come first,
 * unless the service has no status command to show that it was dead already.
 */
export function diedAtBootWithDrift({ services, site, witness, boot }, name) {
  const { downBy, startedBy } = services[name];
  const isInTime = (edit) => edit.boot < boot || site.services[name].hasNoStatus;
  return (
    downBy === "its configuration" &&
    startedBy === "boot" &&
    witness.edited.some((edit) => edit.name === name && isInTime(edit))
  );
}

/** Whether the simulator gave Lightfoot a reason to leave a restart of this service to a later plan. */
export function mayBeOwed(world, name) {
  const { startedByOthers, edited, faulted } = world.witness;
  const isNear = (other) => withRequired(world, other).includes(name);
  return startedByOthers.some(isNear) || faulted.includes(name) || edited.some((edit) => edit.name === name);
}

/** Whether a boot started a service that had been down before Lightfoot could, and so perhaps amid its writes, or one on a torn file. */
export function bootedAmidWrites({ witness }, before) {
  if (witness.tornReadings.length > before.witness.tornReadings.length) return true;
  return Object.entries(witness.firstStarts).some(
    ([name, by]) => by === "boot" && !before.services[name]?.running,
  );
}
