// Histories that once broke a promise. They are data, so that a change to the generator leaves them as they are.
// script.ts says how to read a `script`. `seed` is the one that found the case.

export const machineWith = (modules, more) => ({
  modules,
  underRoot: false,
  handStarted: false,
  insistent: [],
  found: [],
  mounted: [],
  ...more,
});

export const variant = (name, flaw, has = [false, false, false], version = 1) => ({
  name,
  version,
  flaw,
  has,
});

export const apply = (variants, more) => ({
  type: "apply",
  variants,
  allow: "cutover",
  take: true,
  unbroken: true,
  seed: 1,
  ...more,
});

/** `which` counts among the machine's services, in the order of site.ts. */
const service = (verb, which) => ({ type: "service", verb, which });

const UNHEALTHY_APP = [variant("app", "unhealthy")];
const STOP_HANGS = { way: "give", fault: "hangs", on: /^stop app\.service/ };
const ANY_RECORD = /^(append to|rename to|start|restart|stop) /;

export const PINNED = [
  {
    seed: 173,
    when: "a boot starts a dependent of a unit whose new files are fatal, and a second boot loads them",
    machine: machineWith(["db"]),
    steps: [
      service("stop", 1),
      apply([variant("db", "fatal")], {
        allow: "restart",
        script: [
          { way: "give", crash: "power loss", before: /^rename to \/etc\/db/ },
          { way: "resume", crash: "power loss", before: ANY_RECORD },
          { way: "resume" },
          { way: "pass" },
        ],
      }),
    ],
  },
  {
    seed: 2804,
    when: "a boot starts a unit that was stopped for the change",
    machine: machineWith(["db"], { handStarted: true, found: [{ module: "db", spot: 0 }] }),
    steps: [
      service("stop", 2),
      apply([variant("db", "sound", [true, true, true])], {
        script: [
          {
            way: "give",
            crash: "power loss",
            after: /^stop db\.service/,
            before: ANY_RECORD,
            others: service("start", 2),
          },
          { way: "pass" },
        ],
      }),
    ],
  },
  {
    seed: 2880,
    when: "others restart a service whose reboot is being undone",
    machine: machineWith(["kernel"]),
    steps: [
      apply([variant("kernel", "sound")]),
      apply([variant("kernel", "sound", undefined, 2)], {
        script: [
          {
            way: "give",
            full: /lightfoot-resume\.service$/,
            crash: "kill",
            after: /lightfoot-resume\.service$/,
            before: ANY_RECORD,
            others: service("restart", 0),
          },
          { way: "pass" },
        ],
      }),
    ],
  },
  {
    seed: 3319,
    when: "an undo cannot stop a new unit, and a boot starts it amid the next try",
    machine: machineWith(["app", "db"], { found: [{ module: "app", spot: 0 }] }),
    steps: [
      apply([...UNHEALTHY_APP, variant("db", "sound", [true, false, false])], {
        script: [
          STOP_HANGS,
          {
            way: "again",
            crash: "power loss",
            after: /^rename to \/etc/,
            before: /^(sync \/etc|reload|restart)/,
          },
          { way: "again" },
        ],
      }),
    ],
  },
  {
    seed: 3612,
    when: "an undo cannot stop a new unit, and its module is then released",
    machine: machineWith(["app"]),
    steps: [
      apply(UNHEALTHY_APP, { script: [STOP_HANGS, { way: "again" }] }),
      { type: "release", module: "app", allow: "cutover", unbroken: true, seed: 1 },
    ],
  },
  {
    seed: 3926,
    when: "a service with no status command dies at a boot, and others then edit its key",
    machine: machineWith(["legacy"], { insistent: ["legacy"] }),
    steps: [
      apply([variant("legacy", "invalid", [true, false, true])], {
        script: [
          {
            way: "give",
            crash: "power loss",
            after: /^rename to \/etc/,
            before: /./,
            others: { type: "edit", module: "legacy", spot: 0, how: "write" },
          },
          { way: "pass" },
        ],
      }),
    ],
  },
  {
    seed: 50116,
    when: "others start a unit just before its file is given back",
    machine: machineWith(["app"]),
    steps: [
      apply([variant("app", "sound")]),
      service("stop", 0),
      {
        type: "release",
        module: "app",
        allow: "restart",
        script: [
          { way: "give", crash: "kill", before: /^remove .*app\.service$/, others: service("start", 0) },
          { way: "pass" },
        ],
      },
    ],
  },
  {
    seed: 53244,
    when: "a boot starts again, with a dependent, the unit that an undo has stopped",
    machine: machineWith(["db"]),
    steps: [
      service("stop", 0),
      apply([variant("db", "unhealthy", [true, false, false])], {
        script: [
          {
            way: "give",
            crash: "power loss",
            after: /^stop db\.service/,
            before: /^remove \/etc\/db\/db\.conf/,
          },
          { way: "resume" },
        ],
      }),
    ],
  },
  {
    seed: 53459,
    when: "a unit that an undo left down is started just before a reboot, and the change fails again",
    machine: machineWith(["kernel"], { handStarted: true }),
    steps: [
      apply([variant("kernel", "unhealthy")], {
        script: [
          { way: "give", crash: "kill", after: /^start console/, before: /^remove \/etc\/kernel\/arguments/ },
          { way: "resume", full: /lightfoot-resume/, crash: "power loss", before: /^rename to .*ledger/ },
          { way: "resume" },
          { way: "again" },
        ],
      }),
    ],
  },
  {
    seed: 58770,
    when: "another module reloads a service that is owed a restart",
    machine: machineWith(["cache", "web"], { insistent: ["cache"] }),
    steps: [
      apply([variant("cache", "sound", [false, true, false]), variant("web", "sound")]),
      apply([variant("web", "unhealthy")], {
        script: [
          {
            way: "give",
            crash: "kill",
            after: /^start web/,
            before: /^rename to \/etc\/web\/web\.conf/,
            others: { type: "edit", module: "cache", spot: 2, how: "write" },
          },
          { way: "pass" },
        ],
      }),
    ],
  },
  {
    seed: 201_536,
    when: "others delete one of several files as their undo copies their attributes",
    machine: machineWith(["tls"], { found: [0, 1].map((spot) => ({ module: "tls", spot })) }),
    steps: [
      apply([variant("tls", "invalid")], {
        script: [
          {
            way: "give",
            after: /^rename to \/etc\/proxy\/tls\/ssl\.key/,
            others: { type: "edit", module: "tls", spot: 0, how: "delete" },
            wait: 5,
          },
          { way: "pass" },
        ],
      }),
    ],
  },
  {
    seed: 202_821,
    when: "others delete one key of ours while the undo of a shared file is in doubt",
    machine: machineWith(["cache"], { found: [{ module: "cache", spot: 1 }] }),
    steps: [
      apply([variant("cache", "fatal", [false, false, true])], {
        script: [
          {
            way: "give",
            crash: "kill",
            after: /^start cache/,
            before: /^fill .*shared\.json/,
            others: { type: "edit", module: "cache", spot: 0, how: "delete" },
          },
          { way: "pass" },
        ],
      }),
    ],
  },
  {
    seed: 202_957,
    when: "others start a new unit after a killed undo has removed its file",
    machine: machineWith(["app"]),
    steps: [
      apply([variant("app", "invalid", [true, false, false])], {
        script: [
          {
            way: "give",
            crash: "kill",
            after: /^remove \/etc\/systemd\/system\/app/,
            before: /^reload systemd/,
            others: service("restart", 0),
          },
          { way: "pass" },
        ],
      }),
    ],
  },
];
