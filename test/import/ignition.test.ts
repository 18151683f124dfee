import { createHash } from "node:crypto";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Machine } from "../support/machine.ts";
import { accepted, file, importIn, importing, machineConfig, refusals, withFiles } from "./support.ts";

const base64 = (bytes) => `data:;base64,${Buffer.from(bytes).toString("base64")}`;
const gzipped = (path, bytes) => ({
  path,
  contents: { compression: "gzip", source: base64(gzipSync(bytes)) },
});
const ignition = (config, version = "3.5.0") => ({ ignition: { version }, ...config });

async function applied(result, machine = new Machine()) {
  const report = await machine.apply(accepted(result).stdout);
  expect(report.code, report.output).toBe(0);
  return machine;
}

describe("contents", () => {
  test("any bytes, in any packing, reach the disk exactly, and text stays readable", async () => {
    const awkward = fc.constantFrom(
      " ",
      "\n",
      "\r\n",
      "\t",
      "#",
      "---",
      ": ",
      "{{ x }}",
      "é",
      "\ufeff",
      "\u2028",
      "\u0085",
      "no",
      "0644",
      "+",
      "%",
      "\\",
      "'",
      '"',
    );
    const text = fc.array(awkward, { maxLength: 8 }).map((pieces) => Buffer.from(pieces.join("")));
    const samples = fc.sample(
      fc.oneof(
        text,
        text,
        fc.uint8Array().map((bytes) => Buffer.from(bytes)),
      ),
      { seed: 8, numRuns: 300 },
    );
    const escaped = (bytes) => `data:,${bytes.toString("hex").replace(/../g, "%$&")}`;
    const packings = [
      (path, bytes) => file(path, escaped(bytes)),
      (path, bytes) => file(path, base64(bytes)),
      gzipped,
    ];
    const files = samples.map((bytes, index) => packings[index % 3](`/f/${index}`, bytes));
    const result = await importing(
      machineConfig("a", withFiles(...files, gzipped("/text", "one\ntwo\n"), file("/plus", "data:,%FF+"))),
    );
    const machine = await applied(result);
    expect(samples.map((_, index) => machine.read(`/f/${index}`, "hex"))).toEqual(
      samples.map((bytes) => bytes.toString("hex")),
    );
    expect(machine.read("/plus", "hex")).toBe("ff2b");
    expect(result.stdout).toContain('mode: "0644"\n      content: |\n        one\n        two\n');
  });

  test("each bad source is refused with its line, and never quoted", async () => {
    const sources = [
      "source: ''",
      "source: 'data:;base64,!!x*'",
      "source: 'data:,100%hunter2'",
      "source: hunter2",
      "source: 'data:,a', compression: gzip",
      "source: 'data:,a', compression: xz",
      "source: 'data:,a', verification: {hash: sha256-00}",
    ];
    const text = `ignition: {version: 3.0.0}\nstorage:\n  files:\n${sources.map((each, index) => `  - {path: /${index}, contents: {${each}}}\n`).join("")}`;
    const result = await importing(text, "--skip-unsupported");
    expect(refusals(result)).toEqual([
      "4: storage.files[0].contents.source is empty",
      "5: storage.files[1].contents.source is not base64",
      "6: storage.files[2].contents.source has a % that two hexadecimal digits do not follow",
      "7: storage.files[3].contents.source must be a URL",
      "8: storage.files[4].contents.compression is gzip, but the contents are not, or are cut short",
      "9: storage.files[5].contents.compression must be gzip, or empty",
      "10: storage.files[6].contents.verification.hash does not match the contents",
    ]);
    expect(result.stderr).not.toContain("hunter2");
  });

  test("a hash is that of the decompressed contents", async () => {
    const entry = gzipped("/a", "text");
    entry.contents.verification = { hash: `sha512-${createHash("sha512").update("text").digest("hex")}` };
    expect(accepted(await importing(ignition(withFiles(entry)))).specs.in.files[0].content).toBe("text");
  });

  test("a small gzip that would inflate to 8 GiB is refused, as are many that only add up", async () => {
    const member = gzipSync(Buffer.alloc(16 * 2 ** 20));
    const bomb = (path, members) => ({
      path,
      contents: { compression: "gzip", source: base64(Buffer.concat(Array(members).fill(member))) },
    });
    const tooMuch = expect.stringContaining("takes the imported contents past 64 MiB");
    expect(refusals(await importing(ignition(withFiles(bomb("/a", 512)))))).toEqual([tooMuch]);
    expect(refusals(await importing(ignition(withFiles(bomb("/a", 3), bomb("/b", 3)))))).toEqual([tooMuch]);
  });
});

