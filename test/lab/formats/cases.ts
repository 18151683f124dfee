// For each format and dialect: a file's name, the files that people have, and the programs that read it.
import fc from "fast-check";

const PIECES = [
  ..."\"'\\$#;=:{}[]()`~!&*|<>%,-^?@/. \t",
  ..."a b 1 é 😀 ${X} $x %% \\n \\t none yes E_ALL PHP_OS C:\\tmp 010 1.0 64MB".split(" "),
  "  ",
  " #",
  " ;",
];
const PLAIN = ["a", "b1", "/srv/x", "10", " ", ".", "-"];

/** Values from bug reports, and then random ones. Half the pieces are harmless, so that some values suit every reader. */
const REPORTED = [
  "*",
  "a;b",
  "#fff",
  "p#q",
  "a b$c",
  "C:\\tmp",
  "it's",
  '"a b"',
  "100%",
  "a b",
  "/srv/x",
  "",
];
const piece = fc.oneof(fc.constantFrom(...PIECES), fc.constantFrom(...PLAIN));
const TEXT = fc.string({ unit: piece, minLength: 1, maxLength: 5 });

export interface Syntax {
  /** The file's name, which tells its syntax unless `declared` does. */
  name: string;
  declared?: object;
  readers: string[];
  /** N stands for the case's number. */
  key: string;
  section?: string;
  /** KEY stands for the key. Undefined is a missing file. */
  files: (string | undefined)[];
  /** Its folder, where the reader looks in only one. */
  folder?: string;
  values?: fc.Arbitrary<string>;
  edit?: (value: string) => object;
  /** What the reader should see, where the manual says that its own notation is passed on. */
  expected?: (value: string) => string;
  skips?: RegExp;
  /** The least share of the values that must be written. */
  least: number;
}

const sectioned = (...files: string[]) => ({
  key: "value",
  section: "s",
  files: [undefined, "[s]\nother = theirs\n[t]\nKEY = theirs\n", ...files],
});
const PYTHON_FILES = ["[s]\nVALUE: old\n\n  more = old\nother: theirs\n", "[s]\n  other = theirs\n  KEY =\n"];
const VARIABLES = {
  key: "VN",
  files: [undefined, "KEY=old\nOTHER=theirs\n", 'KEY="old"\n', "KEY='old' # why\n"],
};
const octet = fc.integer({ min: 1, max: 254 });

