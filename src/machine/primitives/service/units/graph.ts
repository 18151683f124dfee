import { absentUnit, RELATIONS, type Relation, type Unit } from "#model/unit.ts";

/** Each unit under its name and its aliases. */
export type Units = ReadonlyMap<string, Unit>;

export interface Edge {
  unit: Unit;
  relation: Relation;
}

/** Dependencies in both directions. One unit is always the same object, so it can be a key. */
export class UnitGraph {
  readonly units: Unit[];
  readonly #byName = new Map<string, Unit>();
  readonly #forward = new Map<Unit, Edge[]>();
  readonly #backward = new Map<Unit, Edge[]>();

  constructor(units: Units, order: "ascending" | "descending") {
    const byOwnName = new Map([...units.values()].map((unit) => [unit.name, unit]));
    for (const [name, unit] of units) this.#byName.set(name, byOwnName.get(unit.name) ?? unit);
    for (const unit of byOwnName.values()) {
      for (const name of [unit.name, ...unit.aliases]) this.#byName.set(name, unit);
    }
    this.units = [...byOwnName.values()].toSorted((a, b) => (a.name < b.name ? -1 : 1));
    for (const unit of this.units) {
      for (const relation of RELATIONS) {
        for (const name of unit.dependencies[relation]) this.#join(unit, relation, this.unit(name));
      }
    }
    if (order === "ascending") return;
    for (const edges of [...this.#forward.values(), ...this.#backward.values()]) edges.reverse();
  }

  /** A unit that was not observed is assumed to start. Otherwise the job would count as refused, and hide its collateral. */
  unit(name: string): Unit {
    const unit = this.#byName.get(name) ?? { ...absentUnit(name), loadState: "loaded", canStart: true };
    this.#byName.set(name, unit);
    return unit;
  }

  dependencies(unit: Unit, ...relations: Relation[]): Edge[] {
    return (this.#forward.get(unit) ?? []).filter(({ relation }) => relations.includes(relation));
  }

  dependents(unit: Unit, ...relations: Relation[]): Edge[] {
    return (this.#backward.get(unit) ?? []).filter(({ relation }) => relations.includes(relation));
  }

  #join(from: Unit, relation: Relation, to: Unit): void {
    if (from === to) return;
    append(this.#forward, from, { unit: to, relation });
    append(this.#backward, to, { unit: from, relation });
  }
}

function append(edges: Map<Unit, Edge[]>, unit: Unit, edge: Edge): void {
  const list = edges.get(unit);
  if (list === undefined) edges.set(unit, [edge]);
  else list.push(edge);
}
