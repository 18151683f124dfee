import type { Disruption } from "../model/disruption.ts";
import type { Unit, UnitAction } from "../model/unit.ts";

type Units = ReadonlyMap<string, Unit>;

/** A unit file or a drop-in, by section and key. A repeated key holds its values in order. */
export type UnitSections = Record<string, Record<string, string | string[]>>;

/** A unit's file and then its drop-ins, in the order that systemd reads them. */
export interface DeclaredChange {
  before: UnitSections[];
  after: UnitSections[];
}

export declare function unitBlast(units: Units, name: string, action: UnitAction): Disruption[];
export declare function unitsStarted(units: Units, name: string, action: UnitAction): string[];
export declare function withDeclared(
  units: Units,
  changes: ReadonlyMap<string, DeclaredChange>,
): Map<string, Unit>;
