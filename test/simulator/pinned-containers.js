// Histories with containers that once broke a promise, and bugs in the handling of containers that must be caught.
import { apply, machineWith, variant } from "./pinned.js";

const machine = (module, ...containers) => machineWith([module], { containers });
const shop = (flaw, version) => [variant("shop", flaw, [false, false, true], version)];
const reloadingShop = (flaw) => [variant("shop", flaw, [true, false, false])];
const DELETION = { type: "edit", module: "store", spot: 0, how: "delete" };

export const PINNED_CONTAINERS = [
  {
    seed: 10027,
    when: "Docker fails once while an undo brings the former container back",
    machine: machine("shop"),
    steps: [
      apply(shop("sound", 1)),
      apply(shop("bad release", 2), {
        script: [
          { way: "give", crash: "kill", before: /^remove container:shop$/ },
          { way: "resume", fault: "fails", on: /^set the policy/, once: true },
          { way: "pass" },
        ],
      }),
    ],
  },
  {
    seed: 10042,
    when: "Docker fails once to remove the former container",
    machine: machine("shop"),
    steps: [
      apply(shop("sound", 1)),
      apply(shop("sound", 2), {
        script: [{ way: "give", fault: "fails", on: /^remove container:shop/, once: true }],
      }),
    ],
  },
  {
    seed: 10137,
    when: "a boot makes the former container load the writes, and its replacement fails before it stops",
    machine: machine("shop"),
    steps: [
      apply(shop("sound", 1)),
      apply(shop("sound", 2), {
        script: [
          { way: "give", crash: "power loss", before: /^(rename|create) container:shop/ },
          { way: "resume", fault: "fails", on: /^create container:shop/ },
          { way: "pass" },
        ],
      }),
    ],
  },
  {
    seed: 10388,
    when: "the machine boots after a release has deleted a file that its container mounts",
    machine: machine("store"),
    steps: [
      apply([variant("store", "sound")]),
      {
        type: "release",
        module: "store",
        allow: "restart",
        script: [
          { way: "give", crash: "power loss", after: /^sync \/etc\/store$/, before: /^append to / },
          { way: "pass" },
        ],
      },
    ],
  },
  {
    seed: 10329,
    when: "a container dies of a reload, and waits for its restart policy while that is undone",
    machine: machine("shop"),
    steps: [apply(reloadingShop("sound")), apply(reloadingShop("fatal"))],
  },
  {
    seed: 11253,
    when: "a container dies of a reload, and another shares its network",
    machine: machine("shop", "shop, as declared", "sidecar"),
    steps: [apply(reloadingShop("fatal"))],
  },
  {
    seed: 11247,
    when: "a write in place is announced, is made by a rename since nothing mounts the file any more, and is undone",
    machine: machineWith(["kernel", "store"], { containers: [] }),
    steps: [
      apply([variant("store", "sound", [false, true, true], 3)]),
      apply([variant("store", "sound", [false, true, false]), variant("kernel", "unhealthy")], {
        script: [{ way: "give", crash: "power loss", before: /^overwrite \/etc\/store/ }, { way: "again" }],
      }),
    ],
  },
  {
    seed: 15067,
    when: "a --rm container is taken, and a named volume takes the place of its own",
    machine: machine("shop", "shop, with --rm"),
    steps: [
      apply([variant("shop", "sound", [false, true, true])], {
        script: [{ way: "give", crash: "kill", before: / container:shop/ }, { way: "again" }],
      }),
    ],
  },
  {
    seed: 50602,
    when: "one container's start hangs after an undo's reboot",
    machine: machineWith(["kernel"], { containers: ["store, by hand", "manual"] }),
    steps: [
      apply([variant("kernel", "unhealthy")], {
        script: [
          { way: "give", crash: "kill", after: /^start container:manual/, before: /^reboot/ },
          { way: "resume", fault: "hangs", on: /^start container:store/ },
        ],
      }),
    ],
  },
  {
    seed: 50842,
    when: "the failed replacement of a --rm container has the port that another needs to come back",
    machine: machineWith(["shop", "store"], { containers: ["shop, with --rm", "store, by hand"] }),
    steps: [apply([...shop("unhealthy", 3), variant("store", "sound")])],
  },
  {
    seed: 51757,
    when: "others delete a mounted file before its container is replaced",
    machine: machine("store", "steady"),
    steps: [
      apply([variant("store", "sound")]),
      apply([variant("store", "taken port")], {
        script: [
          { way: "give", crash: "kill", before: /^rename container:store$/, others: DELETION },
          { way: "pass" },
        ],
      }),
    ],
  },
  {
    seed: 52384,
    when: "an undo reboots after it has set an original aside again",
    machine: machineWith(["kernel", "store"], { containers: ["store, by hand"] }),
    steps: [apply([variant("store", "sound")]), apply([variant("kernel", "unhealthy")], { prune: true })],
  },
  {
    seed: 54397,
    when: "a mounted file that others deleted is put back for a replacement that fails",
    machine: machine("store", "steady"),
    steps: [
      apply([variant("store", "sound")]),
      apply([variant("store", "taken port")]),
      DELETION,
      { type: "force", module: "store", allow: "restart", unbroken: true },
    ],
  },
  {
    seed: 58330,
    when: "the same, and the former container never stops",
    machine: machine("store", "steady"),
    steps: [
      apply([variant("store", "sound")]),
      apply([variant("store", "taken port", [false, false, false], 2)]),
      DELETION,
      {
        type: "force",
        module: "store",
        allow: "restart",
        script: [{ way: "give", fault: "fails", on: /^create container/ }],
      },
    ],
  },
  {
    seed: 200404,
    when: "the agent spends a force file on the one of two modules that needs no reboot",
    machine: machineWith(["kernel", "shop"], { containers: [] }),
    steps: [
      apply([variant("kernel", "sound"), ...shop("sound", 1)]),
      { type: "edit", module: "kernel", spot: 0, how: "write" },
      { type: "edit", module: "shop", spot: 0, how: "write" },
      apply([variant("kernel", "unhealthy", undefined, 2), ...shop("sound", 1)], { take: false }),
      {
        type: "forceFile",
        allow: "cutover",
        sameEnd: true,
        script: [
          { way: "give", crash: "kill", before: /^sync \/var\/lib\/lightfoot\/saved\/\d+$/ },
          { way: "pass" },
          { way: "again" },
        ],
      },
    ],
  },
  ...Object.entries({
    "at once": [{ way: "give" }],
    "after a boot": [{ way: "give", crash: "power loss", before: /^create .*tmp\/0$/ }, { way: "again" }],
  }).map(([time, script]) => ({
    seed: 201187,
    when: `a mounted file that others deleted is put back ${time}, with fatal contents that no undo can take away`,
    machine: machineWith(["store"], { containers: [], insistent: ["store"] }),
    steps: [
      apply([variant("store", "sound", undefined, 2)]),
      apply([variant("store", "fatal", undefined, 2)]),
      DELETION,
      { type: "force", module: "store", allow: "restart", ends: "Failed", script },
    ],
  })),
  {
    seed: 201538,
    when: "a kill voids an approval, so a module that failed with a reboot is then tried without it",
    machine: machineWith(["kernel", "shop", "store"], { containers: [] }),
    steps: [
      apply([
        variant("kernel", "sound", [false, false, true], 3),
        variant("shop", "sound", [true, false, true], 2),
        variant("store", "sound", [false, true, false], 3),
      ]),
      {
        type: "approve",
        variants: [
          variant("shop", "sound", [false, true, false], 2),
          variant("kernel", "unhealthy", [true, false, false], 3),
          variant("store", "sound", [false, true, true]),
        ],
        allow: "restart",
        sameEnd: true,
        script: [{ way: "give", crash: "kill", before: /^start container:store/ }, { way: "again" }],
      },
    ],
  },
  ...["fails", "hangs after its work"].map((fault) => ({
    seed: 202485,
    when: `a mounted file that others deleted is put back, and the restart ${fault}`,
    machine: machine("store"),
    steps: [
      apply([variant("store", "sound")]),
      DELETION,
      {
        type: "force",
        module: "store",
        allow: "restart",
        script: [{ way: "give", fault, on: /^restart container/, once: true }, { way: "pass" }],
      },
    ],
  })),
];

const REPLACE = "src/machine/primitives/container/driver/replace.ts";
const upgrade = (flaw, share) => ({
  machine: machine("shop", "shop, as declared"),
  steps: [apply(shop("sound", 2)), apply(shop(flaw, 3))],
  share,
});

export const PLANTED_IN_CONTAINERS = [
  {
    bug: "a new container gets empty volumes",
    history: upgrade("sound", 0),
    promise: "no volume's data is lost or swapped",
    patches: [[REPLACE, "mountsAfter(spec, inheritedBy(step))", "mountsAfter(spec, [])"]],
  },
  {
    bug: "an undo does not start the former container",
    history: upgrade("bad release", 0),
    promise: "what was running still runs",
    patches: [
      [REPLACE, "if (as.running && !container.running) await", "if (as.running && container.running) await"],
    ],
  },
];
