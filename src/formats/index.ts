import type { Bytes } from "../model/bytes.ts";
import type { FormatName } from "../model/part.ts";
import type { Format } from "./core/document.ts";
import { OpenFile } from "./core/open.ts";
import { declaredParts, type DeclaredParts, type EditEntry } from "./declaration.ts";
import { dockerEnv } from "./docker-env.ts";
import type { SharedFile } from "./editing.ts";
import { env } from "./env/index.ts";
import { hosts } from "./hosts/index.ts";
import { ini } from "./ini/index.ts";
import { json } from "./json/index.ts";
import { resolv } from "./resolv.ts";
import { sshd } from "./sshd/index.ts";
import { text } from "./text.ts";
import { toml } from "./toml/index.ts";
import { yaml } from "./yaml/index.ts";

export type { EditEntry } from "./declaration.ts";
export { wasAdded } from "./core/memory.ts";
export { envShadows } from "./env/shadows.ts";
export { inferFormat } from "./infer.ts";
export { describePart, overlap, partId } from "./parts.ts";
export { sshdShadow } from "./sshd/shadow.ts";
export { sshdValues, type Given } from "./sshd/values.ts";

const FORMATS: Record<FormatName, Format> = {
  json,
  yaml,
  toml,
  ini,
  env,
  "docker-env": dockerEnv,
  hosts,
  resolv,
  sshd,
  text,
};

/** Parses a file, or stands in for one that is missing. Throws a FormatError if it does not parse. */
export function openShared(format: FormatName, bytes: Bytes | undefined): SharedFile {
  return new OpenFile(FORMATS, format, bytes);
}

/** The parts that an entry of `edits` owns. Throws a FormatError for what the format cannot hold. */
export function partsOf(format: FormatName, entry: EditEntry, blockName: string): DeclaredParts {
  return declaredParts(FORMATS[format], entry, blockName);
}
