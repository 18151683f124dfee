// Histories with packages, users and commands that once broke a promise. pinned.js says how to read them.
import { apply, machineWith, variant } from "./pinned.js";

export const systemWith = (modules, system) =>
  machineWith(modules, { system: { isPinned: true, hasLists: true, ...system } });

/** `spot` counts among the module's spots in system.ts. */
const edit = (module, spot) => ({ type: "edit", module, spot, how: "write" });

const staff = (version, flaw = "sound") => [variant("staff", flaw, [true, false, true], version)];
const wiki = (version, flaw = "sound") => [variant("wiki", flaw, [true, true, false], version)];

export const PINNED_SYSTEM = [
  {
    seed: 20_039,
    when: "useradd is cut short, and so is the making of the home that it left out",
    machine: systemWith(["staff"]),
    steps: [
      apply(staff(1), {
        script: [
          {
            way: "give",
            crash: "kill",
            after: /^write deploy to/,
            before: /^write deploy to|^make the home/,
          },
          { way: "resume", crash: "power loss", before: /\/home|^sync/ },
          { way: "again" },
        ],
      }),
    ],
  },
  {
    seed: 20_066,
    when: "dpkg-query fails while apt refuses",
    machine: systemWith(["wiki"], { hasLists: false }),
    steps: [
      apply(wiki(1), {
        script: [{ way: "give", fault: "fails", on: /the files of wiki$/ }, { way: "again" }],
      }),
    ],
  },
  {
    seed: 20_091,
    when: "an install that the plan could not foresee is cut short after its script has started a service",
    machine: systemWith(["wiki"], { hasLists: false }),
    steps: [
      apply(wiki(1), { script: [{ way: "give", crash: "kill", before: /^finish wiki$/ }, { way: "again" }] }),
    ],
  },
  {
    seed: 20_039,
    when: "dpkg-query cannot list the files of a package whose service an upgrade would restart",
    machine: systemWith(["wiki"]),
    steps: [
      apply(wiki(3), {
        allow: "restart",
        script: [{ way: "give", fault: "fails", on: /the files of mailer$/ }],
      }),
    ],
  },
  {
    seed: 20_061,
    when: "others change a new user's shell before the rest of its module is applied",
    machine: systemWith(["staff"]),
    steps: [
      apply(staff(1), {
        script: [
          {
            way: "give",
            crash: "kill",
            after: /^make the home/,
            before: /^(create|append to) /,
            others: edit("staff", 1),
          },
          { way: "pass" },
        ],
      }),
    ],
  },
  {
    seed: 20_428,
    when: "others install another version of a package while its first install is interrupted",
    machine: systemWith(["wiki"]),
    steps: [
      apply(wiki(1), {
        take: false,
        script: [{ way: "give", crash: "kill", before: /^fetch /, others: edit("wiki", 3) }, { way: "pass" }],
      }),
    ],
  },
  {
    seed: 40_119,
    when: "others edit a package's file as its install ends",
    machine: systemWith(["wiki"]),
    steps: [
      apply(wiki(1), {
        take: false,
        script: [{ way: "give", after: /^finish wiki$/, others: edit("wiki", 2) }],
      }),
    ],
  },
  {
    seed: 41_003,
    when: "a kill follows the script that starts a service which was down at the plan",
    machine: systemWith(["wiki"]),
    // Only an unscripted command has its end states compared.
    share: 1,
    faults: ["kill"],
    steps: [apply(wiki(2, "broken")), apply(wiki(1))],
  },
  {
    seed: 21_298,
    when: "an upgrade replaces a file that the package brought for a module which then failed",
    machine: systemWith(["wiki"]),
    steps: [apply(wiki(2, "invalid"), { take: false }), apply(wiki(3), { take: false })],
  },
  ...[
    { when: "others install another version of a package while its upgrade is interrupted", spot: 3 },
    { when: "others leave a package half installed while an upgrade is interrupted", spot: 5 },
  ].map(({ when, spot }) => ({
    when,
    machine: systemWith(["wiki"]),
    steps: [
      apply(wiki(1)),
      apply(wiki(2), {
        take: false,
        script: [
          { way: "give", crash: "kill", before: /^fetch /, others: edit("wiki", spot) },
          { way: "pass" },
        ],
      }),
    ],
  })),
  {
    seed: 51_116,
    when: "a take covers a configuration file that its own upgrade replaces",
    machine: { ...systemWith(["wiki"]), found: [{ module: "wiki", spot: 3 }] },
    steps: [apply(wiki(3), { script: [{ way: "give" }], ends: "Ready" })],
  },
  {
    seed: 51_708,
    when: "a module is released after an undo of it went wrong",
    machine: systemWith(["staff"]),
    steps: [
      apply([variant("staff", "sound", [false, false, true])]),
      apply([variant("staff", "fatal", [false, false, true], 2)], {
        script: [
          { way: "give", crash: "kill", after: /^restart portal/, before: /^rename to \/etc\/portal/ },
          { way: "resume", fault: "hangs after its work", on: /^chpasswd/ },
          { way: "pass" },
        ],
      }),
      { type: "release", module: "staff", allow: "restart", unbroken: true },
    ],
  },
  ...[1, 2, 3, 4, 5].map((wait) => ({
    seed: 57_936,
    when: `others edit a package's file at wait ${wait} after its install and a new account`,
    machine: systemWith(["staff", "wiki"]),
    steps: [
      apply([...staff(1), ...wiki(1)], {
        take: false,
        script: [{ way: "give", after: /^make the home/, others: edit("wiki", 2), wait }],
      }),
    ],
  })),
  {
    seed: 58_862,
    when: "the repair of someone's package is cut short after its script has started a service",
    machine: systemWith(["jobs"]),
    steps: [
      edit("wiki", 5),
      { type: "service", verb: "stop", which: 0 },
      apply([variant("jobs", "sound", [true, false, false])], {
        allow: "restart",
        ends: "Ready",
        script: [{ way: "give", crash: "kill", before: /^finish mailer/ }, { way: "again" }],
      }),
    ],
  },
  {
    seed: 200_745,
    when: "others edit a service's input after a kill, before a command has begun or amid it",
    machine: systemWith(["wiki", "jobs"]),
    steps: [
      apply(wiki(1, "invalid")),
      edit("wiki", 0),
      apply([...wiki(1), variant("jobs", "sound")], {
        take: false,
        script: [
          { way: "give", crash: "kill", before: /^append to |^finish index/, others: edit("wiki", 0) },
          { way: "pass" },
        ],
      }),
    ],
  },
  {
    seed: 200_860,
    when: "a retry waits for an approval, while another module fails again",
    machine: systemWith(["wiki", "jobs"], { hasLists: false }),
    steps: [
      apply([variant("wiki", "sound", [false, true, false], 3), variant("jobs", "fatal")], {
        allow: "restart",
        sameEnd: true,
        script: [
          { way: "give", after: /^fetch /, fault: "hangs", on: /dpkg-query/, once: true },
          { way: "again" },
        ],
      }),
    ],
  },
  {
    seed: 201_051,
    when: "a boot starts a stopped service just before its fatal files are written",
    machine: systemWith(["wiki"], { isPinned: false }),
    steps: [
      apply([variant("wiki", "sound")]),
      { type: "service", verb: "stop", which: 1 },
      apply([variant("wiki", "fatal")], {
        allow: "none",
        script: [{ way: "give", crash: "power loss", before: /^rename to \/etc\/wiki/ }, { way: "pass" }],
      }),
      apply([]),
    ],
  },
  {
    seed: 201_945,
    when: "a command fails as the undo of another module's file runs it again",
    machine: systemWith(["jobs", "staff"]),
    steps: [
      apply([variant("jobs", "sound"), variant("staff", "sound")]),
      apply([variant("staff", "invalid", [false, true, false], 2)], {
        script: [
          { way: "give", after: /^remove \/etc\/jobs\/staff/, fault: "fails", on: /index/, once: true },
        ],
      }),
    ],
  },
  {
    seed: 202_348,
    when: "others edit a service's input just after the last look before a command",
    machine: systemWith(["jobs", "staff"]),
    steps: [
      edit("staff", 0),
      apply([variant("staff", "sound"), variant("jobs", "sound")], { take: false }),
      ...[2, 3, 4, 5].map((wait) =>
        apply([variant("jobs", "sound", undefined, wait)], {
          script: [{ way: "give", after: /^rename to \/etc\/jobs\/jobs/, others: edit("staff", 0), wait }],
        }),
      ),
    ],
  },
  {
    seed: 202_809,
    when: "a module with nothing to change shares a failure whose undo once went wrong",
    machine: systemWith(["jobs", "staff"]),
    steps: [
      apply([variant("jobs", "sound", [false, true, true]), variant("staff", "sound", [false, true, false])]),
      apply(
        [
          variant("jobs", "sound", [false, false, true], 2),
          variant("staff", "fatal", [true, false, false], 3),
        ],
        {
          sameEnd: true,
          script: [
            { way: "give", after: /^restart portal/, fault: "hangs", on: /^gpasswd/, once: true },
            { way: "again" },
          ],
        },
      ),
    ],
  },
  {
    seed: 210_656,
    when: "a password that a release left behind is adopted, dropped and then declared anew",
    machine: systemWith(["staff"]),
    steps: [
      apply(staff(3)),
      { type: "release", module: "staff", allow: "cutover", unbroken: true },
      apply(staff(3)),
      apply([variant("staff", "sound", [true, false, false])]),
      apply(staff(2), { take: false }),
    ],
  },
];
