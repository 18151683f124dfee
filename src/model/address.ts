// An address is `TYPE:NAME`. It is a string because reports show it and the ledger stores it.
import type { Setting } from "./setting.ts";

export type Address<Type extends string> = `${Type}:${string}`;

export const MACHINE = "machine";

/** What a change can disturb. `access` is what a key or a membership lets someone do. */
export type Target = Address<"service" | "container" | "command" | "access"> | typeof MACHINE;

/** The key of a claim in the ledger: `path:PATH`, `part:PATH#PART`, `run:SERVICE`, `package:NAME#version`. */
export type ClaimId = Address<"path" | "part" | "permission" | "run" | "container" | Setting["type"]>;

/** What a step changes, as reports name it. */
export type Resource = Address<
  "file" | "directory" | "link" | "service" | "container" | "secret" | Setting["type"]
>;

export function addressOf<Type extends string>(type: Type, name: string): Address<Type> {
  return `${type}:${name}`;
}

export function hasType<Type extends string>(address: string, type: Type): address is Address<Type> {
  return address.startsWith(`${type}:`);
}

/** Undefined for `machine`, which has no type. */
export function typeIn(address: string): string | undefined {
  return /^([^:]*):/.exec(address)?.[1];
}

export function nameIn(address: Address<string> | typeof MACHINE): string {
  return address.slice(address.indexOf(":") + 1);
}

export function namesOfType(addresses: readonly string[], type: string): string[] {
  return addresses.flatMap((address) => (hasType(address, type) ? nameIn(address) : []));
}
