import { FormatError, type SharedFile } from "#formats/index.ts";
import type { Bytes } from "#model/bytes.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Fingerprinter } from "#model/fingerprint.ts";
import { formatOf, type KeySpelling, type Syntax } from "#model/part.ts";
import type { Value } from "#model/value.ts";
import { openFile } from "../../primitives/disk/shared-edit.ts";

export const ABSENT_INPUT = "absent";

/** Names are shown and given to commands. Other text, such as a line of a private key, must be neither. */
const SETTING_NAME = /^!?[A-Za-z_][\w.-]{0,62}$/;

/** Fingerprints of what a file means to its reader. Where it does not parse, every byte counts for every key. */
export interface FileValues {
  /** Undefined where the file cannot tell. */
  pathOf(spelling: KeySpelling): string[] | undefined;
  /** The keys at the top, or in an ini file those of each section. Undefined where the file cannot tell. */
  settings(): string[][] | undefined;
  key(path: string[] | undefined): string;
  whole(): string;
  without(keys: string[][]): FileValues;
  /** The same file, read in another syntax or as bytes. */
  as(format: Syntax | undefined): FileValues;
}

/** How a file was read while less was known of it: as bytes, with a guessed or an unknown dialect, or as a shell would. */
const FORMER_SYNTAXES = [undefined, "ini", "ini/unknown", "env"] as const;

export function fingerprinted(
  values: FileValues,
  take: (values: FileValues) => string,
): { fingerprint(): string; formerFingerprints(): string[] } {
  return {
    fingerprint: () => take(values),
    formerFingerprints: () => FORMER_SYNTAXES.map((format) => take(values.as(format))),
  };
}

export function valuesIn(
  read: () => Bytes | undefined,
  format: Syntax | undefined,
  fingerprint: Fingerprinter,
  { isRemainder = false } = {},
): FileValues {
  const parsed = <T>(ask: (file: SharedFile) => T): T | undefined => {
    if (format === undefined || formatOf(format) === "text") return undefined;
    try {
      return ask(openFile("", format, read()));
    } catch (error) {
      if (error instanceof Failure || error instanceof FormatError) return undefined;
      throw error;
    }
  };
  const ofBytes = (): string => {
    const bytes = read();
    return bytes === undefined ? ABSENT_INPUT : fingerprint.bytes(bytes);
  };
  const ofMeaning = (meaning: Value | undefined): string => {
    const value = isRemainder ? withoutEmptyTables(meaning) : meaning;
    return value === undefined ? ABSENT_INPUT : fingerprint.value(value);
  };
  const values: FileValues = {
    pathOf: (spelling) => parsed((file) => file.pathOf(spelling)),
    settings() {
      const keys = parsed((file) =>
        file.topKeys().flatMap((top) => {
          const section = format && formatOf(format) === "ini" ? file.meaning([top]) : undefined;
          const isSection = typeof section === "object" && section !== null && !Array.isArray(section);
          return isSection ? Object.keys(section).map((key) => [top, key]) : [[top]];
        }),
      );
      return keys?.every((key) => SETTING_NAME.test(key.at(-1) ?? "")) ? keys : undefined;
    },
    key: (path) => (path && parsed((file) => ofMeaning(file.meaning(path)))) ?? ofBytes(),
    whole: () => parsed((file) => ofMeaning(file.meaning())) ?? ofBytes(),
    as: (other) => valuesIn(read, other, fingerprint, { isRemainder }),
    without(keys) {
      if (keys.length === 0) return values;
      const drops = keys.map((path) => ({ op: "drop" as const, part: { type: "key" as const, path } }));
      const edited = parsed((file) => file.edit(drops, undefined));
      return edited ? valuesIn(() => edited.bytes, format, fingerprint, { isRemainder: true }) : values;
    },
  };
  return values;
}

/** Drops empty tables, so that removing the separately tracked keys leaves no trace in the fingerprint of the rest. */
function withoutEmptyTables(value: Value | undefined): Value | undefined {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  const members = Object.entries(value).flatMap(([key, member]) => {
    const rest = withoutEmptyTables(member);
    return rest === undefined ? [] : [[key, rest] as const];
  });
  return members.length === 0 ? undefined : Object.fromEntries(members);
}
