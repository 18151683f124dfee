// Reads Ansible's inventories, and gives each host as a Machine with the variables that Ansible would give it.
import { dirname, join, resolve } from "node:path";
import type { MachineDocument } from "#config/documents/document.ts";
import { bareMachine } from "#config/render/machine-values.ts";
import { badInput } from "#os/errors.ts";
import type { AnsibleConfig } from "./config.ts";
import { InventoryFiles } from "./files.ts";
import { Graph, type Group, type Host } from "./graph.ts";
import { readIni } from "./ini.ts";
import { resolveAll } from "./references.ts";
import { isListing, readListing, readYamlInventory } from "./trees.ts";
import { Literal, mistake, type Table, type Value } from "./values.ts";
import { isProgram, Vault, type PasswordSource } from "./vault.ts";
import { parseYaml } from "./yaml.ts";

/** How the first line that is no comment begins. No INI inventory begins so. */
const YAML_START = /^(?:---|%YAML|\{|- |\[\s*["{]|(?:[^\s=]*[^\s=:])[ \t]*:(?:\s|$))/;

export class AnsibleInventory {
  readonly files: InventoryFiles;
  readonly #vault: Vault;
  readonly #graph: Graph;
  /** Those that may have `group_vars` and `host_vars`, from the weakest to the strongest. */
  readonly #folders: string[] = [];

  constructor({ merges }: AnsibleConfig, passwords: PasswordSource[]) {
    this.#vault = new Vault(passwords);
    this.files = new InventoryFiles(this.#vault);
    this.#graph = new Graph({ merges });
  }

  get groupNames(): string[] {
    return [...this.#graph.groups.keys()];
  }

  /** As in `-i web1,web2:2222`. */
  addList(list: string): void {
    const ungrouped = this.#graph.groups.get("ungrouped")!;
    for (const pattern of list.split(",").flatMap((each) => each.trim() || []))
      this.#graph.addHosts(pattern, ungrouped, new Map(), { file: "-i" });
  }

  /** `folder` is where its variables are. A pipe has none. */
  async addFile(file: string, bytes: Buffer, folder: string | undefined): Promise<void> {
    const pipeIt = `Let Ansible read it: -i <(ansible-inventory -i ${file} --list)`;
    if (folder !== undefined && isProgram(file, bytes))
      throw badInput(`${file} is a program, and Lightfoot runs no inventory`, pipeIt);
    if (file.endsWith(".toml")) throw badInput(`${file} is TOML, which is not read as an inventory`, pipeIt);
    const { text, isSecret } = await this.files.textOf(file, bytes);
    const firstLine = /^[ \t]*([^\s#;].{0,2000})/m.exec(text)?.[1] ?? "";
    if (YAML_START.test(firstLine)) {
      const groups = parseYaml(text, file, this.#vault) ?? new Map();
      if (!(groups instanceof Map))
        throw mistake(
          { file },
          "an inventory in YAML must be a mapping of groups",
          "A playbook is no inventory.",
        );
      if (typeof groups.get("plugin")?.value === "string")
        throw badInput(`${file} sets up an inventory plugin, and Lightfoot runs none`, pipeIt);
      // Ansible has already put the variables of the folders into it.
      if (isListing(groups)) return readListing(this.#graph, groups, { isSecret });
      readYamlInventory(this.#graph, groups, { isSecret });
    } else readIni(this.#graph, text, file, { isSecret });
    if (folder !== undefined && this.#folders.at(-1) !== folder) this.#folders.push(folder);
  }

  async machines(): Promise<MachineDocument[]> {
    const machines: MachineDocument[] = [];
    for (const host of this.#graph.hosts.values()) {
      const groups = this.#graph.groupsOf(host);
      const names = groups.map(({ name }) => name).toSorted();
      const table = await this.#variablesOf(host, groups);
      const { vars, secretVars } = resolveAll(table, builtInFor(host, names), (values) =>
        this.#graph.count(values, host.at),
      );
      machines.push({
        ...bareMachine(host.name),
        locate: () => host.at,
        labels: Object.fromEntries(names.map((name) => [name, "true"])),
        spec: { groups: names, vars, adopted: false },
        secretVars,
      });
    }
    return machines;
  }

  /** Ansible's precedence: whatever is in `group_vars` wins over a group's variables in the inventory itself. */
  async #variablesOf(host: Host, groups: Group[]): Promise<Table> {
    const all = this.#graph.groups.get("all")!;
    const inFolders = async (kind: string, owners: { name: string }[]): Promise<Table[]> => {
      const tables: Table[] = [];
      for (const folder of this.#folders)
        for (const { name } of owners) tables.push(...(await this.files.varsOf(join(folder, kind), name)));
      return tables;
    };
    const layers = [
      ...[all, ...groups].map(({ vars }) => vars),
      ...(await inFolders("group_vars", [all])),
      ...(await inFolders("group_vars", groups)),
      host.vars,
      ...(await inFolders("host_vars", [host])),
    ];
    return layers.reduce((lower, upper) => this.#graph.combine(lower, upper), new Map());
  }
}

function builtInFor({ name, at }: Host, groups: string[]): Map<string, Value> {
  const isAddress = /^[\d.]+$|:/.test(name);
  return new Map<string, Value>([
    ["inventory_hostname", new Literal(name)],
    ["inventory_hostname_short", new Literal(isAddress ? name : name.split(".")[0]!)],
    ["ansible_host", new Literal(name)],
    ["inventory_dir", new Literal(resolve(dirname(at.file)))],
    ["group_names", groups.map((group) => new Literal(group))],
  ]);
}
