// The two inventories that are trees: Ansible's YAML, and the JSON that `ansible-inventory --list` prints.
import { didYouMean } from "#config/documents/nearest.ts";
import type { Position } from "#model/diagnostic.ts";
import { asSecrets, type Graph, type Group } from "./graph.ts";
import { keyOf, mistake, type Member, type Table } from "./values.ts";

const SECTIONS = ["hosts", "children", "vars"];

function tableOf(member: Member | undefined, what: string): Table {
  if (member === undefined || member.value === null) return new Map();
  if (member.value instanceof Map) return member.value;
  throw mistake(
    member.at,
    `${what} must be a mapping`,
    "Write each name on its own line, with a colon after it and no - before it.",
  );
}

/** With `isSecret`, the file came out of the vault. */
export function readYamlInventory(graph: Graph, groups: Table, { isSecret }: { isSecret: boolean }): void {
  const marked = (vars: Table): Table => (isSecret ? asSecrets(vars) : vars);

  function readGroup(name: string, definition: Member): Group {
    const group = graph.addGroup(name, definition.at);
    for (const [section, member] of tableOf(definition, `the group ${name}`)) {
      const { value, at } = member;
      // Ansible only warns of this, and leaves out the hosts or variables that were meant.
      if (!SECTIONS.includes(section))
        throw mistake(
          at,
          `the group ${name} can have only hosts, children and vars`,
          didYouMean(section, SECTIONS),
        );
      const members: Table =
        typeof value === "string"
          ? new Map([[value, { value: null, at }]])
          : tableOf(member, `${section} of ${name}`);
      if (section === "vars") graph.setVariables(name, marked(members));
      else
        for (const [key, each] of members)
          if (section === "children") graph.addChild(group, readGroup(each.spelling ?? key, each), each.at);
          else
            graph.addHosts(each.spelling ?? key, group, marked(tableOf(each, "a host's variables")), each.at);
    }
    return group;
  }

  for (const [name, definition] of groups)
    // Such a key is a place for anchors, as in Ansible.
    if (definition.value === null || definition.value instanceof Map) {
      if (isOnlyForAnchors(definition)) graph.addGroup(name, definition.at);
      else readGroup(definition.spelling ?? name, definition);
    }
}

function isOnlyForAnchors({ value }: Member): boolean {
  const isSection = (key: string): boolean =>
    SECTIONS.includes(key) || didYouMean(key, SECTIONS) !== undefined;
  return value instanceof Map && value.size > 0 && ![...value.keys()].some(isSection);
}

export function isListing(groups: Table): boolean {
  return groups.has("_meta");
}

/** Its names have no ranges or ports, and an empty group appears only among its parents' children. */
export function readListing(graph: Graph, groups: Table, { isSecret }: { isSecret: boolean }): void {
  const marked = (vars: Table): Table => (isSecret ? asSecrets(vars) : vars);
  for (const [name, definition] of groups) {
    if (name === "_meta") continue;
    const { at } = definition;
    const group = graph.addGroup(name, at);
    const sections: Table = Array.isArray(definition.value)
      ? new Map([["hosts", definition]])
      : tableOf(definition, `the group ${name}`);
    for (const host of namesIn(sections.get("hosts"), at)) graph.addHost(host, group, at);
    for (const child of namesIn(sections.get("children"), at))
      graph.addChild(group, graph.addGroup(child, at), at);
    graph.setVariables(name, marked(tableOf(sections.get("vars"), `vars of ${name}`)));
  }
  for (const [name, vars] of tableOf(tableOf(groups.get("_meta"), "_meta").get("hostvars"), "hostvars")) {
    const host = graph.hosts.get(name);
    if (host) graph.combine(host.vars, marked(tableOf(vars, "a host's variables")));
  }
}

function namesIn(member: Member | undefined, at: Position): string[] {
  const list = member?.value ?? [];
  const names = Array.isArray(list) ? list.map(keyOf) : [undefined];
  if (names.every((name) => name !== undefined)) return names;
  throw mistake(member?.at ?? at, "this must be a list of names");
}
