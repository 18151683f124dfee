// What the released engine was doing when it was killed. Each has a recording of its name in ad265a1/.
import { apply, machineWith, variant } from "../simulator/pinned.js";

const found = (module, ...spots) => spots.map((spot) => ({ module, spot }));
const ALL = [true, true, true];

export const HISTORIES = [
  {
    name: "files",
    machine: machineWith(["web"], { found: found("web", 0, 2, 3) }),
    steps: [apply([variant("web", "sound", ALL)])],
  },
  {
    name: "shared-files",
    machine: machineWith(["legacy", "cache"], { found: found("cache", 0, 1), mounted: ["/etc/shared.json"] }),
    steps: [apply([variant("legacy", "sound", ALL), variant("cache", "sound", [true, false, true])])],
  },
  {
    name: "units",
    machine: machineWith(["db", "app"], { handStarted: true }),
    steps: [apply([variant("db", "sound"), variant("app", "sound")])],
  },
  {
    name: "undo",
    machine: machineWith(["db", "cache"], { found: [...found("db", 0), ...found("cache", 0)] }),
    steps: [apply([variant("db", "fatal"), variant("cache", "unhealthy")])],
  },
  {
    name: "undo-of-a-new-unit",
    machine: machineWith(["app"]),
    steps: [apply([variant("app", "unhealthy")])],
  },
  {
    name: "reboot",
    machine: machineWith(["kernel"]),
    steps: [apply([variant("kernel", "sound")])],
  },
  {
    name: "undo-of-a-reboot",
    machine: machineWith(["kernel"]),
    steps: [apply([variant("kernel", "unhealthy")])],
  },
  {
    name: "containers",
    machine: machineWith(["store"], { containers: ["store, older", "steady"] }),
    steps: [apply([variant("store", "sound", [true, false, false])])],
  },
  {
    name: "undo-of-a-container",
    machine: machineWith(["store"], { containers: ["store, older"] }),
    steps: [apply([variant("store", "unhealthy")])],
  },
  {
    name: "packages-and-commands",
    machine: machineWith(["jobs"], { system: { isPinned: true, hasLists: true } }),
    steps: [apply([variant("jobs", "sound", ALL)])],
  },
  {
    name: "after-a-failed-undo",
    machine: machineWith(["db"]),
    steps: [
      apply([variant("db", "fatal")], { trouble: { fault: "fails", on: /^start db\.service/ } }),
      apply([variant("db", "sound")]),
    ],
  },
];