test("a mode is octal or decimal, as kubectl reads it, and forgotten octal is refused", async () => {
  const withModes = (...modes) =>
    `ignition: {version: 3.2.0}\nstorage:\n  files:\n${modes.map((mode, index) => `  - {path: /${index}, mode: ${mode}, contents: {source: "data:,"}}\n`).join("")}`;
  const result = accepted(await importing(withModes("0644", "420", "0o644", "384", "0", "04755")));
  expect(result.specs.in.files.map(({ mode }) => mode)).toEqual([
    "0644",
    "0644",
    "0644",
    "0600",
    "0000",
    "0755",
  ]);
  expect(result.stderr).toContain('write mode: "04755"');
  const refused = await importing(withModes("644"));
  expect(refusals(refused)).toEqual(["4: storage.files[0].mode looks like octal without its leading zero"]);
  expect(refused.stderr).toContain('"0644"');
});

test("units, drop-ins and masks are applied, and a unit reads the script that it starts", async () => {
  const unit =
    "[Service]\nExecStart=/bin/sh \\\n  /opt/run.sh\nExecStop=/opt/stop.sh\n[Install]\nWantedBy=multi-user.target\n";
  const units = [
    {
      name: "app.service",
      contents: unit,
      enable: true,
      mask: false,
      dropins: [{ name: "10-a.conf", contents: "[Service]\nNice=1\n" }],
    },
    { name: "old.service", contents: unit, enabled: true, mask: true },
  ];
  const files = ["/opt/run.sh", "/opt/stop.sh", "/etc/chrony.conf"].map((path) =>
    file(path, "data:,", { filesystem: "root" }),
  );
  const networkd = { units: [{ name: "0.network", contents: "[Match]\n" }] };
  const result = await importing(
    machineConfig("a", { systemd: { units }, networkd, ...withFiles(...files) }, { version: "2.2.0" }),
  );
  const machine = await applied(result);
  expect(result.specs.a.services.map(({ reads }) => reads)).toEqual([[{ path: "/opt/run.sh" }], undefined]);
  expect(machine.snapshot()).toMatchObject({
    "/etc/systemd/system/app.service": `644 ${unit}`,
    "/etc/systemd/system/app.service.d/10-a.conf": "644 [Service]\nNice=1\n",
    "/etc/systemd/system/multi-user.target.wants/app.service": expect.stringContaining("->"),
    "/etc/systemd/system/old.service": "777 -> /dev/null",
    "/etc/systemd/network/0.network": "644 [Match]\n",
  });
  expect(result.stderr).toContain(
    "no known reader, so a change to them restarts nothing:\n  /opt/stop.sh\n  /etc/systemd/network/0.network\n  OpenShift would",
  );
  expect(result.stderr).toContain("/etc/systemd/system/old.service in a lost to the mask");
});

