// What the schema cannot tell: a value that a real machine takes in each field, and one that it refuses.
//
// A field that is not listed gets a word, and a kind that is not listed gets only its name. If that does not work, the
// test fails until the field has a line here.
//
// In a value, WORD, NUMBER and TAIL (three parts of an address) stand for text that is new each time, and that is what
// the test looks for. Anywhere, NAME is the name of the case, and ROUND is `good` or `bad`.
import { sha256, tarOf } from "../../downloads/support.ts";
import { IMAGE } from "../support/lived-in.ts";

export interface Sample {
  good?: string;
  /** Without it, the entry gets another good value, and its kind's `failing` fields. */
  bad?: string;
  /** More fields of the entry, and those that it has only in the round that fails. */
  entry?: object;
  failing?: object;
  /** More lists of the module, likewise. */
  beside?: object;
  failingBeside?: object;
  /** Shell text that readies the host. It has the values in $GOOD and $BAD. */
  prepare?: string;
  /** The good value is the name of another entry, so it is no secret. */
  isName?: boolean;
  /** Some kernels and versions of Docker lack it, and then the good value fails too. */
  isOptional?: boolean;
}

/** Both print their arguments. `say` notes them in /run/said, and `refuse` fails. */
export const TOOLS = {
  say: 'echo "$@" | tee -a /run/said',
  refuse: 'echo "$@"; env; echo "$@" >&2; for each; do ls -l "$each"; cat "$each"; done; exit 1',
};

const INPUT = { files: [{ path: "/etc/NAME.json", content: '{"round": "ROUND"}' }] };
const READS = [{ path: "/etc/NAME.json" }];
const PEM = "-----BEGIN CERTIFICATE-----\nWORD\n-----END CERTIFICATE-----";

const ARCHIVE = await tarOf({ file: "text" });
const SERVED = "http://127.0.0.1/archive";
const MISMATCH = { sha256: "0".repeat(64) };

/** Shell text that gives the host's nginx something to serve, and makes a repository. */
export const ORIGINS = `echo ${ARCHIVE.toString("base64")} | base64 -d >/var/www/html/archive
printf plain >/var/www/html/plain
git init -q /root/origin; echo text >/root/origin/file; git -C /root/origin add file
git -C /root/origin -c user.name=t -c user.email=t@example.org commit -qm first`;

export const KIND_SAMPLES: Record<string, Sample> = {
  secrets: {
    entry: { generate: { key: {} } },
    failingBeside: { commands: [{ name: "use", run: ["refuse"] }] },
  },
  certificates: { failing: { issuer: "nonesuch" } },
  users: { failing: { uid: 0 } },
  directories: { entry: { path: "/srv/NAME" }, failing: { owner: "nonesuch" } },
  files: {
    entry: { path: "/srv/NAME", content: "ROUND" },
    failing: { validate: ["refuse", "{}"] },
  },
  downloads: {
    entry: { path: "/srv/NAME", url: SERVED, sha256: sha256(ARCHIVE), extract: true },
    failing: MISMATCH,
  },
  checkouts: { entry: { path: "/srv/NAME", repository: "/root/origin" }, failing: { ref: "nonesuch" } },
  links: { entry: { path: "/srv/NAME" }, failing: { path: "/etc/hosts/NAME" } },
  edits: {
    entry: { path: "/srv/NAME.json", set: { round: "ROUND" } },
    failing: { validate: ["refuse", "{}"] },
  },
  registries: {
    entry: { host: "NAME.localhost:9", username: "someone", password: "something" },
    failingBeside: { containers: [{ name: "NAME", image: "NAME.localhost:9/nothing" }] },
  },
  commands: { entry: { run: ["say"] }, beside: INPUT, failing: { run: ["refuse"] } },
  services: {
    entry: { commands: { restart: ["say"] }, reads: READS },
    beside: INPUT,
    failing: { validate: ["refuse"] },
  },
  containers: {
    entry: { image: IMAGE, command: ["sleep", "9999"], network_mode: "none", stop_grace_period: "0s" },
    failing: { runtime: "nonesuch" },
  },
};