export const SYNTAXES: Record<string, Syntax> = {
  postgresql: {
    name: "postgresql.conf",
    readers: ["postgres"],
    key: "restore_command",
    files: [
      undefined,
      "KEY = 'it''s'\t\t# why\nport = 1\n",
      "KEY = 'first'\nRESTORE_COMMAND old\n#KEY = ''\n",
    ],
    least: 1,
  },
  "keyvalue/redis": {
    name: "redis.conf",
    readers: ["redis-server"],
    key: "masterauth",
    files: [undefined, 'KEY first\nMasterAuth "old one"\ntimeout 0\n', "# KEY <password>\ntimeout   0"],
    least: 1,
  },
  "keyvalue/login-defs": {
    name: "etc/login.defs",
    readers: ["shadow"],
    key: "ENCRYPT_METHOD",
    files: [undefined, "KEY\t/first\nKEY        /var/mail\n", 'UMASK\t\t022\nKEY "/old"\n'],
    least: 0.5,
  },
  "ini/php": {
    name: "etc/php/8.2/cli/conf.d/99-ours.ini",
    readers: ["php"],
    ...sectioned(),
    files: [undefined, "[s]\nother = theirs\n", '[s]\nKEY = "old" ; why\n', "[s]\nKEY =\n"],
    expected: (value) => ({ yes: "1", E_ALL: "32767" })[value] ?? value,
    skips: /^[~(]*E_ALL.|^[~(]+E_ALL/,
    least: 0.8,
  },
  "ini/mysql": {
    name: "my.cnf",
    readers: ["my_print_defaults"],
    ...sectioned("[S]\nKEY\t= 'old' # why\n", "[s]\nKEY\n"),
    least: 1,
  },
  "ini/git": {
    name: ".gitconfig",
    readers: ["git"],
    ...sectioned('[S]\n\tVALUE = "old" ; why\n', "[s]\n\tKEY # why\n"),
    least: 1,
  },
  "ini/python": {
    name: "app.ini",
    declared: { dialect: "python" },
    readers: ["ConfigParser"],
    ...sectioned(...PYTHON_FILES),
    least: 0.6,
  },
  "ini/python-raw": {
    name: "app.ini",
    declared: { dialect: "python-raw" },
    readers: ["RawConfigParser"],
    ...sectioned(...PYTHON_FILES),
    least: 0.6,
  },
  "ini/fail2ban": {
    name: "etc/fail2ban/jail.local",
    readers: ["fail2ban"],
    ...sectioned(...PYTHON_FILES, "[s]\nKEY = old ; why\n"),
    least: 0.5,
  },
  "ini/samba": {
    name: "smb.conf",
    readers: ["testparm"],
    key: "comment",
    section: "s",
    files: ["[s]\n   path = /srv\n", "[S]\n   Com ment = old \\\n more\n   path = /srv\n"],
    least: 0.5,
  },
  "ini/openssl": {
    name: "openssl.cnf",
    readers: ["libcrypto"],
    ...sectioned("dir = .\n[ s ]\nKEY\t= $dir/old\t# why\n"),
    least: 1,
  },
  "ini/krb5": {
    name: "krb5.conf",
    readers: ["libkrb5"],
    ...sectioned('[s]\n\tKEY = "old"\n\tR = {\n\t\tKEY = theirs\n\t}\n'),
    least: 1,
  },
  "ini/properties": {
    name: "app.properties",
    readers: ["java"],
    key: "app.value",
    files: [
      undefined,
      "KEY = first\nKEY : old \\\n   more\nother=theirs\n",
      "KEY\n",
      "! why\nother theirs\n",
    ],
    least: 1,
  },
  "ini/sysctl": {
    name: "sysctl.d/ours.conf",
    readers: ["sysctl"],
    key: "kernel.domainname",
    files: [undefined, "; why\n-kernel/domainname = old\n"],
    least: 0.6,
  },
  "ini/systemd": {
    name: "readerN.service",
    folder: "/etc/systemd/system",
    readers: ["systemd"],
    key: "SyslogIdentifier",
    section: "Service",
    files: ["[Service]\nExecStart=/bin/true\n", "[Service]\nKEY=old \\\n# why\n more\nExecStart=/bin/true\n"],
    skips: /%/,
    least: 0.5,
  },
  "ini/unknown": {
    name: "app.ini",
    readers: ["ConfigParser", "RawConfigParser", "fail2ban", "php", "my_print_defaults", "git", "libcrypto"],
    ...sectioned(),
    files: [undefined, "[s]\nKEY = old\n"],
    least: 0.15,
  },
  env: {
    name: "app.env",
    readers: ["sh", "EnvironmentFile"],
    ...VARIABLES,
    files: VARIABLES.files.slice(0, 3),
    least: 1,
  },
  "env/pam": { name: "etc/environment", readers: ["pam_env", "sh"], ...VARIABLES, least: 0.5 },
  "docker-env": {
    name: "app.list",
    declared: { format: "docker-env" },
    readers: ["docker"],
    ...VARIABLES,
    least: 1,
  },
  sshd: {
    name: "sshd_config",
    readers: ["sshd"],
    key: "ForceCommand",
    files: [undefined, "forcecommand=old\nMatch User x\n  KEY theirs\n"],
    least: 0.5,
  },
  hosts: {
    name: "etc/hosts",
    readers: ["getent"],
    key: "db",
    files: [undefined, "10.0.0.1\tweb DB www # why\n", "# 10.0.0.2 db\n127.0.0.1 localhost"],
    values: fc.oneof(
      fc.tuple(octet, octet).map((two) => `10.0.${two.join(".")}`),
      octet.map((one) => `fd00::${one}`),
      TEXT,
    ),
    least: 0.3,
  },
  resolv: {
    name: "resolv.conf",
    readers: ["res_ninit"],
    key: "search",
    files: [undefined, "search first\nnameserver 10.0.0.1\nsearch old older\n"],
    expected: (value) => value.trim().replaceAll(/[ \t]+/g, " "),
    least: 0.3,
  },
  json: {
    name: "app.json",
    readers: ["json"],
    key: "value",
    files: [undefined, '{"KEY": 1, "other": 2}'],
    least: 1,
  },
  toml: {
    name: "app.toml",
    readers: ["tomllib"],
    key: "value",
    files: [undefined, "KEY = 'old' # why\n[t]\n"],
    least: 1,
  },
  yaml: {
    name: "app.yaml",
    readers: ["PyYAML"],
    key: "value",
    files: [undefined, "KEY: 'old' # why\n", "{KEY: 1}\n"],
    least: 1,
  },
  "text/xml": {
    name: "app.xml",
    readers: ["expat"],
    key: "v",
    files: ['<?xml version="1.0"?>\n<!-- why -->\n<root a="1">\n  <other/>\n</root>\n'],
    edit: (value) => ({ block: `<v>${value}</v>`, before: "</root>" }),
    least: 0.7,
  },
};

export function valuesOf(
  { values = TEXT, skips }: Syntax,
  search: { seed: number; numRuns: number },
): string[] {
  return [...new Set([...REPORTED, ...fc.sample(values, search)])].filter((value) => !skips?.test(value));
}
