import { hostname } from "node:os";
import type { Document } from "#config/documents/index.ts";
import { realHost } from "#machine/host/real-host.ts";
import type { HostInfo } from "#model/facts.ts";
import type { MachineOptions } from "./options.ts";

/**
 * For the commands that look at no machine. They may run on a laptop or in CI, so this computer's facts are used only
 * for a Machine of its name, for documents that name no machine, or if `--root` asks for them.
 */
export function hostInfoFor(documents: readonly Document[], { root }: MachineOptions): HostInfo {
  const host = hostname();
  const names = [host, host.replace(/\..*/, "")].map((name) => name.toLowerCase());
  const isForAny = root !== undefined || !documents.some(({ kind }) => kind === "Machine" || kind === "Pool");
  const isThisComputer = (machine: string): boolean =>
    names.includes(machine.toLowerCase()) &&
    documents.some(({ kind, name }) => kind === "Machine" && name === machine);
  return {
    hostname: host,
    facts: (machine) => (isForAny || isThisComputer(machine) ? realHost(root).facts() : undefined),
  };
}
