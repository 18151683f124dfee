// A user who can write a folder swaps something in it for a link, before each of our system calls in turn.
import childProcess from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { setImmediate } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { readNode } from "../../src/machine/primitives/path/driver/disk.ts";
import { writePaths } from "../../src/machine/primitives/path/driver/path-writer.ts";
import { realHost } from "../../src/machine/host/real-host.ts";
import { loggingService, module, statesOf } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const USER = 4242;
const SSH = "/home/u/.ssh";
const STAGING = `${SSH}/.lightfoot-1`;
const CALLS = [
  ..."lstat readlink open readdir mkdir symlink rename unlink rmdir"
    .split(" ")
    .map((name) => [fs, `${name}Sync`]),
  [childProcess, "spawn"],
];

/** A user's home, and beside it a folder of root's with the same names in it. */
function furnished() {
  const machine = new Machine();
  for (const folder of [SSH, "/vault", "/vault/.lightfoot-1"])
    for (const name of ["keys", "gone", "mode"])
      machine.write(
        `${folder}/${name}`,
        folder === SSH ? "theirs" : "secret",
        folder === SSH ? 0o666 : 0o600,
      );
  machine.write("/vault/only-here", "secret", 0o600);
  for (const path of ["/home/u", SSH, `${SSH}/keys`, `${SSH}/gone`, `${SSH}/mode`])
    fs.chownSync(machine.path(path), USER, USER);
  return machine;
}

function plant(machine, path, target) {
  fs.symlinkSync(target, machine.path(path));
  fs.lchownSync(machine.path(path), USER, USER);
}

const aside = (machine, path) =>
  machine.has(path) && fs.renameSync(machine.path(path), machine.path(`${path}.aside`));

const SWAPS = {
  "their folder for a link": (machine) => {
    aside(machine, SSH);
    plant(machine, SSH, "../../vault");
  },
  "their files for links": (machine) => {
    for (const name of ["keys", "mode"]) {
      aside(machine, `${SSH}/${name}`);
      plant(machine, `${SSH}/${name}`, `../../../vault/${name}`);
    }
  },
  "their files for hard links": (machine) => {
    for (const name of ["keys", "mode"]) {
      aside(machine, `${SSH}/${name}`);
      fs.linkSync(machine.path(`/vault/${name}`), machine.path(`${SSH}/${name}`));
    }
  },
  "our staging folder for a link": (machine) => {
    aside(machine, STAGING);
    plant(machine, STAGING, "../../../vault");
  },
  "our staging folder for one of theirs, with a link in it": (machine) => {
    aside(machine, STAGING);
    fs.mkdirSync(machine.path(STAGING));
    fs.chownSync(machine.path(STAGING), USER, USER);
    plant(machine, `${STAGING}/keys`, machine.path("/vault/keys"));
  },
};

/** Runs the work, and `act` before its call of that number. Gives the names of the calls. */
async function interrupted(work, number, act) {
  const calls = [];
  let isActing = false;
  const originals = CALLS.map(([owner, name]) => owner[name]);
  for (const [index, [owner, name]] of CALLS.entries()) {
    owner[name] = (...given) => {
      if (!isActing && calls.push(name) === number) {
        isActing = true;
        act();
        isActing = false;
      }
      return originals[index](...given);
    };
  }
  syncBuiltinESMExports();
  try {
    await work();
  } finally {
    for (const [index, [owner, name]] of CALLS.entries()) owner[name] = originals[index];
    syncBuiltinESMExports();
  }
  return calls;
}

/** Every kind of call that we make on files. What it read is added to `seen`. */
async function everything(files, seen) {
  const file = { type: "file", bytes: "theirs", mode: 0o666, uid: USER, gid: USER };
  const changes = [
    { path: `${SSH}/keys`, from: file, to: { ...file, bytes: "ours" } },
    { path: `${SSH}/mode`, from: file, to: { ...file, mode: 0o644 } },
    { path: `${SSH}/gone`, from: file, to: { type: "absent" } },
    { path: `${SSH}/link`, from: { type: "absent" }, to: { type: "link", target: "keys" } },
    { path: `${SSH}/sub`, from: { type: "absent" }, to: { type: "directory", mode: 0o777, uid: USER } },
    { path: `${SSH}/sub/missing/deep`, from: { type: "absent" }, to: { type: "directory", mode: 0o755 } },
  ];
  // Durability is not in question here, and is most of the cost.
  files.sync = async () => undefined;
  const writing = { files, sequence: 1, isWanted: () => true, isTorn: () => false, isMounted: () => false };
  for (const step of [
    () => seen.push(readNode(files, files.follow(`${SSH}/keys`)).bytes),
    () => seen.push(...files.list(SSH)),
    () => files.overwrite(`${SSH}/keys`, "theirs"),
    () => files.append(`${SSH}/mode`, ""),
    () => writePaths(changes, { ...writing, failed: () => undefined, changedByOthers: () => undefined }),
  ]) {
    try {
      await step();
    } catch (error) {
      if (error.code === undefined && error.reason === undefined) throw error;
    }
  }
}

