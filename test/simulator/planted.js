// Bugs to plant in the engine's source, which the simulator must catch. Each comes with a short history that
// soon does, whose last command meets the `fault` at a `share` of its effects.
import { apply, machineWith, variant } from "./pinned.js";
import { systemWith } from "./pinned-system.js";

const WEB = variant("web", "sound");
const EDIT = { type: "edit", module: "web", spot: 0, how: "write" };
const ONE_APPLY = { machine: machineWith(["web"]), steps: [apply([WEB])], share: 0.2 };

export const PLANTED = [
  {
    bug: "a file is renamed into place without an fsync",
    history: ONE_APPLY,
    fault: "power loss",
    promise: "the end state equals an unbroken run's",
    patches: [
      [
        "src/machine/primitives/path/driver/path-writer.ts",
        "await this.#all(staged, (wanted) => this.#files.sync(stagedPaths(wanted)));",
        "",
      ],
    ],
  },
  {
    bug: "a restart is only a flag in memory",
    history: ONE_APPLY,
    fault: "kill",
    promise: "no restart is lost",
    patches: [
      [
        "src/machine/store/intent.ts",
        "return new OpenIntent(files, intent, events);",
        "for (const group of intent.stages.flat()) group.actions = [];\nreturn new OpenIntent(files, intent, events);",
      ],
    ],
  },
  {
    bug: "a force is not spent",
    history: {
      machine: machineWith(["web"]),
      steps: [
        apply([WEB]),
        EDIT,
        { type: "force", module: "web", allow: "restart", unbroken: true, seed: 1 },
        EDIT,
        apply([], { take: false }),
      ],
      share: 0,
    },
    promise: "no override covers later drift",
    patches: [
      [
        "src/machine/plan/commit.ts",
        "    reverts,\n",
        '    reverts,\n    forced: holding?.forced || override === "force",\n',
      ],
      [
        "src/machine/primitives/ownership.ts",
        "force.includes(module.name))",
        "force.includes(module.name) || holding?.forced)",
      ],
    ],
  },
  {
    bug: "one existence check stands for two certificates",
    history: { machine: machineWith(["tls"]), steps: [apply([variant("tls", "sound")])], share: 1 },
    fault: "kill",
    promise: "the end state equals an unbroken run's",
    patches: [
      [
        "src/secrets/mint.ts",
        "const before = minted.get(spec.name);",
        'const before = minted.get(spec.name);\nif (spec.name === "ssl-internal" && stored.has("ssl") && !before) continue;',
      ],
    ],
  },
  {
    bug: "a command that a crash cut short does not run again",
    history: {
      machine: systemWith(["jobs"]),
      steps: [
        apply([variant("jobs", "sound")], {
          script: [{ way: "give", crash: "kill", before: /^finish index$/ }, { way: "again" }],
        }),
      ],
      share: 0,
    },
    fault: "kill",
    promise: "a command has run with the final inputs",
    patches: [
      [
        "src/machine/primitives/setting/driver/commands.ts",
        "pass.progressOn(job).done",
        "pass.progressOn(job).begun",
      ],
    ],
  },
];

/** An undo that never starts a dead service again, but reports that it failed to. */
export const IDLE_UNDO = [
  "src/machine/primitives/service/driver/disturb.ts",
  "  const inTheWay = await",
  'if (pass.undoing && verb === "start") throw new Failure("UnitFailed", "it did not start");\n  const inTheWay = await',
];
