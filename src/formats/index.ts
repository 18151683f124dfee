import type { Bytes } from "#model/bytes.ts";
import type { FormatName } from "#model/part.ts";
import { declaredParts, type DeclaredParts, type EditEntry } from "./core/declared.ts";
import type { Format, SharedFile } from "./core/document.ts";
import { OpenFile } from "./core/open.ts";
import { dockerEnv } from "./docker-env.ts";
import { env } from "./env/index.ts";
import { hosts } from "./hosts/index.ts";
import { ini } from "./ini/index.ts";
import { json } from "./json.ts";
import { resolv } from "./resolv.ts";
import { sshd } from "./sshd/index.ts";
import { text } from "./text.ts";
import { toml } from "./toml/index.ts";
import { yaml } from "./yaml/index.ts";

export type { EditEntry } from "./core/declared.ts";
export { FormatError, type Edit, type Edited, type SharedFile, unlessRefused } from "./core/document.ts";
export { wasAdded } from "./core/memory.ts";
export { envShadows } from "./env/index.ts";
export { describePart, overlap, partId, startsWith } from "./core/parts.ts";
export { sshdShadow, sshdValues, type Given } from "./sshd/effective.ts";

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

/** Parses a file. A missing one reads as empty. Throws a FormatError if it does not parse. */
export function openShared(format: FormatName, bytes: Bytes | undefined): SharedFile {
  return new OpenFile(FORMATS, format, bytes);
}

/** The parts that an entry of `edits` owns. Throws a FormatError for what the format cannot hold. */
export function partsOf(format: FormatName, entry: EditEntry, blockName: string): DeclaredParts {
  return declaredParts(FORMATS[format], entry, blockName);
}

const UNIT = "service|socket|timer|mount|automount|swap|path|slice|scope|target|network|netdev|link|nspawn";

/** The first match wins. A row with no format names files that a later row would get wrong. */
const FORMAT_BY_PATH: [RegExp, FormatName | undefined][] = [
  [/\.jsonc?$/, "json"],
  [/\.ya?ml$/, "yaml"],
  [/\.toml$/, "toml"],
  [/\.(ini|cnf)$/, "ini"],
  [new RegExp(`/systemd/.+\\.(${UNIT})$`), "ini"],
  [/\/(?:[^/]+\.)?(service|socket|timer|mount|slice|target)\.d\/[^/]+\.conf$/, "ini"],
  [/\.(service|socket|timer|mount|automount|slice|target)$/, "ini"],
  [/\/(etc|lib|run)\/systemd\/([^/]+|.+\.d\/[^/]+)\.conf$/, "ini"],
  [/\/(smb|krb5|kdc|NetworkManager|dnf|yum|sssd)\.conf$/, "ini"],
  [/\/etc\/(krb5\.conf\.d\/[^/]+|NetworkManager\/conf\.d\/[^/]+\.conf|yum\.repos\.d\/[^/]+\.repo)$/, "ini"],
  [/\/containers\/(registries|storage|containers)\.conf(\.d\/[^/]+\.conf)?$/, "toml"],
  [/\/crio\.conf(\.d\/[^/]+)?$/, "toml"],
  [/\/etc\/hosts$/, "hosts"],
  [/\/(stub-)?resolv\.conf$/, "resolv"],
  [/\/sshd_config(\.d\/[^/]+)?$/, "sshd"],
  [/\/etc\/sysconfig\/(ip6?tables|ebtables|arptables|nftables\.conf)$/, undefined],
  [/\/etc\/(default|sysconfig)\/[^/]+$/, "env"],
  [/\/etc\/default\/grub\.d\/[^/]+\.cfg$/, "env"],
  [/\/etc\/(environment|locale\.conf|vconsole\.conf)$/, "env"],
  [/\.env$/, "env"],
];

export function inferFormat(path: string): FormatName | undefined {
  return FORMAT_BY_PATH.find(([pattern]) => pattern.test(`/${path}`))?.[1];
}
