// For each syntax: which files its reader reads, in which order, and which of two settings it heeds.
import { sshdAccumulates, type Setting } from "#formats/index.ts";
import type { Disk } from "#model/disk.ts";
import type { Syntax } from "#model/part.ts";
import { childOf, nameOf, parentOf } from "#model/paths.ts";
import { unitFilesOf, unitNamedBy } from "../../service/units/files.ts";
import { namesIn } from "./walk.ts";

export interface Layering {
  /**
   * Each list of patterns is what one reader reads, in order. A list that does not lead to the file does not count. With
   * none, the file is read by itself.
   */
  stacks?(path: string, disk: Disk): string[][];
  /** The pattern that a setting brings in. The key is empty for a line that is no `key = value`. */
  includes?(key: string, value: string, path: string[]): string | undefined;
  /** An included file starts in the section that includes it. */
  sharesSection?: boolean;
  /** A file that is read after all others, whose place they tell. */
  last?(stack: readonly string[], settings: readonly Setting[]): string | undefined;
  /** Why a file that no stack leads to has no effect: one of the same name hides it, or nothing includes it. */
  unread?: "hidden" | "not included";
  /** Equal for the settings that override each other, if that is not all of the path. */
  identity?(setting: Setting): unknown[];
  /** The paths, joined by dots, of the settings that add to each other. */
  addsUp?: { test(path: string): boolean };
  /** An empty value clears what has been added up. */
  resets?: boolean;
  /** Whether a setting builds on the earlier value, and so leaves it in effect. */
  extends?(setting: Setting): boolean;
  firstWins?: boolean;
}

const keyOf = ({ path }: Setting): string => path.at(-1) ?? "";

const SYSTEM_FOLDERS = ["/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"];

/** In the order of their names. A file hides those of the same name in the later folders. */
function dropIns(disk: Disk, name: string): string[] {
  const byName = new Map<string, string>();
  for (const folder of SYSTEM_FOLDERS.map((each) => childOf(each, name)).toReversed())
    for (const file of namesIn(disk, folder))
      if (/^[^.].*\.conf$/.test(file)) byName.set(file, childOf(folder, file));
  return [...byName.keys()].toSorted().flatMap((file) => byName.get(file) ?? []);
}

/** The stack for a file that is in the folder, and none for any other. */
const under =
  (folder: string, ...stack: string[]) =>
  (path: string): string[][] =>
    path.startsWith(folder) ? [stack] : [];

const postgresql: Layering = {
  stacks: (path) => [[path.replace(/(conf\.d\/[^/]+|postgresql\.auto\.conf)$/, "postgresql.conf")]],
  includes: (key, value) =>
    key === "include_dir" ? `${value}/*.conf` : /^include(_if_exists)?$/.test(key) ? value : undefined,
  // ALTER SYSTEM writes this one.
  last([main = ""], settings) {
    const data = settings.findLast((setting) => keyOf(setting) === "data_directory")?.value;
    return childOf(
      typeof data === "string" && data.startsWith("/") ? data : parentOf(main),
      "postgresql.auto.conf",
    );
  },
  unread: "not included",
};

const redis: Layering = {
  stacks: (path) =>
    path.startsWith("/etc/")
      ? ["/etc/redis/redis.conf", "/etc/redis.conf", "/etc/valkey/valkey.conf"].map((main) => [main])
      : [],
  includes: (key, value) => (key === "include" ? value : undefined),
  addsUp: /^(save|loadmodule|rename-command|user|sentinel)$/,
  resets: true,
  // Each class of clients has its own limit.
  identity: (setting) =>
    keyOf(setting) === "client-output-buffer-limit"
      ? [keyOf(setting), (setting.value as string).split(" ")[0]]
      : setting.path,
};

