// Imports each MachineConfig, pool and Butane file, and applies it under --root. What should then be there is worked
// out here, with another YAML parser and fetch's reader of data URLs, and none of the importer's code.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { parseAllDocuments } from "yaml";
import { inScratchRoot, lightfoot, reportOf } from "./program.js";

const UNITS = "/etc/systemd/system";
const UNSUPPORTED = [
  ...["osImageURL", "extensions", "fips", "kernelType"].map((field) => `spec.${field}`),
  ...["disks", "raid", "filesystems", "luks"].map((field) => `storage.${field}`),
  "boot_device",
];
const THEIRS = {
  "/etc/passwd": `root:x:0:0::/root:/bin/sh\ncore:x:${process.getuid()}:${process.getgid()}::/var/home/core:/bin/sh\n`,
  "/etc/group": `root:x:0:\ncore:x:${process.getgid()}:\n`,
  "/var/home/core/.ssh/authorized_keys": "ssh-ed25519 AAAA theirs\n",
};
const VENDOR_UNIT = "[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n";

const documentsIn = (text) =>
  parseAllDocuments(text, { version: "1.1" }).flatMap((each) => each.toJS() ?? []);
const configOf = (source) => (source.variant ? source : (source.spec.config ?? {}));
const isSet = (value) => (Array.isArray(value) ? value.length > 0 : Boolean(value) && value !== "default");

export async function checkImports(folder, files) {
  const results = [];
  for (const file of files.filter((name) => /\.(ya?ml|bu)$/.test(name))) {
    const text = fs.readFileSync(join(folder, file), "utf8");
    if (!/^(kind: MachineConfig(Pool)?|variant: \w+)\s*$/m.test(text)) continue;
    const outcome = await check(join(folder, file), documentsIn(text)).then(
      (note) => ({ note }),
      (error) => ({ problem: error.message }),
    );
    results.push({ job: "import", file, ...outcome });
  }
  return results;
}

async function check(path, sources) {
  const unsupported = UNSUPPORTED.filter((field) =>
    sources.some((source) => isSet(field.split(".").reduce((value, step) => value?.[step], source))),
  );
  if (unsupported.length > 0) {
    const { status, stdout, stderr } = lightfoot(["import", path]);
    const named = Array.from(stderr.matchAll(/error: (\S+)/g), ([, field]) => field);
    assert.deepEqual([status, stdout, new Set(named)], [2, "", new Set(unsupported)]);
  }
  const { status, stdout, stderr } = lightfoot([
    "import",
    path,
    ...(unsupported.length > 0 ? ["--skip-unsupported"] : []),
  ]);
  assert.equal(status, 0, stderr);
  const documents = documentsIn(stdout);
  for (const [index, source] of sources.entries())
    assert.deepEqual(documents[index].metadata.labels, source.metadata?.labels);
  if (sources[0].kind === "MachineConfigPool") checkPool(sources[0], documents[0], stdout);
  else await checkApplied(sources, stdout);
  return unsupported.length > 0 ? `refused for ${unsupported.join(", ")}; the rest applies` : undefined;
}

function checkPool({ spec }, pool, text) {
  assert.deepEqual(
    [pool.spec.moduleSelector, pool.spec.machineSelector],
    [spec.machineConfigSelector, spec.nodeSelector],
  );
  const { status, stderr } = lightfoot(["validate", "-f", "-"], text);
  assert.equal(status, 0, stderr);
}

async function bytesOf({ inline, source, compression }) {
  if (inline !== undefined) return Buffer.from(inline);
  assert.match(source, /^data:/);
  const bytes = Buffer.from(await (await fetch(source)).arrayBuffer());
  return compression === "gzip" ? gunzipSync(bytes) : bytes;
}

async function checkApplied(sources, imported) {
  const all = (section, list) => sources.flatMap((source) => configOf(source)[section]?.[list] ?? []);
  const units = all("systemd", "units");
  const files = [
    ...(await Promise.all(
      all("storage", "files").map(async (file) => ({ ...file, bytes: await bytesOf(file.contents) })),
    )),
    ...units.flatMap(({ name, contents, dropins = [] }) =>
      [[name, contents], ...dropins.map((dropin) => [`${name}.d/${dropin.name}`, dropin.contents])]
        .filter(([, text]) => text !== undefined)
        .map(([file, text]) => ({ path: `${UNITS}/${file}`, bytes: Buffer.from(text) })),
    ),
  ];
  const overwritten = sources[0].variant ? [] : files.map(({ path }) => [path, "someone else's\n"]);
  const vendors = units.map(({ name }) => [
    `/usr/lib/systemd/system/${name.replace(/@.*\./, "@.")}`,
    VENDOR_UNIT,
  ]);
  inScratchRoot((root) => {
    const at = (path) => join(root, path);
    for (const [path, text] of [...Object.entries(THEIRS), ...overwritten, ...vendors]) {
      fs.mkdirSync(dirname(at(path)), { recursive: true });
      fs.writeFileSync(at(path), text, { mode: 0o644 });
    }
    const { modules, changes } = reportOf(["apply", "-f", "-"], root, imported);
    for (const { state, message } of modules) assert.equal(state, "Ready", message);
    for (const { path, bytes, mode = 0o644 } of files)
      assert.deepEqual(
        [path, fs.readFileSync(at(path)), fs.statSync(at(path)).mode & 0o7777],
        [path, bytes, mode],
      );
    for (const { path, target } of all("storage", "links")) assert.equal(fs.readlinkSync(at(path)), target);
    for (const unit of units) checkUnit(unit, at);
    for (const key of all("passwd", "users").flatMap((user) => user.sshAuthorizedKeys ?? []))
      assert.equal(
        fs.readFileSync(at("/var/home/core/.ssh/authorized_keys"), "utf8"),
        `ssh-ed25519 AAAA theirs\n${key}\n`,
      );
    for (const argument of sources.flatMap(
      (source) => source.spec?.kernelArguments ?? source.kernel_arguments?.should_exist ?? [],
    ))
      assert.ok(
        changes.some(({ resource }) => resource.endsWith(`:${argument}`)),
        `${argument} is not in the plan`,
      );
    assert.deepEqual(reportOf(["plan"], root).changes, []);
  });
}

function checkUnit({ name, enabled, mask }, at) {
  if (mask) assert.equal(fs.readlinkSync(at(`${UNITS}/${name}`)), "/dev/null");
  const link = fs.lstatSync(at(`${UNITS}/multi-user.target.wants/${name}`), { throwIfNoEntry: false });
  assert.equal(link !== undefined, enabled === true, `whether ${name} is enabled`);
}
