// What the simulator takes useradd and its kin to do. Each case goes through the real driver, and gives what it saw.
// The lab runs this file on a host, so it imports nothing of the test runner's.
import {
  changeAccount,
  makeAccount,
  wasMadeAs,
} from "../../src/machine/primitives/setting/driver/accounts/tools.ts";
import { readSetting } from "../../src/machine/primitives/setting/driver/read.ts";

const user = (name, field, item) => ({ type: "user", name, field, item });
const group = (name, field) => ({ type: "group", name, field });

/** The driver in few words. */
export function accountsOn(host) {
  const reasonOf = (work) =>
    work.then(
      () => "done",
      ({ reason }) => reason,
    );
  return {
    host,
    make: (setting, account = {}) => reasonOf(makeAccount(host, setting, account)),
    change: (setting, value) => reasonOf(changeAccount(host, setting, value)),
    read: async (setting) => (await readSetting(host, setting)).value,
  };
}

/** In order, on one machine. */
export const ACCOUNT_CASES = {
  "makes a user with a group and a home of its own, and no password": {
    async *observe({ host, make, read }) {
      const account = { shell: "/bin/bash", comment: "Ann", hasHome: true };
      yield* [
        await read(user("ann")),
        await make(user("ann"), account),
        await wasMadeAs(host, user("ann"), account),
      ];
      for (const field of ["shell", "comment", "home", "primaryGroup", "passwordHash"])
        yield read(user("ann", field));
      yield String(host.files.stat("/home/ann").uid) === (await read(user("ann", "uid")));
    },
    expected: [undefined, "done", true, "/bin/bash", "Ann", "/home/ann", "ann", undefined, true],
  },
  "gives a person the next id, and a system account a low one and no home": {
    async *observe({ host, make, read }) {
      await make(user("bob"));
      await make(user("robot"), { system: true });
      yield (await read(user("bob", "uid"))) - (await read(user("ann", "uid")));
      yield* [(await read(user("robot", "uid"))) < 1000, host.files.stat("/home/robot")];
    },
    expected: [1, true, undefined],
  },
  "makes a group, which a user of the same name then takes for its own": {
    async *observe({ make, read }) {
      yield* [await make(group("cat"), { gid: "4000" }), await read(group("cat", "gid"))];
      yield* [await make(user("cat")), await read(user("cat", "primaryGroup"))];
    },
    expected: ["done", "4000", "done", "cat"],
  },
  "refuses a name or an id that is taken, and a group or a user that is missing": {
    async *observe({ make, change, read }) {
      yield* [await make(user("ann")), await make(group("cat")), await make(group("dog"), { gid: "4000" })];
      yield* [await make(user("dog"), { uid: "0" }), await make(user("dog"), { primaryGroup: "none" })];
      yield* [
        await change(user("dog", "shell"), "/bin/sh"),
        await change(user("dog", "passwordHash"), "$6$a"),
      ];
      yield* [
        await change(user("dog", "groups", "cat"), "present"),
        await change(user("ann", "groups", "cat")),
      ];
      yield read(user("dog"));
    },
    expected: [...Array.from({ length: 9 }, () => "AccountFailed"), undefined],
  },
  "changes one field, and leaves the others": {
    async *observe({ change, read }) {
      const values = { shell: "/bin/sh", primaryGroup: "cat", passwordHash: "$6$salt$hash" };
      for (const [field, value] of Object.entries(values)) await change(user("ann", field), value);
      for (const field of [...Object.keys(values), "comment"]) yield read(user("ann", field));
    },
    expected: ["/bin/sh", "cat", "$6$salt$hash", "Ann"],
  },
  "adds and takes out one member, and leaves the others": {
    async *observe({ change, read }) {
      const memberships = ["bob", "robot"].map((name) => user(name, "groups", "cat"));
      for (const membership of memberships) await change(membership, "present");
      await change(memberships[0], undefined);
      for (const membership of memberships) yield (await read(membership)) !== undefined;
    },
    expected: [false, true],
  },
};