const PATH = { good: "/srv//WORD/." };
const NUMBER = { good: "NUMBER" };
const TIME = { good: "NUMBERms" };
const ADDRESS = { good: "10.TAIL" };
const PAIR = { good: "WORD=WORD" };
const LIMIT = { ...NUMBER, isOptional: true };
const MISSING = { bad: "WORD" };
const NEW_GROUP = { ...MISSING, prepare: "groupadd $GOOD" };
const NEW_FILE = { good: "/srv/WORD", bad: "/srv/WORD", prepare: "touch $GOOD" };

const AS_TEXT = { path: "/srv/NAME", format: "text", set: undefined };
const LANDMARKS = 'printf "%s\\n" "$GOOD" "$BAD" >/srv/NAME';

const SAID = ["grep", "-q", "^NAME ROUND", "/run/said"];
const argument = (within: (argv: string[]) => object): Sample => ({
  ...MISSING,
  entry: within(["say", "NAME", "ROUND"]),
  failing: within(["refuse"]),
});
const permissions = (kind: string, mode: string, failing = {}): Record<string, Sample> => ({
  [`${kind}.[].mode`]: { good: `0${mode}`, bad: `2${mode}`, failing: { ...failing, owner: "nonesuch" } },
  [`${kind}.[].owner`]: { ...MISSING, prepare: "useradd $GOOD", failing },
  [`${kind}.[].group`]: { ...NEW_GROUP, failing },
});
const reading = (kind: string): Record<string, Sample> => ({
  [`${kind}.[].reads.[].path`]: { ...PATH, entry: { reads: [{}, ...READS] } },
  [`${kind}.[].reads.[].keys.[]`]: { entry: { reads: [{ ...READS[0], keys: ["round"] }] } },
  [`${kind}.[].reads.[].keys.[].[]`]: { entry: { reads: [{ ...READS[0], keys: [[], "round"] }] } },
});
/** The host's nginx and sshd answer on every address of loopback, and nothing does on port 9. */
const probing = (kind: string): Record<string, Sample> => {
  // A probe runs only after a restart, which a new label gives a container.
  const again = kind === "containers" ? { labels: { round: "ROUND" } } : {};
  const failing = { ...again, health: { timeout: "1ms" } };
  return {
    [`${kind}.[].health.http`]: { good: "http://127.TAIL/?WORD", bad: "http://127.TAIL:9/WORD", failing },
    [`${kind}.[].health.tcp`]: { good: "127.TAIL:22", bad: "127.TAIL:9", failing },
    [`${kind}.[].health.command.[]`]: {
      ...MISSING,
      entry: { health: { command: ["say"] } },
      failing: { ...again, health: { command: ["refuse"], timeout: "1ms" } },
    },
    [`${kind}.[].health.timeout`]: { ...TIME, entry: { health: { tcp: 22 } } },
  };
};
const unit = (more: object) => ({ commands: undefined, reads: undefined, state: "running", ...more });
const STARTS = "[Service]\nType=exec\nExecStart=/bin/sh -c 'echo WORD; exec sleep 9999'\n";
const DIES = "[Service]\nType=exec\nExecStart=/WORD\n";

const BRIDGED = { network_mode: undefined };
const mount = (more: object) => ({ volumes: [{ type: "volume", target: "/data", ...more }] });
const onNetwork = (subnet: string, sample: Sample): Sample => ({
  ...sample,
  entry: { networks: { NAME: {} } },
  prepare: `docker network create ${subnet} NAME`,
});
const NEW_DEVICE = { good: "/dev/WORD", bad: "/dev/WORD", prepare: "ln -s /dev/null $GOOD" };
const check = (sample: Sample): Sample => ({ ...sample, entry: { healthcheck: { disable: true } } });
const CHECK = { interval: "1s", retries: 1 };