test("what the source overwrites is taken, and the rest is held", async () => {
  const machine = new Machine({ "/etc/issue": "theirs\n" });
  const result = accepted(
    await importing(
      ignition(
        withFiles(file("/etc/motd", "data:,new", { overwrite: true }), file("/etc/issue", "data:,new")),
      ),
    ),
  );
  expect(
    (await machine.apply(result.stdout)).json.modules.map(({ name, state }) => `${name} ${state}`),
  ).toEqual(["in-overwrites Ready", "in Held"]);
  expect([machine.read("/etc/motd"), machine.read("/etc/issue")]).toEqual(["new", "theirs\n"]);
  expect(accepted(await importing(ignition(withFiles(file("/a", "data:,")), "2.3.0"))).specs.in.onFound).toBe(
    "take",
  );
});

test("an append adds to someone else's file, or to the config's own contents", async () => {
  const append = [{ source: "data:,more%0A" }];
  const machine = await applied(
    await importing(
      ignition(withFiles({ path: "/etc/motd", append }, file("/own", "data:,a%0A", { append }))),
    ),
  );
  expect([machine.read("/etc/motd"), machine.read("/own")]).toEqual(["Welcome\nmore\n", "a\nmore\n"]);
});

test("an embedded config overrides the one that holds it", async () => {
  const child = JSON.stringify(ignition(withFiles(file("/a", "data:,child"))));
  const parent = {
    ignition: { version: "3.1.0", config: { merge: [{ source: base64(child) }] } },
    ...withFiles(file("/a", "data:,parent", { mode: 384 })),
  };
  expect(accepted(await importing(parent)).specs.in.files).toEqual([
    { path: "/a", mode: "0600", content: "child" },
  ]);
});

test("all that is unsupported is named at once, or left out with a warning", async () => {
  const storage = {
    disks: [{ device: "/dev/sda" }],
    files: [
      file("/remote", "https://example.invalid/?token=hunter2"),
      file("/kept", "data:,", { modee: 420 }),
    ],
    links: [{ path: "/l", target: "/kept", hard: true }],
  };
  const source = machineConfig(
    "a",
    { storage },
    { osImageURL: "quay.io/os", extensions: ["usbguard"], fips: true, kernelType: "realtime" },
  );
  const named = (text) =>
    Array.from(text.matchAll(/spec\.(\S+) is not supported/g), ([, field]) => field).toSorted();
  const refused = await importing(source);
  const fields = [
    ...["disks", "files[0].contents.source", "files[1].modee", "links[0].hard"].map(
      (each) => `config.storage.${each}`,
    ),
    "extensions",
    "fips",
    "kernelType",
    "osImageURL",
  ];
  expect(named(refusals(refused).join("\n"))).toEqual(fields);
  expect(refused.stderr).toMatch(/Did you mean mode\?[^]*--skip-unsupported/);
  const skipped = accepted(await importing(source, "--skip-unsupported"));
  expect(named(skipped.stderr)).toEqual(fields);
  expect(skipped.specs.a).toEqual({ onFound: "take", files: [{ path: "/kept", mode: "0644", content: "" }] });
  expect(refused.output + skipped.output).not.toContain("hunter2");
});

test.each([
  [ignition({}, "3.6.0"), "ignition.version must be from 2.2.0"],
  [ignition(withFiles(file("etc/a", "data:,"))), "storage.files[0].path must be an absolute path"],
  [ignition(withFiles(file("/a/../../b", "data:,"))), "must not hold '..'"],
  [ignition(withFiles(file("/a", "data:,"), file("/a/b", "data:,"))), "the output would not be valid"],
  [ignition({ storage: { files: {} } }), "storage.files must be a list"],
  [ignition({ storage: { files: [null, 5] } }), "storage.files[0]"],
  [ignition({ systemd: { units: [{ name: "../a.service" }] } }), "systemd.units[0].name must be"],
  [ignition({ passwd: { users: [{ name: "--root" }] } }), "passwd.users[0].name must be"],
  [ignition({ kernelArguments: { shouldExist: ["a=$(id)"] } }), "shouldExist[0] is not supported"],
  [[machineConfig("a"), machineConfig("a")], "has the same name as an earlier one"],
  [{ kind: "KubeletConfig" }, "kind is not supported: it is KubeletConfig"],
  ["a: b", "has none of kind, ignition, variant and services"],
  ["", "there is nothing to import"],
])("bad input %# is refused", async (source, message) => {
  expect(refusals(await importing(source))).toContainEqual(expect.stringContaining(message));
});