const mysql: Layering = {
  stacks: under("/etc/", "/etc/my.cnf", "/etc/mysql/my.cnf"),
  includes(key, value) {
    const [, isFolder, path] = (key === "" && /^!include(dir)?\s+(.+)/.exec(value)) || [];
    return isFolder ? `${path}/*.cnf` : path;
  },
  // The server reads all of these groups as one.
  identity: (setting) => [
    setting.path[0]?.replace(/^(server|client-server|galera|(mysqld|mariadbd?)(-[\d.]+)?)$/, "mysqld"),
    keyOf(setting).replace(/^(loose_)?((skip|disable|enable)_)?/, ""),
  ],
  addsUp:
    /\.(loose_)?(replicate_\w+_(db|table)|binlog_(do|ignore)_db|plugin_load_add|performance_schema_instrument|ignore_(db_dirs?|table)|optimizer_switch)$/,
};

const php: Layering = {
  stacks(path, disk) {
    if (/^\/etc\/php(\.ini$|\.d\/)/.test(path)) return [["/etc/php.ini", "/etc/php.d/*.ini"]];
    // Debian links these into the folder of each kind of server.
    const version = /^(.*)\/mods-available\/[^/]+$/.exec(path)?.[1];
    const folders = version
      ? namesIn(disk, version).map((name) => childOf(version, name))
      : [parentOf(path).replace(/\/conf\.d$/, "")];
    return path.endsWith(".ini")
      ? folders.map((folder) => [`${folder}/php.ini`, `${folder}/conf.d/*.ini`])
      : [];
  },
  // In php.ini a section is only a heading, but for those of one host or folder. PHP-FPM's sections are its pools.
  identity(setting) {
    const [section = "", key] = setting.path;
    const isPool =
      /^(pm|php_\w+|env|listen|user|group|ping|access|slowlog|request_\w+|ch(root|dir)|prefix|include|security|process|rlimit_\w+|clear_env|\w+_workers_output)\b/;
    const isScoped = /^(PATH|HOST)=/i.test(section) || isPool.test(key ?? "");
    return isScoped ? setting.path : [keyOf(setting)];
  },
  addsUp: /(^|\.)(include|(zend_)?extension)$|\[\]$/,
};

const fail2ban: Layering = {
  stacks(path) {
    const [, stem] =
      /^(.*\/(?:jail|fail2ban))\.d\/[^/]+$/.exec(path) ?? /^(.*)\.(?:conf|local)$/.exec(path) ?? [];
    return stem ? [[`${stem}.conf`, `${stem}.d/*.conf`, `${stem}.local`, `${stem}.d/*.local`]] : [];
  },
  extends: (setting) =>
    JSON.stringify(setting.value)
      .toLowerCase()
      .includes(`%(known/${keyOf(setting)})s`),
};

const git: Layering = {
  includes: (_key, value, path) =>
    path.join(".") === "include.path" && !value.startsWith("~") ? value : undefined,
  addsUp:
    /^(include|safe\.directory$)|\.(fetch|push|(push)?url|(push)?insteadof|helper|extraheader|hiderefs|merge)$/,
};

const SAMBA_SYNONYMS: [RegExp, string][] = [
  [/^(write?able|writeok)$/, "readonly"],
  [/^browsable$/, "browseable"],
  [/^public$/, "guestok"],
  [/^directory$/, "path"],
  [/^allowhosts$/, "hostsallow"],
  [/^denyhosts$/, "hostsdeny"],
  [/^(create|directory)mode$/, "$1mask"],
];

const samba: Layering = {
  stacks: under("/etc/samba/", "/etc/samba/smb.conf"),
  // A name with a % depends on the client.
  includes: (key, value) => (key === "include" && !value.includes("%") ? value : undefined),
  sharesSection: true,
  identity: (setting) => [
    ...setting.path.slice(0, -1),
    SAMBA_SYNONYMS.reduce((key, [synonym, name]) => key.replace(synonym, name), keyOf(setting)),
  ],
  addsUp: /(^|\.)(include|copy)$/,
};

const openssl: Layering = {
  includes(key, value) {
    const path = key === ".include" ? value : key === "" ? /^\.include\s+(.+)/.exec(value)?.[1] : undefined;
    return path === undefined || /\.(cnf|conf|config)$/.test(path) ? path : `${path}/*.c*nf`;
  },
  sharesSection: true,
  addsUp: /\.pragma$/,
};

