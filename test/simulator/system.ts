// The modules with packages, accounts and `commands`, the machine that they meet, and what others do to it.
import { nameOf } from "../../src/model/paths.ts";
import { ACCOUNT_TOOLS, rowOf } from "./host/accounts.ts";
import { LISTS, provideApt } from "./host/apt.ts";
import { configure, databaseOf, LOCK, runDpkg, unpack } from "./host/dpkg.ts";
import { someoneIn, write } from "./host/tool.ts";
import { sawInputEdited, seenIn } from "./oracle/system-witness.ts";
import { closeSystem, watchOthersFacts } from "./oracle/system.ts";

const [SETTINGS, BANNER, PORTAL] = ["/etc/wiki/wiki.json", "/etc/wiki/banner", "/etc/portal.conf"];
const INPUTS = "/etc/jobs";

const daemon = (name, version, { files, script = [], ...more }) => ({
  name,
  version,
  files: {
    [`/usr/lib/systemd/system/${name}.service`]: `[Service]\nExecStart=/usr/bin/${name}\n[Install]\nWantedBy=multi-user.target\n`,
    ...files,
  },
  afterInstall: [
    ...script,
    "systemctl daemon-reload",
    `systemctl enable ${name}.service`,
    `systemctl restart ${name}.service`,
  ].join("\n"),
  beforeRemoval: `systemctl stop ${name}.service`,
  ...more,
});

/** Version 0 has a script that fails. Version 3 brings other configuration files, and needs a newer mailer. */
const wikiPackage = (version) =>
  daemon("wiki", version, {
    fields: `Depends: wiki-data${version === "3" ? ", mailer (>= 2)" : ""}`,
    files: {
      [SETTINGS]: `${JSON.stringify({ wiki: { port: "default", era: version === "3" ? "new" : "old" } }, null, 2)}\n`,
      [BANNER]: version === "3" ? "new banner\n" : "banner\n",
    },
    script: ["grep -q ^wiki: /etc/passwd || useradd --system wiki", ...(version === "0" ? ["false"] : [])],
  });

export const REPOSITORY = [
  ...["0", "1", "2", "3"].map(wikiPackage),
  ...["1", "2"].map((version) => daemon("mailer", version, {})),
  ...["wiki-data", "editor", "telnet", "pager"].map((name) => ({ name, version: "1" })),
];

export const SYSTEM_FLAWS = {
  wiki: ["broken", "unknown", "invalid", "unhealthy", "fatal"],
  staff: ["invalid", "unhealthy", "fatal"],
  jobs: ["fatal", "failing"],
};

/** Someone else's service, on every machine that has packages. */
const mailer = { "mailer.service": { inputs: [], isOurs: true } };

export const SYSTEM_SERVICES = {
  wiki: {
    ...mailer,
    "wiki.service": { inputs: [{ path: SETTINGS, key: ["wiki", "port"] }, { path: BANNER }], isOurs: true },
  },
  staff: { ...mailer, "portal.service": { inputs: [{ path: PORTAL }] } },
  jobs: mailer,
};

const when = (condition, ...entries) => (condition ? entries : []);
const checked = (name) => ({
  name,
  validate: ["check", name],
  health: { command: ["probe", name], timeout: "1s" },
});
const keyOf = (version) => `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${String(version).repeat(43)} deploy`;

export const SYSTEM_SPECS = {
  wiki: ({ version, flaw, has: [banner, running, data] }, { system: { isPinned } }) => ({
    packages: [
      { name: "wiki", ...(isPinned && { version: { broken: "0", unknown: "7" }[flaw] ?? String(version) }) },
      ...when(data, { name: "wiki-data" }),
    ],
    edits: [{ path: SETTINGS, set: { wiki: { port: `${banner ? 1 : version} ${flaw}` } } }],
    files: when(banner, { path: BANNER, content: `banner ${version}\n`, owner: "wiki" }),
    services: [
      {
        ...checked("wiki.service"),
        ...(running && { enabled: true, state: "running" }),
        reads: [{ path: SETTINGS, keys: ["wiki.port"] }, { path: BANNER }],
      },
    ],
  }),
  staff: ({ version, flaw, has: [crew, alice, login] }) => ({
    groups: [{ name: "crew" }],
    users: [
      {
        name: "deploy",
        shell: `/bin/shell${version}`,
        groups: [...when(crew, "crew"), ...when(version === 1, "admins")],
        ...(login && { passwordHash: `$6$salt$hash${version}`, sshAuthorizedKeys: [keyOf(version)] }),
      },
      ...when(alice, { name: "alice", shell: "/bin/sh", groups: ["crew"] }),
    ],
    files: [
      { path: PORTAL, content: `portal ${crew ? 1 : version} ${flaw}\n`, owner: "deploy", group: "deploy" },
      ...when(alice, { path: `${INPUTS}/staff.conf`, content: `staff ${version}\n` }),
    ],
    services: [{ ...checked("portal.service"), reads: [{ path: PORTAL }] }],
  }),
  jobs: ({ version, flaw, has: [packages, setUp, sameFile] }) => ({
    packages: when(packages, { name: "editor" }, { name: "telnet", state: "absent" }),
    files: [
      {
        path: `${INPUTS}/jobs.conf`,
        content: `jobs ${sameFile ? 1 : version} ${flaw === "fatal" ? flaw : ""}\n`,
      },
    ],
    commands: [
      ...when(setUp, { name: "setup", run: ["job", "setup", `v${version}`] }),
      { name: "index", run: ["job", "index", "all", INPUTS], reads: [{ path: INPUTS }] },
      { name: "announce", run: ["job", "announce", flaw === "failing" ? "fatal" : "loudly"] },
    ],
    services: [],
  }),
};

