// The hosts and groups of all inventories together.
import { MAX_DEPTH, MAX_TOTAL_VALUES } from "#config/documents/limits.ts";
import type { Position } from "#model/diagnostic.ts";
import { expandHosts, MAX_HOSTS, tooMany } from "./host-patterns.ts";
import { keyOf, mistake, revealed, Secret, type Member, type Table, type Value } from "./values.ts";

export interface Group {
  name: string;
  at: Position;
  parents: Set<Group>;
  priority: number;
  vars: Table;
}

export interface Host {
  name: string;
  at: Position;
  /** Those that list it themselves. */
  groups: Set<Group>;
  vars: Table;
}

export class Graph {
  readonly groups = new Map<string, Group>();
  readonly hosts = new Map<string, Host>();
  /** Ansible's `hash_behaviour = merge`. */
  readonly #merges: boolean;
  readonly #depths = new Map<Group, number>();
  #work = 0;

  constructor({ merges }: { merges: boolean }) {
    this.#merges = merges;
    for (const name of ["all", "ungrouped"]) this.addGroup(name, { file: "" });
  }

  addGroup(name: string, at: Position): Group {
    if (!this.groups.has(name)) {
      checkName(name, "group", at);
      this.groups.set(name, { name, at, parents: new Set(), priority: 1, vars: new Map() });
    }
    return this.groups.get(name)!;
  }

  addChild(parent: Group, child: Group, at: Position): void {
    if (child.name === "all") throw mistake(at, "the group all cannot be in another group");
    child.parents.add(parent);
  }

  addHost(name: string, group: Group | undefined, at: Position, port?: number): void {
    if (!this.hosts.has(name)) {
      checkName(name, "host", at);
      if (this.hosts.size === MAX_HOSTS) throw tooMany(at);
      const vars: Table = new Map(port ? [["ansible_port", { value: port, at }]] : []);
      this.hosts.set(name, { name, at, groups: new Set(), vars });
    }
    this.count(1, at);
    if (group) this.hosts.get(name)!.groups.add(group);
  }

  addHosts(pattern: string, group: Group, vars: Table, at: Position): void {
    const { names, port } = expandHosts(pattern, at);
    for (const name of names) {
      this.addHost(name, group, at, port);
      this.setVariables(name, vars);
    }
  }

  /** As in Ansible, a name that both a group and a host have means the group. */
  setVariables(owner: string, vars: Table): void {
    const group = this.groups.get(owner);
    const others = new Map(vars);
    const priority = group && vars.get("ansible_group_priority");
    if (priority) {
      const text = keyOf(revealed(priority.value)) ?? "";
      if (!/^\s*[-+]?\d+(\.\d+)?\s*$/.test(text))
        throw mistake(priority.at, "ansible_group_priority must be a number");
      group.priority = parseInt(text, 10);
      others.delete("ansible_group_priority");
    }
    this.combine((group ?? this.hosts.get(owner)!).vars, others);
  }

  /** Lays variables over others. */
  combine(lower: Table, upper: Table): Table {
    for (const [name, member] of upper) {
      this.count(1, member.at);
      lower.set(name, this.#merges ? this.#merged(lower.get(name), member) : member);
    }
    return lower;
  }

  #merged(lower: Member | undefined, upper: Member): Member {
    const tables = [lower?.value ?? null, upper.value].map(membersOf);
    return tables[0] && tables[1] ? { ...upper, value: this.combine(tables[0], tables[1]) } : upper;
  }

  /** Ranges and groups multiply what a small file holds. */
  count(values: number, at: Position): void {
    if ((this.#work += values) > MAX_TOTAL_VALUES)
      throw mistake(
        at,
        `the inventory's hosts have more than ${MAX_TOTAL_VALUES} variables and groups in all`,
        "Split it.",
      );
  }

  /** Every group of the host but `all`, from the weakest to the strongest. Call it once all is read. */
  groupsOf(host: Host): Group[] {
    const groups = new Set([...host.groups].filter(({ name }) => name !== "ungrouped"));
    for (const group of groups) for (const parent of group.parents) groups.add(parent);
    groups.delete(this.groups.get("all")!);
    if (groups.size === 0) return [this.groups.get("ungrouped")!];
    this.count(groups.size, host.at);
    for (const group of groups) this.#depthOf(group, []);
    const depthOf = (group: Group): number => this.#depths.get(group)!;
    return [...groups].toSorted(
      (a, b) => depthOf(a) - depthOf(b) || a.priority - b.priority || (a.name < b.name ? -1 : 1),
    );
  }

  /** The longest way to it from `all`. */
  #depthOf(group: Group, below: Group[]): number {
    if (group.name === "all") return 0;
    if (below.includes(group)) throw mistake(group.at, `the group ${group.name} is among its own children`);
    if (below.length > MAX_DEPTH) throw mistake(group.at, `groups are nested more than ${MAX_DEPTH} deep`);
    if (!this.#depths.has(group)) {
      const above = Array.from(group.parents, (parent) => this.#depthOf(parent, [...below, group]));
      this.#depths.set(group, 1 + above.reduce((a, b) => Math.max(a, b), 0));
    }
    return this.#depths.get(group)!;
  }
}

/** A copy of a mapping. If it is secret, so is each member. */
function membersOf(value: Value): Table | undefined {
  const table = revealed(value);
  if (!(table instanceof Map)) return undefined;
  return value instanceof Secret ? asSecrets(table) : new Map(table);
}

export function asSecrets(table: Table): Table {
  return new Map(
    Array.from(table, ([name, member]) => [name, { ...member, value: new Secret(member.value) }]),
  );
}

function checkName(name: string, what: string, at: Position): void {
  if (name.trim() === "") throw mistake(at, `a ${what} has no name`);
  if (/[\p{Cc}\p{Cf}]/u.test(name))
    throw mistake(at, `a ${what}'s name holds an invisible character`, "Type it again.");
}
