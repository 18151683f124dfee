import { bytesOfText } from "../../model/bytes.ts";
import type { InstallClaim } from "../../model/claim.ts";
import { isTemplate, unitName } from "../../model/unit.ts";
import type { Complain, Lowering } from "./kind.ts";

export interface UnitFields {
  name: string;
  unit?: string;
  dropins?: Record<string, string>;
  enabled?: boolean;
  masked?: boolean;
}

const MAX_NAME_LENGTH = 255;

export function unitPath(unit: string): string {
  return `/etc/systemd/system/${unit}`;
}

/** The fields that are for a unit that runs. */
const RUNNING_FIELDS = ["state", "reads", "validate", "health"] as const;

type CheckedUnit = UnitFields & Partial<Record<(typeof RUNNING_FIELDS)[number], unknown>>;

export function checkUnit(service: CheckedUnit, refuse: Complain): void {
  const name = unitName(service.name);
  if (name.startsWith("@") || `${name}${service.dropins ? ".d" : ""}`.length > MAX_NAME_LENGTH)
    refuse(
      ["name"],
      "is not a unit's name",
      `It must not start with @, and has ${MAX_NAME_LENGTH} characters at most.`,
    );
  if (service.unit?.trim() === "")
    refuse(["unit"], "is empty, which systemd would take for a mask", "Leave it out, or write masked: true.");
  for (const dropin of Object.keys(service.dropins ?? {}))
    if (!/^[\w@:][\w@:.+-]{0,249}$/.test(dropin))
      refuse(["dropins", dropin], "must be named like a file, such as 10-limits or 10-limits.conf");
  if (service.masked) checkMask(service, refuse);
  for (const field of isTemplate(name) ? RUNNING_FIELDS : [])
    if (service[field] !== undefined)
      refuse(
        [field],
        "cannot be given for a template unit",
        `Give it for an instance: ${name.replace("@.", "@NAME.")}.`,
      );
}

function checkMask({ unit, enabled, state }: CheckedUnit, refuse: Complain): void {
  if (unit !== undefined)
    refuse(
      ["masked"],
      "cannot be given with unit: a unit whose file is in /etc cannot be masked",
      "Remove unit, or write enabled: false and state: stopped.",
    );
  if (enabled) refuse(["masked"], "cannot be given with enabled: true", "Remove one of the two.");
  if (state === "running")
    refuse(["masked"], "cannot be given with state: running", "Remove one of the two.");
}

export function lowerUnit(
  { name, unit, dropins = {}, enabled, masked }: UnitFields,
  lowering: Lowering,
): void {
  const { origin } = lowering;
  const install: InstallClaim = { primitive: "install", origin, unit: unitName(name) };
  const claimFile = (path: string, text: string): void =>
    lowering.claim({ primitive: "path", origin, path, wish: { type: "file", bytes: bytesOfText(text) } });

  if (unit !== undefined) claimFile(unitPath(install.unit), unit);
  for (const [dropin, text] of Object.entries(dropins))
    claimFile(`${unitPath(install.unit)}.d/${dropin.replace(/\.conf$/, "")}.conf`, text);
  if (enabled !== undefined) install.enabled = enabled;
  if (masked !== undefined) install.masked = masked;
  if (enabled !== undefined || masked !== undefined) lowering.claim(install);
}