describe("Butane", () => {
  const BUTANE = `variant: fcos
version: 1.5.0
storage:
  trees: [{local: tree, path: /opt}]
  directories: [{path: /var/app, mode: 0750}]
  files:
    - {path: /opt/data.txt, mode: 0600}
    - {path: /etc/local, contents: {local: tree/data.txt}}
    - path: /etc/inline
      contents:
        inline: |
          a
          b
systemd:
  units: [{name: a.service, contents_local: a.service}]
`;
  const LOCAL = {
    "tree/data.txt": "data\n",
    "tree/bin/run.sh": "#!/bin/sh\n",
    "a.service": "[Service]\nExecStart=/bin/true\n",
  };

  test("local files and trees are inlined, whatever the line ends", async () => {
    const result = await importIn({ ...LOCAL, "My Server.bu": BUTANE }, ["My Server.bu"]);
    const machine = await applied(result);
    expect(Object.keys(result.specs)).toEqual(["my-server"]);
    expect(machine.snapshot()).toMatchObject({
      "/opt/data.txt": "600 data\n",
      "/opt/bin/run.sh": "755 #!/bin/sh\n",
      "/etc/local": "644 data\n",
      "/etc/inline": "644 a\nb\n",
      "/etc/systemd/system/a.service": `644 ${LOCAL["a.service"]}`,
    });
    expect(machine.mode("/var/app")).toBe(0o750);
    const windows = `\ufeff${BUTANE.trimEnd().replaceAll("\n", "\r\n")}`;
    expect(
      (await importIn({ ...LOCAL, "x/a.bu": windows }, ["x/a.bu", "--dir", ".", "--name", "my-server"]))
        .stdout,
    ).toBe(result.stdout);
  });

  test("the openshift variant is a MachineConfig, and accounts keep their fields", async () => {
    const source = `variant: openshift
version: 4.16.0
metadata: {name: 99-a, labels: {role: worker}}
openshift: {kernel_arguments: [nosmt]}
passwd:
  groups: [{name: ops, gid: 900}]
  users:
    - {name: core, uid: 1000, home_dir: /var/home/core, gecos: Core, groups: [ops], ssh_authorized_keys_local: [keys]}
    - {name: old, should_exist: false}`;
    const [{ metadata, spec }] = accepted(
      await importIn({ "a.bu": source, keys: "# mine\r\nssh-rsa A\r\n" }, ["a.bu"]),
    ).documents;
    expect(metadata).toEqual({ name: "99-a", labels: { role: "worker" } });
    expect(spec).toEqual({
      onFound: "take",
      groups: [{ name: "ops", gid: 900 }],
      users: [
        {
          name: "core",
          uid: 1000,
          comment: "Core",
          home: "/var/home/core",
          groups: ["ops"],
          sshAuthorizedKeys: ["ssh-rsa A"],
        },
        { name: "old", state: "absent" },
      ],
      kernelArguments: ["nosmt"],
    });
  });

  test("a local file must be there, and within the folder", async () => {
    const source =
      "variant: fcos\nversion: 1.5.0\nstorage:\n  files:\n  - {path: /a, contents: {local: ../secret}}\n  - {path: /b, contents: {local: gone}}";
    expect(refusals(await importIn({ secret: "x", "in/a.bu": source }, ["in/a.bu"]))).toEqual([
      expect.stringMatching(/^5: .* leads out of/),
      expect.stringMatching(/^6: .*gone, which does not exist/),
    ]);
  });
});

test("a folder of Butane files says how to import them", async () => {
  const { code, stderr } = await importIn({ "a.bu": "variant: fcos\nversion: 1.5.0\n" }, ["."]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("Name .bu and .ign files yourself")]);
});