const krb5: Layering = {
  stacks: under("/etc/krb5.conf", "/etc/krb5.conf"),
  includes(key, value) {
    const [, isFolder, path] = (key === "" && /^include(dir)?\s+(.+)/.exec(value)) || [];
    return isFolder ? `${path}/*` : path;
  },
  addsUp: /^(?!libdefaults\.|domain_realm\.)/,
  firstWins: true,
};

/** The words in the names of systemd's settings that take a list. */
const SYSTEMD_LISTS = [
  "^(Install|Address|Route|Network|Match)\\.",
  "\\.(Exec(Start|Stop|Reload|Condition)|Listen|Condition|Assert|On[A-Z]|Path[A-Z]|IPAddress|SocketBind|IO\\w+(Max|DeviceWeight))",
  "\\.(Documentation|Wants|Requires|Requisite|BindsTo|PartOf|Upholds|Conflicts|Before|After|Sockets|Symlinks)$",
  "\\.(DirectoryNotEmpty|DeviceAllow|SecureBits|CPUAffinity|TemporaryFileSystem|LogExtraFields|StandardInput(Text|Data))$",
  "\\.(Runtime|State|Cache|Logs|Configuration)Directory$",
  "\\.(Restrict(AddressFamilies|Namespaces|FileSystems|NetworkInterfaces)|SystemCall(Filter|Architectures|Log))$",
  "(Propagate|Capabilit|Credential|JoinsNamespaceOf|MountsFor)",
  "(Environment|EnvironmentFile|Paths|Directories|SupplementaryGroups|Images|ExitStatus|DNS|NTP|Domains|(Only|Exclude)Users)$",
];

const systemd: Layering = {
  stacks(path, disk) {
    const unit = unitNamedBy(path);
    if (unit !== undefined) return [unitFilesOf(disk, unit).paths];
    const name = /^\/(?:etc|run|(?:usr\/)?lib)\/(systemd\/[^/]+\.conf)(?:\.d\/[^/]+)?$/.exec(path)?.[1];
    return name ? [[`/etc/${name}`, ...dropIns(disk, `${name}.d`)]] : [];
  },
  unread: "hidden",
  addsUp: new RegExp(SYSTEMD_LISTS.join("|")),
  resets: true,
};

const sysctl: Layering = {
  stacks: (_path, disk) => [dropIns(disk, "sysctl.d")],
  unread: "hidden",
};

const env: Layering = {
  stacks: (path) =>
    /^\/etc\/default\/grub($|\.d\/)/.test(path) ? [["/etc/default/grub", "/etc/default/grub.d/*.cfg"]] : [],
  extends: (setting) =>
    typeof setting.value === "object" &&
    new RegExp(`\\$\\{?${keyOf(setting)}\\b`).test(JSON.stringify(setting.value)),
};

const sshd: Layering = {
  stacks: (path) => [[nameOf(path) === "sshd_config" ? path : path.replace(/\.d\/[^/]+$/, "")]],
  includes: (key, value, path) => (key === "include" && path.length === 1 ? value : undefined),
  addsUp: { test: (path) => path.includes(".") || sshdAccumulates(path) },
  unread: "not included",
  firstWins: true,
};

/** For a file that includes nothing, and in which a later line overrides an earlier one. */
const LAST_LINE: Layering = {};

export const LAYERINGS: Partial<Record<Syntax, Layering>> = {
  postgresql,
  "keyvalue/redis": redis,
  "keyvalue/login-defs": LAST_LINE,
  "ini/mysql": mysql,
  "ini/php": php,
  "ini/fail2ban": fail2ban,
  "ini/git": git,
  "ini/samba": samba,
  "ini/openssl": openssl,
  "ini/krb5": krb5,
  "ini/systemd": systemd,
  "ini/sysctl": sysctl,
  "ini/properties": LAST_LINE,
  env,
  "env/pam": LAST_LINE,
  "docker-env": LAST_LINE,
  sshd,
};
