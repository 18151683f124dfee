import type { Position } from "#model/diagnostic.ts";
import { shellWords } from "../words.ts";
import { asSecrets, type Graph, type Group } from "./graph.ts";
import { literalOrText } from "./python.ts";
import { mistake, type Table } from "./values.ts";

const SECTION = /^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$/;
const CHILD = /^([^:\]\s]+)\s*(?:#.*)?$/;
const MAX_LINE_LENGTH = 100_000;

/** With `isSecret`, the file came out of the vault. */
export function readIni(graph: Graph, text: string, file: string, { isSecret }: { isSecret: boolean }): void {
  let [group, section]: [Group, string] = [graph.groups.get("ungrouped")!, "hosts"];
  // A group may be declared below the line that names it.
  const undeclared = new Map<string, Position>();
  const mention = (name: string, at: Position): Group => {
    if (!graph.groups.has(name)) undeclared.set(name, at);
    return graph.addGroup(name, at);
  };
  const marked = (vars: Table): Table => (isSecret ? asSecrets(vars) : vars);

  for (const [index, written] of text.split("\n").entries()) {
    const line = written.trim();
    if (line === "" || /^[#;]/.test(line)) continue;
    const at = { file, line: index + 1 };
    if (line.length > MAX_LINE_LENGTH)
      throw mistake(at, `this line is longer than ${MAX_LINE_LENGTH} characters`);
    const [, name, type = "hosts"] = SECTION.exec(line) ?? [];
    if (name !== undefined) {
      if (!["hosts", "children", "vars"].includes(type))
        throw mistake(at, `a section cannot be :${type}`, "Write [NAME], [NAME:children] or [NAME:vars].");
      [group, section] = [mention(name, at), type];
      if (type !== "vars") undeclared.delete(name);
    } else if (line.startsWith("[") && line.endsWith("]"))
      throw mistake(
        at,
        "this is not a section",
        "Write [NAME], [NAME:children] or [NAME:vars], with no spaces.",
      );
    else if (section === "vars")
      graph.setVariables(group.name, marked(variablesOf([line], at, (part) => part.trim())));
    else if (section === "children") {
      const child = CHILD.exec(line)?.[1];
      if (child === undefined) throw mistake(at, "this is not the name of a group");
      graph.addChild(group, mention(child, at), at);
    } else {
      const [pattern, ...assignments] = shellWords(line, { hasComments: true }) ?? [];
      if (pattern === undefined) throw mistake(at, "this line leaves a quote or a backslash open");
      if (/(?<!:):$|^---$/.test(pattern))
        throw mistake(
          at,
          "this is not a host",
          "An inventory is either INI or YAML. Put a port after the colon.",
        );
      graph.addHosts(pattern, group, marked(variablesOf(assignments, at, (part) => part)), at);
    }
  }
  for (const [name, at] of undeclared)
    throw mistake(at, `there is no group ${name}`, `Check its name, or add a section [${name}].`);
}

function variablesOf(assignments: string[], at: Position, tidy: (part: string) => string): Table {
  return new Map(
    assignments.map((assignment) => {
      const equals = assignment.indexOf("=");
      if (equals < 0)
        throw mistake(at, "a variable must be written NAME=VALUE", "Put a value that has spaces in quotes.");
      return [
        tidy(assignment.slice(0, equals)),
        { value: literalOrText(tidy(assignment.slice(equals + 1)), at), at },
      ];
    }),
  );
}