/** As `dpkg --install` does it. */
function install(world, name, version) {
  const someone = someoneIn(world);
  runDpkg(someone, [() => unpack(someone, name, version), () => configure(someone, name)]);
}

/** Others change packages or accounts with the machine's tools. No original of such a change is promised. */
const toolSpot = (path, change, more) => ({
  path,
  isLate: true,
  isByTool: true,
  change: (world, mark) => watchOthersFacts(world, () => change(world, mark)),
  ...more,
});
const packageSpot = (change, more) => toolSpot("/var/lib/dpkg/status", change, more);
const runTool = (world, name, ...words) => ACCOUNT_TOOLS[name](someoneIn(world), words);

const shellSpot = (name) =>
  toolSpot("/etc/passwd", (world, mark) => runTool(world, "usermod", "--shell", `/bin/${mark}`, name), {
    applies: (world) => rowOf(world, "passwd", name) !== undefined,
  });

const inputSpot = (name, more) => ({
  path: `${INPUTS}/${name}`,
  change(world, mark, how) {
    const [path, value] = [`${INPUTS}/${name}`, how === "write" ? `${mark}\n` : undefined];
    world.disk.put(path, value && { type: "file", bytes: value }, ++world.now);
    sawInputEdited(world, nameOf(path), value);
  },
  ...more,
});

/** Another package is installed, whose run keeps dpkg's lock a little longer. */
const pager = packageSpot(
  (world, mark) => {
    install(world, "pager", `1+${mark}`);
    write(someoneIn(world), LOCK, String(world.now + 2000));
  },
  { isTheirs: true },
);

export const SYSTEM_SPOTS = {
  wiki: [
    { path: SETTINGS, key: ["wiki", "port"] },
    { path: SETTINGS, key: ["wiki", "note"], isTheirs: true },
    { path: BANNER },
    packageSpot((world, mark) => {
      if (databaseOf(world)["wiki-data"]?.status !== "installed") install(world, "wiki-data", "1");
      install(world, "wiki", `2+${mark}`);
    }),
    pager,
    // Their upgrade of the mailer is cut short, and the next run of apt finishes it. It does not come while
    // Lightfoot runs, which could rule that out only by holding dpkg's lock.
    packageSpot((world) => unpack(someoneIn(world), "mailer", "2"), {
      isTheirs: true,
      applies: ({ locks }) => locks.size === 0,
    }),
  ],
  staff: [
    { path: PORTAL },
    shellSpot("deploy"),
    shellSpot("alice"),
    toolSpot(
      "/etc/passwd",
      (world, mark) => {
        runTool(world, "useradd", mark);
        for (const group of ["admins", "crew"]) runTool(world, "gpasswd", "--add", mark, group);
      },
      { isTheirs: true },
    ),
    inputSpot("staff.conf"),
  ],
  jobs: [
    inputSpot("jobs.conf"),
    inputSpot("other.conf", { isTheirs: true }),
    // One that is installed again amid its removal cannot be told from the one that was planned for.
    packageSpot((world, mark) => install(world, "telnet", `1+${mark}`), {
      applies: (world) => !seenIn(world).facts["package telnet"],
    }),
    pager,
  ],
};

/** Gives the `modules` of a machine, and its `system`. */
export function systemMachineOf(random) {
  const modules = random.pick([
    ["wiki"],
    ["wiki"],
    ["staff"],
    ["jobs"],
    ["jobs", "staff"],
    ["wiki", "jobs"],
    ["staff", "wiki"],
  ]);
  return { modules, system: { isPinned: random.chance(0.8), hasLists: random.chance(0.7) } };
}

/** Gives a machine that has booted its tools, and others' packages and users. */
export function furnishSystem(world, machine) {
  const someone = someoneIn(world);
  provideApt(someone);
  if (machine.system.hasLists) write(someone, LISTS, "");
  write(someone, "/etc/passwd", "root:x:0:0::/root:/bin/sh\n");
  write(someone, "/etc/group", "root:x:0:\nadmins:x:27:\n");
  runTool(world, "useradd", "--create-home", "alice");
  runTool(world, "gpasswd", "--add", "alice", "admins");
  install(world, "mailer", "1");
  closeSystem(world, machine, () => true);
}
