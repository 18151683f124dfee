// A rollback pins each module that it changes, until that module is published with other content.
import { publicDigest } from "../../model/fingerprint.ts";
import { canonicalJson } from "../../model/value.ts";
import { moduleSetOf, type ModuleSet } from "./selection.ts";

type Spec = Record<string, unknown> | undefined;

export interface Pin {
  name: string;
  /** A digest of the module that was rolled back from. Absent where the rollback brings back one that was deleted. */
  rejected?: string;
  /** What is used in its place. Absent where the rollback leaves out one that was added. */
  earlier?: { spec: Spec };
}

export interface Pinned {
  pins: Pin[];
  used: ModuleSet;
  /** The modules that differ from what is published. */
  rolledBack: string[];
}

export function pinsBetween(from: ModuleSet, to: ModuleSet): Pin[] {
  const [rejected, earlier] = [byName(from), byName(to)];
  return [...new Set([...rejected.keys(), ...earlier.keys()])].toSorted().flatMap((name) => {
    const pin = { name, rejected: digestOf(rejected.get(name)), earlier: earlier.get(name) };
    return pin.rejected === digestOf(pin.earlier) ? [] : pin;
  });
}

/** Drops the pins whose module has changed. A missing module keeps its pin, since it may come back as it was. */
export function withPins(published: ModuleSet, given: readonly Pin[]): Pinned {
  if (given.length === 0) return { pins: [], used: published, rolledBack: [] };
  const modules = byName(published);
  const applies = ({ name, rejected }: Pin): boolean => digestOf(modules.get(name)) === rejected;
  const pins = given.filter((pin) => applies(pin) || !modules.has(pin.name));
  const applied = pins.filter(applies);
  for (const { name, earlier } of applied)
    if (earlier) modules.set(name, earlier);
    else modules.delete(name);
  const objects = [...modules.keys()].toSorted().map((name) => ({ name, ...modules.get(name) }));
  return { pins, used: moduleSetOf(objects), rolledBack: applied.map(({ name }) => name) };
}

function byName({ modules }: ModuleSet): Map<string, { spec: Spec }> {
  return new Map(
    modules.map((text) => {
      const { name, spec } = JSON.parse(text) as { name: string; spec: Spec };
      return [name, { spec }];
    }),
  );
}

function digestOf(module: { spec: Spec } | undefined): string | undefined {
  return module && publicDigest([canonicalJson(module)]).slice(0, 16);
}
