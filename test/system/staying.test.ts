import { expect, test } from "vitest";
import { module, secret } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const UNIT = "/usr/lib/systemd/system/vendor.service";
const LINK = "/etc/systemd/system/multi-user.target.wants/vendor.service";

test("a plan names each thing that stays when its entry goes, and nothing that is taken back", async () => {
  const machine = new Machine({ [UNIT]: "[Install]\nWantedBy=multi-user.target\n", "/etc/rc": "theirs\n" });
  machine.link(LINK, UNIT);
  const set = { "log-driver": "json-file", debug: true };
  await machine.apply(
    module("m", {
      files: [
        { path: "/etc/motd", content: "Welcome\n" },
        { path: "/etc/new", content: "" },
      ],
      edits: [
        { path: "/etc/docker/daemon.json", set, add: { "insecure-registries": ["old.lan:5000", "new.lan"] } },
        { path: "/etc/rc", format: "text", lines: ["theirs", "ours"] },
      ],
      services: [{ name: "vendor", enabled: true, state: "running" }],
    }),
  );
  const staying = [
    "/etc/motd",
    LINK,
    "log-driver in /etc/docker/daemon.json",
    'the item "old.lan:5000" of insecure-registries in /etc/docker/daemon.json',
    'the line "theirs" in /etc/rc',
    "vendor.service",
  ];
  const { json } = await machine.plan(module("m", {}));
  expect(json.staying.map(({ what }) => what).toSorted()).toEqual(staying);
  for (const format of [[], ["--format", "markdown"]]) {
    const { stdout } = await machine.given("plan", module("m", {}), ...format);
    for (const what of staying) expect(stdout).toContain(`= ${what}  no longer declared, and stays: it was`);
  }
  await machine.apply(module("m", {}));
  expect([machine.read("/etc/rc"), machine.has(LINK), machine.has("/etc/new")]).toEqual([
    "theirs\n",
    true,
    false,
  ]);
  expect((await machine.json("plan")).json.staying).toBeUndefined();
});

test("a line that stays is not quoted if it holds a secret", async () => {
  const machine = new Machine({ "/etc/rc": "token CANARY\n" });
  const edits = [{ path: "/etc/rc", format: "text", template: true, lines: ["token {{ secrets.s.token }}"] }];
  await machine.apply([secret("s", { token: "CANARY" }), module("m", { edits })]);
  const { json, output } = await machine.plan(module("m", {}));
  expect(json.staying).toMatchObject([{ what: "(line) in /etc/rc" }]);
  expect(output).not.toContain("CANARY");
});
