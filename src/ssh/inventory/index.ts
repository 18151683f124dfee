// Which machines there are, how each is reached, and which of them a command is about.
import type { Document } from "#config/documents/document.ts";
import { ofKind } from "#config/render/scope.ts";
import { badInput } from "#os/errors.ts";
import type { InventoryHost } from "./host.ts";
import { limited } from "./limit.ts";
import { hostOfAnsible, hostOfMachine, hostOfOption } from "./machines.ts";
import { readSources, type SourceOptions } from "./sources.ts";

export interface InventoryOptions extends SourceOptions {
  limit?: string;
}

export interface Inventory {
  /** Every machine, whatever `--limit` says. Templates read them as `machines`. */
  hosts: InventoryHost[];
  /** The names of those that `-H` or `-i` gave. No other is ever logged in to. */
  given: ReadonlySet<string>;
  /** Those of them that `--limit` leaves. */
  chosen: ReadonlySet<string>;
}

/**
 * `documents` are those of `-f`, which may have Machines too. Without `runsCommands`, no program is run that only a file
 * names. Throws an InputError.
 */
export async function readInventory(
  options: InventoryOptions,
  documents: readonly Document[],
  { runsCommands = true } = {},
): Promise<Inventory> {
  const { limit } = options;
  const { paths, documents: listedDocuments, ansible } = await readSources(options, { runsCommands });
  const machines = [...ofKind([...documents], "Machine"), ...listedDocuments];
  const documentOf = new Map(machines.map((document) => [document.name, document]));
  const listed = [
    ...listedDocuments.map((document) => hostOfMachine(document)),
    ...ansible.hosts.map((host) => hostOfAnsible(host, documentOf.get(host.name), ansible.defaults)),
  ];
  const hosts = byName([...machines.map((document) => hostOfMachine(document)), ...listed]);
  const named = (options.host ?? []).map((text) => hostOfOption(text, [...hosts.values()]));
  const given = byName([...listed, ...named]);
  if (given.size === 0) throw badInput(`there are no machines in ${paths.join(", ")}`);
  const chosen = limit === undefined ? given : byName(limited([...given.values()], limit, ansible.groups));
  if (chosen.size === 0) throw badInput(`--limit ${limit} leaves no machine`);
  return {
    hosts: [...new Map([...hosts, ...given]).values()],
    given: new Set(given.keys()),
    chosen: new Set(chosen.keys()),
  };
}

/** The documents, with the inventory's Machines in place of their own. */
export function withHosts(documents: readonly Document[], { hosts }: Inventory): Document[] {
  return [...documents.filter(({ kind }) => kind !== "Machine"), ...hosts.map(({ document }) => document)];
}

function byName(hosts: readonly InventoryHost[]): Map<string, InventoryHost> {
  return new Map(hosts.map((host) => [host.document.name, host]));
}