/** The fields that must stand beside those whose path starts so. */
export const CONTEXTS: Record<string, object> = {
  "commands.[].reads.[].": { reads: READS },
  "containers.[].reads.[].": { reads: READS },
  "containers.[].env_file.[].": { env_file: [{ path: "/etc/default/locale" }] },
  "containers.[].ports.[]": BRIDGED,
  "containers.[].ports.[].": { ports: [{ target: 80 }] },
  "containers.[].volumes.[].": mount({}),
  "containers.[].networks.": BRIDGED,
  "containers.[].devices.[].": { devices: [{ source: "/dev/null", target: "/dev/other" }] },
};

const within = (kind: string, samples: Record<string, Sample>) =>
  Object.fromEntries(Object.entries(samples).map(([field, sample]) => [`${kind}.[].${field}`, sample]));

export const FIELD_SAMPLES: Record<string, Sample> = {
  ...within("secrets", {
    "generate.*.length": { good: "3917" },
    "from.command.[]": { entry: { generate: undefined, from: { command: ["echo"] } } },
    "from.timeout": { ...TIME, entry: { generate: undefined, from: { command: ["echo", "NAME-output"] } } },
  }),
  ...within("certificates", {
    issuer: {
      ...MISSING,
      good: "NAME-ca",
      isName: true,
      beside: { certificates: [{ name: "NAME-ca", isCA: true }] },
    },
    "ipAddresses.[]": ADDRESS,
    duration: { good: "NUMBERm" },
    renewBefore: { good: "NUMBERs" },
  }),
  "packages.[].version": { good: "1.0+WORD", bad: "2.0+WORD" },
  "groups.[].gid": { ...NUMBER, bad: "NUMBER", prepare: "groupadd --gid $BAD NAME-other" },
  ...within("users", {
    uid: { ...NUMBER, bad: "NUMBER", prepare: "useradd --no-user-group --uid $BAD NAME-other" },
    primaryGroup: NEW_GROUP,
    "groups.[]": NEW_GROUP,
    home: { ...PATH, bad: "/etc/hosts/WORD", entry: { sshAuthorizedKeys: ["ssh-ed25519 AAAA someone"] } },
    shell: PATH,
    passwordHash: { good: "$6$WORD$WORD" },
    "sshAuthorizedKeys.[]": { good: "ssh-ed25519 WORD WORD" },
  }),
  ...permissions("directories", "751"),
  "directories.[].fileMode": {
    good: "0461",
    bad: "2461",
    entry: { source: "/etc/skel" },
    failing: { owner: "nonesuch" },
  },
  ...permissions("files", "460"),
  ...permissions("edits", "620", { path: "/srv/NAME-new.json" }),
  ...within("files", {
    base64: {
      good: "WORD",
      bad: "WORDA",
      entry: { content: undefined },
      failing: KIND_SAMPLES.files.failing,
    },
    "validate.[]": argument((validate) => ({ validate })),
  }),
  ...permissions("downloads", "715"),
  ...within("downloads", {
    url: {
      good: "http://WORD:WORD@127.TAIL/archive?WORD",
      bad: "http://WORD:WORD@127.TAIL/WORD",
      failing: MISMATCH,
    },
    sha256: {
      good: sha256("plain"),
      bad: sha256("other"),
      entry: { url: "http://127.0.0.1/plain", extract: false },
    },
    maxSize: { good: "NUMBERk" },
    timeout: TIME,
  }),
  ...permissions("checkouts", "713"),
  ...within("checkouts", {
    repository: {
      good: "/root/WORD",
      bad: "http://WORD:WORD@127.TAIL/WORD",
      prepare: "git clone -q /root/origin $GOOD",
    },
    ref: { ...MISSING, prepare: "git -C /root/origin branch $GOOD" },
    timeout: TIME,
  }),
  "links.[].target": PATH,
  ...within("edits", {
    "lines.[]": { entry: AS_TEXT },
    block: { entry: AS_TEXT },
    "replace.[].match": { entry: { ...AS_TEXT, replace: [{ line: "ROUND" }] } },
    "replace.[].line": { entry: { ...AS_TEXT, replace: [{ match: "^key" }] } },
    "removeLines.[]": { entry: AS_TEXT, prepare: LANDMARKS },
    before: { entry: { ...AS_TEXT, lines: ["ROUND"] }, prepare: LANDMARKS },
    after: { entry: { ...AS_TEXT, lines: ["ROUND"] }, prepare: LANDMARKS },
    "remove.[]": {
      prepare: `echo "{\\"$GOOD\\": 1, \\"$BAD\\": 2}" >/srv/NAME.json`,
    },
    "validate.[]": argument((validate) => ({ validate })),
  }),
  "registries.[].ca": { good: PEM },
  ...within("commands", {
    "run.[]": argument((run) => ({ run })),
    "check.[]": argument((check) => ({ check })),
    "found.[]": argument((found) => ({ found, check: found })),
    "onRelease.[]": { entry: { onRelease: ["say"] } },
    "environment.[]": PAIR,
    user: { ...MISSING, prepare: "useradd $GOOD", entry: { run: ["true"] } },
    cwd: { ...NEW_FILE, prepare: "mkdir $GOOD" },
    "writes.[]": PATH,
    timeout: TIME,
  }),
  ...reading("commands"),
  "sysctl.[].value": { ...MISSING, good: "31974", entry: { name: "net.ipv4.tcp_keepalive_time" } },
  "sysctl.*": { ...MISSING, good: "31973", entry: { "net.ipv4.tcp_keepalive_intvl": 1 } },
  ...within("services", {
    unit: { good: `${STARTS}[Install]\nWantedBy=WORD.target`, bad: DIES, entry: unit({ enabled: true }) },
    "dropins.*": {
      good: "[Service]\nEnvironmentFile=-/srv/WORD",
      bad: "[Service]\nEnvironmentFile=/srv/WORD",
      entry: unit({ unit: "[Service]\nType=exec\nExecStart=/bin/sleep 9999" }),
    },
    "commands.restart.[]": argument((restart) => ({ commands: { restart } })),
    "commands.reload.[]": argument((reload) => ({
      commands: { reload },
      reads: [{ ...READS[0], onChange: "reload" }],
    })),
    "commands.start.[]": argument((start) => ({
      commands: { start, status: SAID },
      state: "running",
      reads: undefined,
    })),
    "commands.stop.[]": {
      ...argument((stop) => ({
        commands: {
          stop,
          start: ["sed", "-i", "/^NAME /d", "/run/said"],
          status: ["sh", "-c", '! "$@"', "-", ...SAID],
        },
        state: "stopped",
        reads: undefined,
      })),
      beside: { onDrift: "revert" },
    },
    "commands.status.[]": { entry: { commands: { restart: ["say"], status: ["say"] } } },
    "validate.[]": argument((validate) => ({ validate })),
    timeout: TIME,
  }),
  ...reading("services"),
  ...probing("services"),
  ...within("containers", {
    image: { good: "WORD/WORD:WORD", bad: "127.TAIL:9/WORD:WORD", prepare: `docker tag ${IMAGE} $GOOD` },
    command: { good: "sh -c 'sleep 9999' WORD", bad: "'/WORD' WORD" },
    "command.[]": { ...MISSING, entry: { command: ["sh", "-c", "sleep 9999"] }, failing: { command: [] } },
    entrypoint: { good: "env WORD=WORD", bad: "WORD --WORD" },
    "entrypoint.[]": { ...PAIR, ...MISSING, entry: { entrypoint: ["env"] }, failing: { entrypoint: [] } },
    "environment.[]": PAIR,
    env_file: NEW_FILE,
    "env_file.[]": NEW_FILE,
    "env_file.[].path": NEW_FILE,
    "ports.[]": { good: "127.TAIL:NUMBER:80", bad: "10.TAIL:NUMBER:80" },
    "ports.[].target": NUMBER,
    "ports.[].published": NUMBER,
    "ports.[].host_ip": { good: "127.TAIL", bad: "10.TAIL" },
    "volumes.[]": { good: "WORD:/WORD", bad: "/etc/hosts/WORD:/WORD" },
    "volumes.[].source": { ...NEW_FILE, entry: mount({ type: "bind" }) },
    "volumes.[].target": { ...PATH, bad: "/bin/busybox/WORD" },
    "volumes.[].volume.subpath": {
      isOptional: true,
      entry: mount({ source: "NAME" }),
      prepare: "mkdir $(docker volume inspect --format {{.Mountpoint}} $(docker volume create NAME))/$GOOD",
    },
    "volumes.[].tmpfs.size": { good: "NUMBERk", entry: mount({ type: "tmpfs" }) },
    "networks.*.aliases.[]": onNetwork("", {}),
    "networks.*.ipv4_address": onNetwork("--subnet 10.61.0.0/16", { ...ADDRESS, bad: "11.TAIL" }),
    "networks.*.ipv6_address": onNetwork("--ipv6 --subnet fd00::/64", {
      good: "fd00::6173",
      bad: "fd01::6174",
      isOptional: true,
    }),
    restart: { good: "on-failure:NUMBER" },
    user: { ...NUMBER, ...MISSING },
    working_dir: { ...PATH, bad: "/bin/busybox/WORD" },
    "labels.[]": PAIR,
    "cap_add.[]": { good: "sys_chroot", ...MISSING },
    "cap_drop.[]": { good: "net_raw", ...MISSING },
    "devices.[]": NEW_DEVICE,
    "devices.[].source": NEW_DEVICE,
    "devices.[].target": { good: "/dev/WORD" },
    "devices.[].permissions": { good: "mwr" },
    "extra_hosts.[]": { good: "WORD=10.TAIL" },
    "extra_hosts.*": ADDRESS,
    "extra_hosts.*.[]": ADDRESS,
    "logging.driver": {
      ...MISSING,
      good: "gelf",
      entry: { logging: { options: { "gelf-address": "udp://127.0.0.1:9" } } },
    },
    "logging.options.*": { good: "NUMBERk", ...MISSING, entry: { logging: { options: { "max-size": "" } } } },
    mem_limit: { ...LIMIT, good: "NUMBERk" },
    mem_reservation: { ...LIMIT, good: "NUMBERk" },
    cpus: { ...LIMIT, good: "0.6173" },
    cpu_shares: LIMIT,
    pids_limit: LIMIT,
    stop_grace_period: {
      good: "617ms",
      entry: { command: ["sh", "-c", "trap exit TERM; sleep 9999 & wait"] },
    },
    dns: ADDRESS,
    "dns.[]": ADDRESS,
    "group_add.[]": { ...NUMBER, ...MISSING },
    "healthcheck.test": { good: "echo WORD", bad: "echo WORD; false", entry: { healthcheck: CHECK } },
    "healthcheck.test.[]": {
      ...MISSING,
      entry: { healthcheck: { ...CHECK, test: ["CMD", "echo"] } },
      failing: { healthcheck: { ...CHECK, test: ["CMD"] } },
    },
    "healthcheck.interval": check(TIME),
    "healthcheck.timeout": check(TIME),
    "healthcheck.start_period": check(TIME),
    "healthcheck.start_interval": check({ ...TIME, isOptional: true }),
    "healthcheck.retries": check(NUMBER),
    runtime: { good: "io.containerd.runc.v2", ...MISSING },
    "security_opt.[]": { good: "label=level:WORD", bad: "WORD=WORD" },
    shm_size: { good: "NUMBERk" },
    stop_signal: { good: "SIGWINCH", ...MISSING },
    "sysctls.*": { ...NUMBER, ...MISSING, entry: { sysctls: { "kernel.msgmax": 1 } } },
    "sysctls.[]": { good: "kernel.msgmax=NUMBER", bad: "WORD=WORD" },
    tmpfs: { good: "/WORD", bad: "/WORD:WORD" },
    "tmpfs.[]": { good: "/WORD", bad: "/WORD:WORD" },
    "ulimits.*": { ...NUMBER, entry: { ulimits: { core: 0 } } },
    "ulimits.*.soft": {
      ...NUMBER,
      bad: "NUMBER",
      entry: { ulimits: { core: { hard: 99_999 } } },
      failing: { ulimits: { core: { hard: 1 } } },
    },
    "ulimits.*.hard": { ...NUMBER, entry: { ulimits: { core: { soft: 0 } } } },
  }),
  ...reading("containers"),
  ...probing("containers"),
};
