// Which format and dialect a file has. Its text is never asked, since a guess from it goes wrong without a word.
import { DIALECTS, formatOf, type Dialect, type FormatName, type Syntax } from "#model/part.ts";

/** What an edit, a read or a known program says about a file. */
export interface DeclaredSyntax {
  format?: FormatName | undefined;
  dialect?: Dialect | undefined;
}

const UNIT = "service|socket|timer|mount|automount|swap|path|slice|scope|target|network|netdev|link|nspawn";

/** The first match wins. A row with no syntax names files that a later row would get wrong. */
const SYNTAX_BY_PATH: [RegExp, Syntax | undefined][] = [
  [/\.jsonc?$/, "json"],
  [/\.ya?ml$/, "yaml"],
  [/\.toml$/, "toml"],
  [/\/postgresql(\.auto)?\.conf$|\/(postgresql|pgsql)\/(.+\/)?conf\.d\/[^/]+\.conf$/, "postgresql"],
  [/\/pg_hba\.conf$/, "text/pg-hba"],
  [/\/(redis|valkey)\.conf$|\/etc\/(redis|valkey)\/.+\.conf$/, "keyvalue/redis"],
  [/\/etc\/login\.defs(\.d\/[^/]+\.defs)?$/, "keyvalue/login-defs"],
  [/\/etc\/((chrony\/)?chrony\.conf|(ntpsec\/)?ntp\.conf|tor\/torrc)$/, "keyvalue"],
  [/\/(php(-\w+)?|\.user)\.ini$|\/etc\/(.+\/)?php[\d.]*(\.d)?\/.+\.ini$/, "ini/php"],
  [/\/php-fpm\.conf$|\/(php-fpm\.d|fpm\/pool\.d)\/[^/]+\.conf$/, "ini/php"],
  [/\/openssl[^/]*\.cnf$|\/etc\/(ssl|pki\/tls)\/.+\.cnf$/, "ini/openssl"],
  [/\/(\.?my|mariadb|mysqld?)\.cnf$|\/(mysql|mariadb|my\.cnf\.d)\/.+\.cnf$/, "ini/mysql"],
  [/\/etc\/fail2ban\/.+\.(conf|local)$/, "ini/fail2ban"],
  [/\/(\.?gitconfig|\.gitmodules|[^/]*\.git\/config|\.config\/git\/config)$/, "ini/git"],
  [/\/smb\.conf$/, "ini/samba"],
  [/\/(krb5|kdc)\.conf$|\/etc\/krb5\.conf\.d\/[^/]+$/, "ini/krb5"],
  [/\.properties$/, "ini/properties"],
  [/\/etc\/sysctl\.conf$|\/sysctl\.d\/[^/]+\.conf$/, "ini/sysctl"],
  [/\.(ini|cnf)$/, "ini/unknown"],
  [new RegExp(`/systemd/.+\\.(${UNIT})$`), "ini/systemd"],
  [/\/(?:[^/]+\.)?(service|socket|timer|mount|slice|target)\.d\/[^/]+\.conf$/, "ini/systemd"],
  [/\.(service|socket|timer|mount|automount|slice|target)$/, "ini/systemd"],
  [/\/(etc|lib|run)\/systemd\/([^/]+|.+\.d\/[^/]+)\.conf$/, "ini/systemd"],
  [/\/(NetworkManager|dnf|yum|sssd)\.conf$/, "ini/plain"],
  [/\/etc\/(NetworkManager\/conf\.d\/[^/]+\.conf|yum\.repos\.d\/[^/]+\.repo)$/, "ini/plain"],
  [/\/containers\/(registries|storage|containers)\.conf(\.d\/[^/]+\.conf)?$/, "toml"],
  [/\/crio\.conf(\.d\/[^/]+)?$/, "toml"],
  [/\/etc\/hosts$/, "hosts"],
  [/\/(stub-)?resolv\.conf$/, "resolv"],
  [/\/sshd_config(\.d\/[^/]+)?$/, "sshd"],
  [/\/etc\/sysconfig\/(ip6?tables|ebtables|arptables|nftables\.conf)$/, undefined],
  [/\/etc\/(default|sysconfig)\/[^/]+$/, "env"],
  [/\/etc\/default\/grub\.d\/[^/]+\.cfg$/, "env"],
  [/\/etc\/environment$/, "env/pam"],
  [/\/etc\/(locale\.conf|vconsole\.conf)$/, "env"],
  [/\.env$/, "env"],
  [/\.(xml|xsd|xslt?|svg|plist)$|\/(fonts|dbus-1)\/.+\.conf$/, "text/xml"],
  [/\.html?$/, "text/html"],
  [/\.(css|[cm]?js|php)$/, "text/c"],
  [/\.(lua|sql)$/, "text/lua"],
  [/\.zone$|\/bind\/(.+\/)?db\.[^/]+$/, "text/zone"],
];

export function inferFormat(path: string): Syntax | undefined {
  return SYNTAX_BY_PATH.find(([pattern]) => pattern.test(`/${path}`))?.[1];
}

/** The formats that have the dialect. */
export function formatsWith(dialect: Dialect): FormatName[] {
  return Object.entries(DIALECTS).flatMap(([format, names]: [string, readonly Dialect[]]) =>
    names.includes(dialect) ? (format as FormatName) : [],
  );
}

/**
 * A declared dialect wins, then what the file's `reader` is known to read, and then the path. The last two count only if
 * they are of the declared format. Undefined if nothing tells, or if the declared format has no such dialect.
 */
export function syntaxOf(
  path: string,
  { format, dialect }: DeclaredSyntax,
  reader?: Syntax,
): Syntax | undefined {
  const told = [reader === "ini" ? undefined : reader, inferFormat(path)].filter(
    (each) => each !== undefined,
  );
  if (dialect !== undefined) {
    const formats = formatsWith(dialect).filter((each) => each === (format ?? each));
    const chosen = formats.find((each) => told.map(formatOf).includes(each)) ?? formats[0];
    return dialect === "sh" ? chosen : chosen && (`${chosen}/${dialect}` as Syntax);
  }
  const loose = format ?? (reader === "ini" ? reader : undefined);
  if (loose === undefined) return told[0];
  return told.find((each) => isKindOf(each, loose)) ?? (loose === "ini" ? "ini/unknown" : loose);
}

/** People say `ini` of any file with a key on each line, and `env` of any file of variables. */
function isKindOf(syntax: Syntax, format: FormatName): boolean {
  const own = formatOf(syntax);
  if (format === "ini") return own === "ini" || own === "postgresql" || own === "keyvalue";
  return own === format || (format === "env" && own === "docker-env");
}

/** As a message names it. */
export function describeSyntax(syntax: Syntax): string {
  return syntax.replace("/unknown", "").replace(/\/(.*)/, " in the dialect $1");
}
