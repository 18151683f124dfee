// The graph as it will be once unit files and drop-ins have been written, and systemd has read them.
import {
  absentUnit,
  dependenciesFrom,
  isTemplate,
  RELATIONS,
  type Relation,
  type Unit,
} from "#model/unit.ts";
import { type UnitSections } from "./files.ts";
import { partsOfName } from "./names.ts";
import { expandSpecifiers } from "./specifiers.ts";
import type { Units } from "./graph.ts";

/** A unit's file and then its drop-ins, in the order that systemd reads them. */
export interface DeclaredChange {
  before: UnitSections[];
  after: UnitSections[];
  /** Whether it will be enabled, which gives `[Install]` its effect. As it is now, if not given. */
  enabled?: boolean;
}

interface Dependency {
  from: string;
  relation: Relation;
  to: string;
}

type Keys = readonly (readonly [section: string, key: string, relation: Relation])[];

/** The keys that add a relation with another name than their own. */
const OTHER_KEYS: Keys = [
  ["Unit", "BindTo", "BindsTo"],
  ["Unit", "PropagateReloadTo", "PropagatesReloadTo"],
  ["Service", "Sockets", "Wants"],
  ["Service", "Sockets", "After"],
];
/** These give the named unit a dependency on this one. */
const BACKWARD_KEYS: Keys = [
  ["Unit", "Before", "After"],
  ["Unit", "StopPropagatedFrom", "PropagatesStopTo"],
  ["Unit", "ReloadPropagatedFrom", "PropagatesReloadTo"],
  ["Unit", "PropagateReloadFrom", "PropagatesReloadTo"],
  ["Service", "Sockets", "Triggers"],
];
const INSTALL_KEYS: Keys = [
  ["Install", "WantedBy", "Wants"],
  ["Install", "RequiredBy", "Requires"],
  ["Install", "UpheldBy", "Upholds"],
];

/** A change to a template is a change to each of its instances. `units` is left as it was. */
export function withDeclared(units: Units, changes: ReadonlyMap<string, DeclaredChange>): Map<string, Unit> {
  const ownName = (name: string): string => units.get(name)?.name ?? name;
  const changed = new Map<string, Unit>();
  const current = (name: string): Unit | undefined => changed.get(ownName(name)) ?? units.get(name);
  const dropped: Dependency[] = [];
  const added: Dependency[] = [];
  for (const [declared, change] of changes) {
    for (const name of isTemplate(declared) ? instancesOf(declared, units, changes) : [ownName(declared)]) {
      const unit = current(name) ?? absentUnit(name);
      const wasEnabled = /^(enabled|generated)/.test(unit.enablement);
      changed.set(name, withSettings(unit, change));
      dropped.push(...dependenciesIn(name, change.before, wasEnabled));
      added.push(...dependenciesIn(name, change.after, change.enabled ?? wasEnabled));
    }
  }
  const edit = ({ from, relation, to }: Dependency, change: "add" | "drop"): void => {
    const unit = current(from);
    if (unit === undefined) return;
    const others = unit.dependencies[relation].filter((name) => ownName(name) !== ownName(to));
    const list = change === "add" ? [...others, ownName(to)].toSorted() : others;
    const dependencies = dependenciesFrom((each) => (each === relation ? list : unit.dependencies[each]));
    // A target or a socket has nothing to reload, but takes the job to pass it on.
    const passesReload = !unit.name.endsWith(".service") && dependencies.PropagatesReloadTo.length > 0;
    changed.set(unit.name, { ...unit, dependencies, canReload: unit.canReload || passesReload });
  };
  for (const dependency of dropped) edit(dependency, "drop");
  for (const dependency of added) edit(dependency, "add");
  return new Map([...[...units].map(([name, unit]) => [name, current(name) ?? unit] as const), ...changed]);
}

function instancesOf(template: string, units: Units, changes: ReadonlyMap<string, unknown>): string[] {
  const names = new Set([...[...units.values()].map((unit) => unit.name), ...changes.keys()]);
  return [...names].filter((name) => name !== template && name.replace(/@.*\./, "@.") === template);
}

function withSettings(unit: Unit, { before, after }: DeclaredChange): Unit {
  /** Undefined where neither side has the key: it may come from a file that we were not given. */
  const setting = (section: string, key: string): string | undefined =>
    valuesOf(after, section, key).at(-1) ?? (valuesOf(before, section, key).length > 0 ? "" : undefined);
  const flag = (section: string, key: string, otherwise: boolean): boolean => {
    const value = setting(section, key);
    return value === undefined ? otherwise : /^(1|y|yes|t|true|on)$/i.test(value);
  };
  const appears = unit.loadState !== "loaded" && after.length > 0;
  const reload = setting("Service", "ExecReload");
  const type = setting("Service", "Type") ?? unit.type;
  return {
    ...unit,
    loadState: appears ? "loaded" : unit.loadState,
    canStart: !flag("Unit", "RefuseManualStart", !appears && !unit.canStart),
    canReload: type === "notify-reload" || (reload === undefined ? unit.canReload : reload !== ""),
    type: type === "" && unit.name.endsWith(".service") ? "simple" : type,
    remainAfterExit: flag("Service", "RemainAfterExit", unit.remainAfterExit),
    stopWhenUnneeded: flag("Unit", "StopWhenUnneeded", unit.stopWhenUnneeded),
  };
}

/** Dependencies only add up: an empty value does not clear the earlier ones, as it does for other lists. */
function dependenciesIn(name: string, files: readonly UnitSections[], enabled: boolean): Dependency[] {
  const named = (keys: Keys): { relation: Relation; other: string }[] =>
    keys.flatMap(([section, key, relation]) =>
      valuesOf(files, section, key)
        .flatMap((value) => value.match(/\S+/g) ?? [])
        .map((word) => ({ relation, other: expand(word, name) })),
    );
  const forward = named([
    ...RELATIONS.map((relation) => ["Unit", relation, relation] as const),
    ...OTHER_KEYS,
  ]);
  const backward = named(enabled ? [...BACKWARD_KEYS, ...INSTALL_KEYS] : BACKWARD_KEYS);
  return [
    ...forward.map(({ relation, other }) => ({ from: name, relation, to: other })),
    ...backward.map(({ relation, other }) => ({ from: other, relation, to: name })),
    ...socketDependencies(name, files),
  ];
}

function socketDependencies(name: string, files: readonly UnitSections[]): Dependency[] {
  if (!name.endsWith(".socket") || files.length === 0) return [];
  const service = valuesOf(files, "Socket", "Service").at(-1) ?? name.replace(/socket$/, "service");
  return [
    { from: name, relation: "Triggers", to: expand(service, name) },
    { from: expand(service, name), relation: "After", to: name },
  ];
}

function valuesOf(files: readonly UnitSections[], section: string, key: string): string[] {
  return files.flatMap((file) => file[section]?.[key] ?? []).map((value) => value.trim());
}

/** Fills in the specifiers that come from a unit's name. A bare template gets the unit's instance. */
function expand(word: string, name: string): string {
  const { prefix, instance } = partsOfName(name);
  const expanded = expandSpecifiers(word, name);
  return isTemplate(expanded) ? expanded.replace("@", () => `@${instance || prefix}`) : expanded;
}
