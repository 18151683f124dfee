// What the engine relies on of a host. The simulated one must pass the same, or its crashes prove nothing.
import { describe, expect, test } from "vitest";
import { realHost } from "../../src/machine/host/real-host.ts";
import { Process } from "../simulator/host/process.ts";
import { World } from "../simulator/host/world.ts";
import { scratchFolder } from "../support/machine.ts";

const HOSTS = {
  real: () => realHost(scratchFolder()),
  simulated: () => new Process(new World({ services: {}, underRoot: true })).host(),
};

function codeOf(work) {
  try {
    work();
  } catch (error) {
    return error.code ?? error.reason;
  }
  return "no error";
}

describe.each(Object.entries(HOSTS))("the %s host", (_, makeHost) => {
  /** With a folder `/d` that holds the file `f`. */
  function furnished() {
    const { files } = makeHost();
    files.makeFolder("/d", { mode: 0o755 });
    files.create("/d/f", "one", { mode: 0o640 });
    return files;
  }

  test("gives back every byte, and the mode whatever the umask", () => {
    const files = furnished();
    const bytes = String.fromCharCode(...Array.from({ length: 256 }).keys());
    files.create("/d/all", bytes, { mode: 0o666 });
    files.makeFolder("/d/open", { mode: 0o1777 });
    expect(files.read("/d/all", 256)).toBe(bytes);
    expect(files.stat("/d/all")).toMatchObject({ type: "file", mode: 0o666, size: 256 });
    expect(files.stat("/d/open")).toMatchObject({ type: "directory", mode: 0o1777 });
    expect(files.list("/d")).toEqual(["all", "f", "open"]);
  });

  test("has nothing at a missing path, or under a file", () => {
    const files = furnished();
    expect(["/none", "/none/deeper", "/d/f/under"].map((path) => files.stat(path))).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  });

  test("overwrites with longer and shorter contents, appends, and keeps the mode", () => {
    const files = furnished();
    const seen = [];
    for (const [call, bytes] of [
      ["overwrite", "longer"],
      ["overwrite", "x"],
      ["append", "yz"],
    ]) {
      files[call]("/d/f", bytes);
      seen.push(files.read("/d/f", 100));
    }
    expect(seen).toEqual(["longer", "x", "xyz"]);
    expect(files.stat("/d/f").mode).toBe(0o640);
  });

  test("renames over a file or a link, and follows neither", () => {
    const files = furnished();
    files.makeLink("/d/link", "f");
    for (const name of ["link", "f"]) {
      files.create("/d/new", `new ${name}`, { mode: 0o600 });
      files.rename("/d/new", `/d/${name}`);
    }
    expect(files.list("/d").map((name) => files.read(`/d/${name}`, 100))).toEqual(["new f", "new link"]);
  });

  test("follows links among the folders, inside the root, and not one at the end", () => {
    const files = furnished();
    files.makeLink("/absolute", "/d");
    files.makeLink("/d/climbing", "../../../d/f");
    expect(files.read("/absolute/f", 100)).toBe("one");
    expect(files.list("/absolute")).toEqual(["climbing", "f"]);
    expect(files.follow("/absolute/climbing")).toBe("/d/f");
    expect(files.stat("/absolute").type).toBe("link");
    expect(files.stat("/d/climbing").target).toBe("../../../d/f");
    files.remove("/absolute");
    expect(files.stat("/d/f")).toBeDefined();
  });

  test("copies a file's mode, and not its contents, to its namesake", async () => {
    const files = furnished();
    files.makeFolder("/staged", { mode: 0o700 });
    files.create("/staged/f", "two", { mode: 0o600 });
    await files.copyAttributes(["/d/f"], "/staged");
    expect([files.read("/staged/f", 100), files.stat("/staged/f").mode]).toEqual(["two", 0o640]);
  });

  test.each([
    ["EEXIST", "creating over a file", (files) => files.create("/d/f", "", { mode: 0o600 })],
    ["EEXIST", "creating over a dangling link", (files) => files.create("/dangling", "", { mode: 0o600 })],
    ["EEXIST", "making a folder twice", (files) => files.makeFolder("/d", { mode: 0o755 })],
    ["ENOENT", "creating in a missing folder", (files) => files.create("/none/f", "", { mode: 0o600 })],
    ["ENOENT", "appending to a missing file", (files) => files.append("/d/none", "x")],
    ["ENOENT", "removing a missing file", (files) => files.remove("/d/none")],
    ["ENOTDIR", "creating under a file", (files) => files.create("/d/f/g", "", { mode: 0o600 })],
    ["ENOTDIR", "listing a file", (files) => files.list("/d/f")],
    ["EISDIR", "reading a folder", (files) => files.read("/d", 100)],
    ["EISDIR", "renaming a link over a folder", (files) => files.rename("/dangling", "/d")],
    ["ENOTEMPTY", "removing a folder with contents", (files) => files.remove("/d")],
    ["ELOOP", "reading a link", (files) => files.read("/dangling", 100)],
    ["ELOOP", "setting a link's mode", (files) => files.setAccess("/dangling", { mode: 0o600 })],
    ["EFBIG", "reading past the limit", (files) => files.read("/d/f", 2)],
    ["UnsafeLink", "a loop of links", (files) => files.follow("/loop")],
  ])("gives %s for %s", (code, __, work) => {
    const files = furnished();
    files.makeLink("/dangling", "nowhere");
    files.makeLink("/loop", "loop");
    expect(codeOf(() => work(files))).toBe(code);
  });

  test("syncs files and folders, and refuses what is missing", async () => {
    const files = furnished();
    await files.sync(["/d/f", "/d", "/"]);
    await expect(files.sync(["/d/none"])).rejects.toMatchObject({ code: "ENOENT" });
  });

  test.each([
    [["true"], { ok: true, exitCode: 0 }],
    [["false"], { ok: false, exitCode: 1, ending: "exited 1" }],
    [["no-such-program"], { ok: false, exitCode: undefined, ending: "was not found" }],
  ])("tells how %j ended", async (argv, expected) => {
    expect(await makeHost().commands.run(argv, 60_000)).toMatchObject(expected);
  });

  test("ends a command at its timeout", async () => {
    const result = await makeHost().commands.run(["sleep", "600"], 1000);
    expect(result).toMatchObject({ ok: false, exitCode: undefined, ending: "timed out after 1s" });
  });

  test("gives the lock to one at a time, and to one that waits once it is free", async () => {
    const host = makeHost();
    const unlock = await host.lock("/lock", 0, () => undefined);
    await expect(host.lock("/lock", 0, () => undefined)).rejects.toMatchObject({ reason: "Locked" });
    const next = await host.lock("/lock", 60_000, () => setImmediate(unlock));
    await expect(host.lock("/lock", 0, () => undefined)).rejects.toMatchObject({ reason: "Locked" });
    next();
  });
});
