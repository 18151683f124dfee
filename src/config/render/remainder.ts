import type { Mapping } from "../documents/document.ts";
import { isMapping } from "../documents/pointer.ts";
import { checkShape, schemaOf } from "../documents/problems.ts";
import type { Kind, Pointer } from "../kinds/kind.ts";

/** Fields whose members mean something one by one, so that a bad one does not take the others with it. */
const ITEMISED = new Set(["reads", "commands", "volumes", "env_file"]);

/** For required fields. Only the consumer of a blocked entry is used, so they are never acted on. */
const STAND_INS: Mapping = { image: "unknown" };

/**
 * An entry without the fields at fault. A service or container that is already running still reads its files
 * while its module is blocked, and another module may change them.
 */
export function remainderOf(kind: Kind, entry: Mapping, faults: Pointer[]): unknown {
  const rest: Mapping = {};
  for (const [field, value] of Object.entries(entry)) {
    const members = new Set(faults.filter(([first]) => first === field).map(([, member]) => member));
    if (members.size === 0) rest[field] = value;
    else if (Object.hasOwn(STAND_INS, field)) rest[field] = STAND_INS[field];
    else if (ITEMISED.has(field) && !members.has(undefined)) rest[field] = without(value, members);
    // Without any commands, a service would be taken for a systemd unit.
    else if (field === "commands") rest[field] = {};
  }
  const checked = checkShape(schemaOf(kind), rest);
  return checked.problems ? undefined : checked.value;
}

function without(value: unknown, members: ReadonlySet<unknown>): unknown {
  if (Array.isArray(value)) return value.filter((_item, index) => !members.has(index));
  return isMapping(value)
    ? Object.fromEntries(Object.entries(value).filter(([key]) => !members.has(key)))
    : value;
}
