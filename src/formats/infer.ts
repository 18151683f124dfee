import type { FormatName } from "../model/part.ts";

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
