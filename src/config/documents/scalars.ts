import * as yaml from "js-yaml";
import { once } from "../../model/once.ts";
import { Unquoted } from "./doubts.ts";

/**
 * A number or a boolean that would not be printed the way it was written: `0644`, `1.10`, `True`.
 * Whether the spelling or the value is meant depends on where it stands.
 */
export class Spelled {
  readonly text: string;
  /** Undefined where readers of YAML disagree on it, or JSON cannot hold it. */
  readonly value: number | boolean | undefined;

  constructor(text: string, value: number | boolean) {
    const isExact =
      typeof value === "boolean" || (Math.abs(value) <= Number.MAX_SAFE_INTEGER && !/^[-+]?0\d/.test(text));
    this.text = text;
    this.value = isExact ? value : undefined;
  }
}

function keepingSpelling(tag: yaml.ScalarTagDefinition<number | boolean>): yaml.TagDefinition {
  return {
    ...tag,
    resolve(text, isExplicit, tagName) {
      const value = tag.resolve(text, isExplicit, tagName);
      return value === yaml.NOT_RESOLVED || String(value) === text ? value : new Spelled(text, value);
    },
  };
}

export function unquotedTag(): yaml.TagDefinition {
  return yaml.defineScalarTag("!unquoted", {
    implicit: true,
    resolve: (text) => (Unquoted.isDoubtful(text) ? new Unquoted(text) : yaml.NOT_RESOLVED),
    identify: () => false,
  });
}

const keyOf = (key: unknown): unknown => (key instanceof Spelled || key instanceof Unquoted ? key.text : key);

export const yamlSchema = once((): yaml.Schema => {
  const { mapTag } = yaml;
  const mappings: typeof mapTag = {
    ...mapTag,
    has: (mapping, key) => mapTag.has(mapping, keyOf(key)),
    addPair: (mapping, key, value) =>
      key === "__proto__" ? "a key cannot be named __proto__" : mapTag.addPair(mapping, keyOf(key), value),
  };
  const scalars = [yaml.boolCoreTag, yaml.intCoreTag, yaml.floatCoreTag].map(keepingSpelling);
  return yaml.CORE_SCHEMA.withTags(yaml.mergeTag, mappings, scalars, unquotedTag());
});
