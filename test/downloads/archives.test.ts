import * as fs from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { asText, module } from "../support/documents.ts";
import { withFaults } from "../support/faults.ts";
import { Machine, scratchFolder, STATE } from "../support/machine.ts";
import { madeBy, namesIn, serve, statusOf, tarOf, treeAt } from "./support.ts";

const FILES = {
  "app-1/bin/app": "#!/bin/sh\n",
  "app-1/bl\u00e5 b\u00e6r": "text",
  [`app-1/${"long/".repeat(30)}x`]: "",
};
const SET_UP = "chmod 755 app-1/bin/app; ln -s bin/app app-1/run; ln app-1/bin/app app-1/bin/twin";

/** One module for each archive, all in one run. */
async function applyAll(machine, archives, options = {}) {
  const server = await serve();
  const documents = Object.entries(archives).map(([name, given]) => {
    const { bytes, ...fields } = Buffer.isBuffer(given) ? { bytes: given } : given;
    // The URL's ending says nothing.
    return module(name, {
      downloads: [{ path: `/opt/${name}`, ...server.offer(bytes, `/${name}.zip`), extract: true, ...fields }],
    });
  });
  const { json } = await machine.start(["apply", "-f", "-", "--json"], {
    input: asText(documents),
    ...options,
  }).result;
  return Object.fromEntries(json.modules.map(({ name, reason, message }) => [name, `${reason}: ${message}`]));
}

const zipBy = (lines) =>
  madeBy(
    `python3 -W ignore -c 'import zipfile as Z\nz = Z.ZipFile("a", "w", Z.ZIP_DEFLATED)\n${lines}\nz.close()'; cat a`,
  );

test("each format, as its own tool makes it, gives the same tree", async () => {
  const makers = {
    tar: "tar -cf - app-1",
    gzip: "tar --format=pax -czf - app-1",
    xz: "tar -cf - app-1 | xz -0",
    zstd: "tar -cf - app-1 | zstd",
    zip: "zip -qry a.zip app-1; cat a.zip",
  };
  const archives = Object.fromEntries(
    Object.entries(makers).map(([name, command]) => [
      name,
      { bytes: madeBy(`${SET_UP}; ${command}`, FILES), extract: { strip: 1 }, mode: "0750" },
    ]),
  );
  const machine = new Machine();
  // The modes must not depend on the umask.
  const outcomes = await applyAll(machine, archives, { wrapper: ["sh", "-c", 'umask 077; exec "$@"', "-"] });
  const stripped = Object.fromEntries(
    Object.entries(FILES).map(([name, text]) => [name.slice("app-1/".length), text]),
  );
  for (const name of Object.keys(makers)) {
    expect(outcomes[name], name).toMatch(/^AsDeclared/);
    expect(treeAt(machine, `/opt/${name}`)).toEqual({
      ...stripped,
      run: "#!/bin/sh\n",
      "bin/twin": "#!/bin/sh\n",
    });
    expect(
      ["", "/bin", "/bin/app", "/bl\u00e5 b\u00e6r"].map((path) => machine.mode(`/opt/${name}${path}`)),
    ).toEqual([0o750, 0o755, 0o755, 0o644]);
    expect(fs.readlinkSync(machine.path(`/opt/${name}/run`))).toBe("bin/app");
  }
  expect((await machine.run("status")).code).toBe(0);
});