const vaultOf = (machine) =>
  Object.entries(machine.snapshot())
    .filter(([path]) => path.startsWith("/vault"))
    .map(([path, what]) => `${path} ${machine.stat(path).uid} ${what}`);

const heldUnder = (folder) =>
  fs
    .readdirSync("/proc/self/fd")
    .map((number) => `/proc/self/fd/${number}`)
    .filter((link) => fs.existsSync(link) && fs.readlinkSync(link).startsWith(folder));

// Only root can make what another user owns.
describe.skipIf(process.getuid() !== 0 && !process.env.CI)("as root", () => {
  test.each(Object.entries(SWAPS))(
    "a user who swaps %s gains nothing",
    { timeout: 120_000 },
    async (name, swap) => {
      const untouched = furnished();
      const vault = vaultOf(untouched);
      const { files: undisturbed } = realHost(untouched.root);
      const calls = await interrupted(() => everything(undisturbed, []));
      const first = name.includes("staging") ? calls.findLastIndex((call) => call === "mkdirSync") : 0;
      expect([
        untouched.read(`${SSH}/keys`),
        untouched.mode(`${SSH}/mode`),
        fs.readdirSync(untouched.path(SSH)),
      ]).toEqual(["ours", 0o644, ["keys", "link", "mode", "sub"]]);
      for (let number = first + 1; number <= calls.length; number++) {
        const machine = furnished();
        const { files } = realHost(machine.root);
        const seen = [];
        await interrupted(
          () => everything(files, seen),
          number,
          () => swap(machine),
        );
        const leaked = seen.filter((each) => each === "secret" || each === "only-here");
        expect({ number, leaked, vault: vaultOf(machine) }).toEqual({ number, leaked: [], vault });
      }
    },
  );

  test("a hard link in a user's folder blocks only the module that would write it, unless the file is theirs", async () => {
    const machine = furnished();
    fs.linkSync(machine.path("/vault/keys"), machine.path(`${SSH}/planted`));
    fs.linkSync(machine.path(`${SSH}/keys`), machine.path(`${SSH}/own`));
    fs.symlinkSync("/vault", machine.path("/vault/link"));
    fs.linkSync(machine.path("/vault/link"), machine.path(`${SSH}/link`));
    const editing = (name) =>
      module(name, { edits: [{ path: `${SSH}/${name}`, format: "text", lines: ["x"] }] });
    const result = await machine.apply([
      editing("planted"),
      editing("own"),
      module("reader", { services: [loggingService("s", [{ path: SSH }])] }),
    ]);
    expect(statesOf(result)).toEqual({ planted: "Blocked", own: "Ready", reader: "Ready" });
    expect(result.output).toContain("it is a hard link to a file of user 0");
  });

  test("what a validator prints of a file that was swapped in for the candidate is not shown", async () => {
    const machine = furnished();
    const validate = ["sh", "-c", 'ln -sf ../../../vault/keys "$0"; cat "$0"; exit 1', "{}"];
    const result = await machine.apply(
      module("a", { files: [{ path: `${SSH}/new`, content: "x", validate }] }),
    );
    expect(result.json.modules).toMatchObject([{ state: "Failed", reason: "UnsafeLink" }]);
    expect(result.output).not.toContain("secret");
  });

  test("a root in a user's folder is held too", async () => {
    const machine = new Machine();
    fs.chownSync(machine.outside, USER, USER);
    const result = await machine.apply(
      module("a", { files: [{ path: "/etc/motd", content: "x" }] }),
      "--take",
    );
    expect([result.code, machine.read("/etc/motd")]).toEqual([0, "x"]);
  });
});

test("folders are held only below one that others can write: few, and not while we wait", async () => {
  const machine = new Machine();
  const names = [...Array.from({ length: 200 }).keys()];
  for (const name of names) machine.write(`/srv/${name}/f`, "x");
  const { files } = realHost(machine.root);
  const readAll = () =>
    names.map((name) => files.read(`/srv/${name}/f`, 1)) && heldUnder(machine.root).length;
  expect(readAll()).toBe(0);
  files.setAccess("/srv", { mode: 0o777 });
  expect(readAll()).toSatisfy((held) => held > 0 && held < 70);
  await setImmediate();
  expect(heldUnder(machine.root)).toEqual([]);
  expect(() => files.read("/srv/1/none", 1)).toThrow(machine.path("/srv/1/none"));
});
