import { groupBy } from "../../model/group-by.ts";
import type { Value } from "../../model/value.ts";
import { listOf } from "../core/collections.ts";
import { itemPuts, keyPut, plainTexts } from "../core/declared.ts";
import type { Format } from "../core/document.ts";
import { SEARCHED } from "../core/limits.ts";
import { FormatError } from "../editing.ts";
import { canonicalAddress, FAMILIES, familyOf } from "./addresses.ts";
import { addressOf, Hosts } from "./document.ts";
import { nameOf } from "./entries.ts";

function checkedPath([name = "", ...rest]: string[]): string[] {
  if (canonicalAddress(name) !== undefined) {
    throw new FormatError(`${name} is an address: the key is the host's name, and the address is its value`);
  }
  if (!/^[\w.-]+$/.test(name)) {
    throw new FormatError(`${JSON.stringify(name)} is not a host's name: give each name a key of its own`);
  }
  if (rest.length > 1 || rest.some((family) => !FAMILIES.includes(family))) {
    throw new FormatError(`only ipv4 or ipv6 can follow ${name} in a key of a hosts file`);
  }
  return [nameOf({ text: name }), ...rest];
}

/** The declared addresses of each name, family by family. */
function declared(values: Record<string, Value>): { path: string[]; addresses: string[]; isList: boolean }[] {
  return Object.entries(values).flatMap(([name, value]) => {
    const path = checkedPath([name]);
    const families = groupBy(new Set(plainTexts(path, listOf(value), addressOf)), familyOf);
    return Array.from(families, ([family, addresses]) => ({
      path: [...path, family],
      addresses,
      isList: Array.isArray(value),
    }));
  });
}

export const hosts: Format = {
  limit: SEARCHED,
  hasLines: true,
  path: checkedPath,
  set: (values) =>
    declared(values).map(({ path, addresses, isList }) =>
      keyPut(path, isList ? addresses : (addresses[0] as string)),
    ),
  add: (values) => declared(values).flatMap(({ path, addresses }) => itemPuts(path, addresses)),
  parse: (text, eol) => new Hosts(text, eol),
};
