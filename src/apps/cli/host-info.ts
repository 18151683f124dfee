import { hostname } from "node:os";
import type { Document } from "#config/documents/index.ts";
import { realHost } from "#machine/host/real-host.ts";
import type { HostInfo } from "#model/facts.ts";
import type { MachineOptions } from "./options.ts";

/**
 * For the commands that look at no machine. They may run on a laptop or in CI, so this computer's facts are used only
 * if the documents name no other machine, or if `--root` asks for them.
 */
export function hostInfoFor(documents: readonly Document[], { root }: MachineOptions): HostInfo {
  const host = hostname();
  const names = [host, host.replace(/\..*/, "")].map((name) => name.toLowerCase());
  const isThisComputer =
    documents.some(({ kind, name }) => kind === "Machine" && names.includes(name.toLowerCase())) ||
    !documents.some(({ kind }) => kind === "Machine" || kind === "Pool");
  return {
    hostname: host,
    facts: root !== undefined || isThisComputer ? () => realHost(root).facts() : undefined,
  };
}
