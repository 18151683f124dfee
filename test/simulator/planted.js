// Bugs to plant in the engine's source, which the simulator must catch. `seed` is one that soon does.
export const PLANTED = [
  {
    bug: "a file is renamed into place without an fsync",
    seed: 80,
    promise: "status tells the truth",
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
    seed: 860,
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
    seed: 714,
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
    seed: 180,
    promise: "the end state equals an unbroken run's",
    patches: [
      [
        "src/secrets/mint.ts",
        "const before = minted.get(spec.name);",
        'const before = minted.get(spec.name);\nif (spec.name === "ssl-internal" && stored.has("ssl") && !before) continue;',
      ],
    ],
  },
];
