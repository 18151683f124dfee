// Which machines there are, how each is reached, and which of them a command is about.
import type { Document } from "#config/documents/document.ts";
import { loadDocuments } from "#config/load/index.ts";
import { ofKind } from "#config/render/scope.ts";
import { badInput } from "#os/errors.ts";
import type { InventoryHost } from "./host.ts";
import { limited } from "./limit.ts";
import { hostOfMachine, hostOfOption } from "./machines.ts";

export interface InventoryOptions {
  host?: string[];
  inventory?: string[];
  limit?: string;
  vaultPasswordFile?: string;
  identity?: string[];
}

export interface Inventory {
  /** Every machine, whatever `--limit` says. Templates read them as `machines`. */
  hosts: InventoryHost[];
  /** The names of those that `-H` or `-i` gave. No other is ever logged in to. */
  given: ReadonlySet<string>;
  /** Those of them that `--limit` leaves. */
  chosen: ReadonlySet<string>;
}

/** `documents` are those of `-f`, which may have Machines too. Throws an InputError. */
export async function readInventory(
  options: InventoryOptions,
  documents: readonly Document[],
): Promise<Inventory> {
  const { inventory: paths = [], identity: identities = [], limit } = options;
  const listed = ofKind(await loadDocuments(paths, { identities }), "Machine").map(hostOfMachine);
  const hosts = byName([...ofKind([...documents], "Machine").map(hostOfMachine), ...listed]);
  const named = (options.host ?? []).map((text) => hostOfOption(text, [...hosts.values()]));
  const given = byName([...listed, ...named]);
  if (given.size === 0) throw badInput(`there are no machines in ${paths.join(", ")}`);
  const chosen = limit === undefined ? given : byName(limited([...given.values()], limit));
  if (chosen.size === 0) throw badInput(`--limit ${limit} leaves no machine`);
  return {
    hosts: [...new Map([...hosts, ...given]).values()],
    given: new Set(given.keys()),
    chosen: new Set(chosen.keys()),
  };
}

function byName(hosts: readonly InventoryHost[]): Map<string, InventoryHost> {
  return new Map(hosts.map((host) => [host.document.name, host]));
}