test("an archive that would reach outside its folder, or is too large or damaged, changes nothing", async () => {
  const machine = new Machine();
  const found = machine.snapshot();
  const victim = machine.path("/etc/motd");
  const link = (linkname) => ({ type: "symlink", linkname });
  const sound = await tarOf({ "a/file": "x".repeat(5000) });
  const claimsTooMuch = madeBy("truncate -s 5G big; tar -cf - big 2>/dev/null | head -c 4096");
  const cases = {
    climbs: [await tarOf({ "a/../../../etc/motd": "x" }), /outside its folder/],
    stripped: [{ bytes: await tarOf({ "../etc/motd": "x" }), extract: { strip: 1 } }, /outside its folder/],
    absolute: [await tarOf({ [victim]: "x" }), /outside its folder/],
    through: [await tarOf({ etc: link(machine.path("/etc")), "etc/motd": "x" }), /under a link/],
    over: [
      await tarOf([
        ["motd", link(victim)],
        ["motd", "x"],
      ]),
      /in it twice/,
    ],
    hard: [await tarOf({ motd: { type: "link", linkname: victim } }), /outside its folder/],
    "hard-to-link": [await tarOf({ a: link(victim), b: { type: "link", linkname: "a" } }), /hard link/],
    device: [await tarOf({ null: { type: "character-device", devmajor: 1, devminor: 3 } }), /a device/],
    pipe: [await tarOf({ pipe: { type: "fifo" } }), /a pipe/],
    sparse: [madeBy("truncate -s 1M hole; echo x >> hole; tar --format=pax -Scf - hole"), /sparse/],
    "zip-climbs": [
      zipBy('z.writestr("..\\\\..\\\\etc\\\\motd", "x"); z.infolist()[0].create_system = 0'),
      /outside its folder/,
    ],
    "zip-through": [
      zipBy(
        'i = Z.ZipInfo("etc"); i.external_attr = 0o120777 << 16; z.writestr(i, "/etc"); z.writestr("etc/motd", "x")',
      ),
      /under a link/,
    ],
    "zip-bomb": [{ bytes: zipBy('z.writestr("a", bytes(2**21))'), maxSize: "1m" }, /more than 1 MiB/],
    bomb: [gzipSync(claimsTooMuch), /more than 4 GiB/],
    padding: [
      { bytes: gzipSync(Buffer.concat([sound, Buffer.alloc(2 ** 23)])), maxSize: "1m" },
      /more than 1 MiB/,
    ],
    copies: [
      {
        bytes: await tarOf([
          ["a", "x".repeat(600_000)],
          ["b", { type: "link", linkname: "a" }],
        ]),
        maxSize: "1m",
      },
      /more than 1 MiB/,
    ],
    many: [{ bytes: await tarOf({ "a/b/c/d": "" }), extract: { maxEntries: 3 } }, /more than 3 files/],
    bare: [{ bytes: sound, extract: { strip: 2 } }, /strip: 2 leaves none/],
    page: [Buffer.from("<html>"), /no zip, and no tar/],
    "not-tar": [gzipSync("x".repeat(2000)), /no tar inside/],
    cut: [sound.subarray(0, 2048), /damaged/],
    "cut-gzip": [gzipSync(sound).subarray(0, -8), /damaged/],
    "cut-xz": [madeBy("tar -cf - a | xz -0", { a: "x" }).subarray(0, -8), /damaged/],
  };
  const outcomes = await applyAll(
    machine,
    Object.fromEntries(Object.entries(cases).map(([name, [given]]) => [name, given])),
  );
  for (const [name, [, message]] of Object.entries(cases)) {
    expect.soft(outcomes[name], name).toMatch(/^ArchiveRefused/);
    expect.soft(outcomes[name], name).toMatch(message);
  }
  expect(machine.snapshot()).toEqual(found);
});

test("an archive's owners, setuid bits and open modes are not taken", async () => {
  const machine = new Machine();
  const bytes = await tarOf({
    su: { text: "x", mode: 0o6777, uid: 4321 },
    tmp: { type: "directory", mode: 0o1777 },
    locked: { text: "", mode: 0o200 },
  });
  await applyAll(machine, { app: bytes });
  expect(["su", "tmp", "locked"].map((name) => machine.mode(`/opt/app/${name}`))).toEqual([
    0o755, 0o755, 0o600,
  ]);
  expect(machine.stat("/opt/app/su").uid).toBe(process.getuid());
});

test("a missing tool is named before anything changes, and Python can swap folders as Perl does", async () => {
  const bin = scratchFolder();
  const provide = (tool, path = `command -v ${tool}`) =>
    fs.symlinkSync(String(madeBy(path)).trim(), join(bin, tool));
  provide("flock");
  const machine = new Machine();
  const options = { env: { PATH: bin } };
  const zstd = madeBy("tar -cf - a | zstd", { a: "x" });
  const first = await applyAll(machine, { app: await tarOf({ a: "1" }), zstd }, options);
  expect(first).toMatchObject({
    app: /^AsDeclared/,
    zstd: expect.stringMatching(/^ToolMissing.*add zstd to the module's packages/),
  });
  const next = { app: await tarOf({ a: "2" }) };
  expect((await applyAll(machine, next, options)).app).toMatch(/^ToolMissing.*perl, python3/);
  expect([treeAt(machine, "/opt/app"), namesIn(machine, "/opt")]).toEqual([{ a: "1" }, ["app"]]);
  provide("python3", "python3 -c 'import sys; print(sys.executable)'");
  await applyAll(machine, next, options);
  expect(treeAt(machine, "/opt/app")).toEqual({ a: "2" });
});

test("a full disk and a damaged cache change nothing", async () => {
  const server = await serve();
  const machine = new Machine();
  const version = async (text) =>
    module("app", {
      downloads: [{ path: "/opt/app", ...server.offer(await tarOf({ a: text.repeat(20) })), extract: true }],
    });
  await machine.apply(await version("1"));
  const before = machine.snapshot();
  const next = await version("2");
  for (const place of ["content/tmp", "waiting"]) {
    const full = await withFaults(machine, ["apply"], next, { FAULT_FAIL: `write:${place}:ENOSPC` });
    expect([statusOf(full), full.json.modules[0].message]).toEqual([
      "Failed WriteFailed",
      expect.stringContaining("the disk is full"),
    ]);
    expect([machine.snapshot(), namesIn(machine, `${STATE}/content/tmp`)]).toEqual([before, []]);
  }
  const cached = `${STATE}/content/files/${next.spec.downloads[0].sha256}`;
  machine.write(cached, machine.read(cached, "latin1").replace("2".repeat(20), "3".repeat(20)));
  expect(statusOf(await machine.apply(next))).toBe("Ready AsDeclared");
  expect(treeAt(machine, "/opt/app")).toEqual({ a: "2".repeat(20) });
});
