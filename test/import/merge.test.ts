import { expect, test } from "vitest";
import { Machine } from "../support/machine.ts";
import { accepted, file, importing, machineConfig, withFiles } from "./support.ts";

const writing = (name, text, role = "worker") =>
  machineConfig(name, withFiles(file("/etc/x", `data:,${text}`)), { role });
const contentsOf = ({ specs }) =>
  Object.fromEntries(
    Object.entries(specs).flatMap(([name, spec]) => (spec.files ? [[name, spec.files[0].content]] : [])),
  );

test("the later name wins, and keeps the earlier one's mode but not its compression", async () => {
  const contents = { compression: "gzip", source: "data:;base64,H4sIAAAAAAAAA0vkAgAHoerdAgAAAA==" };
  const first = machineConfig("10-a", withFiles({ path: "/etc/x", mode: 384, contents }));
  const machine = new Machine();
  await machine.apply(accepted(await importing(first)).stdout);
  expect(machine.read("/etc/x")).toBe("a\n");
  expect((await machine.run("plan", "--exit-code")).code).toBe(0);

  const both = accepted(await importing([writing("20-b", "b%0A"), first]));
  expect(both.stderr).toContain("/etc/x in 10-a lost to the one in 20-b");
  expect((await machine.apply(both.stdout)).code).toBe(0);
  expect([machine.read("/etc/x"), machine.mode("/etc/x")]).toEqual(["b\n", 0o600]);
});

test("a custom role beats worker whatever the names, and master is never merged with either", async () => {
  const result = accepted(
    await importing([
      writing("99-w", "w"),
      writing("00-infra", "i", "infra"),
      writing("50-m", "m", "master"),
    ]),
  );
  expect(contentsOf(result)).toEqual({ "00-infra": "i", "50-m": "m" });
});

test("a unit is merged field by field", async () => {
  const unit = (name, fields) =>
    machineConfig(name, { systemd: { units: [{ name: "a.service", ...fields }] } });
  const dropins = (...names) => names.map((name) => ({ name: `${name}.conf`, contents: "#" }));
  const result = accepted(
    await importing([
      unit("1", { contents: "[Unit]\n", enabled: true, dropins: dropins("x", "y") }),
      unit("2", { enabled: false, dropins: dropins("y") }),
    ]),
  );
  expect([result.specs[1].services, result.specs[2].services]).toEqual([
    [{ name: "a.service", unit: "[Unit]\n", dropins: { "x.conf": "#" } }],
    [{ name: "a.service", enabled: false, dropins: { "y.conf": "#" } }],
  ]);
});

test("a cluster's export is opened, and its rendered configs are left out", async () => {
  const items = [writing("10-a", "a"), writing(`rendered-worker-${"0".repeat(32)}`, "a")];
  const result = accepted(await importing({ apiVersion: "v1", kind: "List", items }));
  expect(contentsOf(result)).toEqual({ "10-a": "a" });
  expect(result.stderr).toContain("a rendered MachineConfig is left out");
});

test("SSH keys and kernel arguments add up, and a user's later field wins", async () => {
  const config = (name, user, kernelArguments) =>
    machineConfig(name, { passwd: { users: [{ name: "core", ...user }] } }, { kernelArguments });
  const { specs, stdout, stderr } = accepted(
    await importing([
      config("1", { sshAuthorizedKeys: ["ssh-rsa A\nssh-rsa B\n"], shell: "/bin/sh" }, ["a=1 b", "b"]),
      config("2", { sshAuthorizedKeys: ["ssh-rsa C"], shell: "/bin/bash" }, ["a=1"]),
    ]),
  );
  expect([specs[1].kernelArguments, specs[1].users[0].shell, specs[2].users[0].shell]).toEqual([
    ["a=1", "b"],
    undefined,
    "/bin/bash",
  ]);
  expect(stderr).toContain("the shell of user core in 1 lost to the one in 2");
  const machine = new Machine({
    "/etc/passwd": `core:x:${process.getuid()}:${process.getgid()}::/home/core:/bin/bash\n`,
  });
  const report = await machine.apply(stdout);
  expect(report.code, report.output).toBe(0);
  expect(machine.read("/home/core/.ssh/authorized_keys")).toBe("ssh-rsa A\nssh-rsa B\nssh-rsa C\n");
});
