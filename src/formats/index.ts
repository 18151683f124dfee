import type { Bytes } from "#model/bytes.ts";
import type { Syntax } from "#model/part.ts";
import { declaredParts, type DeclaredParts, type EditEntry } from "./core/declared.ts";
import type { Format, SharedFile } from "./core/document.ts";
import { OpenFile } from "./core/open.ts";
import { dockerEnv } from "./docker-env.ts";
import { env } from "./env/index.ts";
import { hosts } from "./hosts/index.ts";
import * as dialects from "./ini/dialects.ts";
import { guessedDialect } from "./ini/guessed.ts";
import { ini } from "./ini/index.ts";
import { json } from "./json.ts";
import * as grammars from "./keyvalue/grammars.ts";
import { keyValue } from "./keyvalue/index.ts";
import { resolv } from "./resolv.ts";
import { sshd } from "./sshd/index.ts";
import { commentedWith, text, xml } from "./text.ts";
import { toml } from "./toml/index.ts";
import { yaml } from "./yaml/index.ts";

export type { EditEntry } from "./core/declared.ts";
export {
  FormatError,
  type Edit,
  type Edited,
  type Setting,
  type SharedFile,
  unlessRefused,
} from "./core/document.ts";
export { wasAdded } from "./core/memory.ts";
export { envShadows } from "./env/index.ts";
export { describePart, lineLabel, overlap, partId, startsWith } from "./core/parts.ts";
export { matcherOf } from "./core/patterns.ts";
export { withoutPostgresqlQuotes } from "./keyvalue/grammars.ts";
export { decidesFirst, hbaRules } from "./pg-hba.ts";
export { accumulates as sshdAccumulates } from "./sshd/parse.ts";
export { sshdShadow, sshdValues, type Given } from "./sshd/effective.ts";
export { describeSyntax, formatsWith, inferFormat, syntaxOf, type DeclaredSyntax } from "./syntax.ts";

const FORMATS: Record<Syntax, Format> = {
  json,
  yaml,
  toml,
  ini: ini(guessedDialect),
  "ini/unknown": ini(() => dialects.UNKNOWN_READER),
  "ini/plain": ini(() => dialects.PLAIN),
  "ini/systemd": ini(() => dialects.SYSTEMD),
  "ini/php": ini(() => dialects.PHP),
  "ini/mysql": ini(() => dialects.MYSQL),
  "ini/python": ini(() => dialects.PYTHON),
  "ini/python-raw": ini(() => dialects.PYTHON_RAW),
  "ini/fail2ban": ini(() => dialects.FAIL2BAN),
  "ini/git": ini(() => dialects.GIT),
  "ini/samba": ini(() => dialects.SAMBA),
  "ini/openssl": ini(() => dialects.OPENSSL),
  "ini/krb5": ini(() => dialects.KRB5),
  "ini/properties": keyValue(grammars.PROPERTIES),
  "ini/sysctl": keyValue(grammars.SYSCTL),
  postgresql: keyValue(grammars.POSTGRESQL),
  keyvalue: keyValue(grammars.UNKNOWN_READER),
  "keyvalue/plain": keyValue(grammars.PLAIN),
  "keyvalue/redis": keyValue(grammars.REDIS),
  "keyvalue/login-defs": keyValue(grammars.LOGIN_DEFS),
  env,
  "env/pam": keyValue(grammars.PAM),
  "docker-env": dockerEnv,
  hosts,
  resolv,
  sshd,
  text,
  "text/pg-hba": text,
  "text/xml": xml,
  "text/html": commentedWith("<!--", "-->"),
  "text/c": commentedWith("/*", "*/"),
  "text/lua": commentedWith("--"),
  "text/zone": commentedWith(";"),
};

/** Parses a file. A missing one reads as empty. Throws a FormatError if it does not parse. */
export function openShared(format: Syntax, bytes: Bytes | undefined): SharedFile {
  return new OpenFile(FORMATS, format, bytes);
}

/** The parts that an entry of `edits` owns. Throws a FormatError for what the format cannot hold. */
export function partsOf(format: Syntax, entry: EditEntry, blockName: string): DeclaredParts {
  return declaredParts(FORMATS[format], entry, blockName);
}
