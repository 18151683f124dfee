import { expect, test } from "vitest";
import { loggingService, module, secret } from "../support/documents.ts";
import { Machine, STATE } from "../support/machine.ts";

const CANARY = /CANARY/;
const password = "{{ secrets.shared.password }}";

const app = (service = {}) =>
  module("app", {
    files: [{ path: "/etc/app/password", template: true, content: `${password}\n` }],
    edits: [
      { path: "/etc/app.env", template: true, set: { PASSWORD: password } },
      { path: "/etc/app.env", set: { PORT: 81 } },
      { path: "/etc/app.json", template: true, add: { tokens: [password] } },
      { path: "/etc/app.txt", format: "text", template: true, lines: [`token ${password}`] },
    ],
    services: [loggingService("app", ["/etc/app"], service)],
  });

/** What every command that only looks prints, for people and for programs. */
async function everythingShown(machine) {
  const commands = [
    ["status", "-v"],
    ["plan", "-v"],
    ["history"],
    ["history", "1"],
    ["explain", "/etc"],
    ["release", "app", "--dry-run", "-v"],
  ];
  const results = await Promise.all(
    commands.flatMap((args) => [machine.run(...args), machine.json(...args)]),
  );
  expect(results.filter(({ code }) => code === 2)).toEqual([]);
  return results.map(({ output }) => output).join("");
}

test("no value of a secret, or of its neighbour, reaches any output", async () => {
  const machine = new Machine({
    "/etc/app.env": "NEIGHBOUR=CANARY-neighbour\nPASSWORD=CANARY-found\nPORT=80\n",
  });
  const documents = [secret("shared", { password: "CANARY-1" }), app()];
  const outputs = [
    (await machine.given("validate", documents)).output,
    (await machine.given("plan", documents, "-v")).output,
    (await machine.given("apply", documents, "-v")).output,
    await everythingShown(machine),
    (await machine.run("take", "app", "-v")).output,
  ];
  expect(machine.read("/etc/app/password")).toBe("CANARY-1\n");
  machine.write("/etc/app/password", "CANARY-2\n");
  machine.write("/etc/app.env", "NEIGHBOUR=CANARY-neighbour\nPASSWORD=CANARY-2\nPORT=82\n");
  outputs.push(await everythingShown(machine), (await machine.run("force", "app", "-v")).output);
  machine.write("/etc/app.json", '{"tokens": ["CANARY-1" oops CANARY-3');
  outputs.push(await everythingShown(machine));
  expect(outputs.join("")).toMatch(/Drifted[^]*Blocked/);
  expect(outputs.join("")).not.toMatch(CANARY);
});

test("a command's output is hidden where it may hold a secret, and cleared of secrets elsewhere", async () => {
  const machine = new Machine();
  await machine.apply([secret("shared", { password: "CANARY-1" }), app()]);
  const leaking = ["sh", "-c", "echo said $(cat etc/app/password); base64 etc/app/password; exit 1"];
  const rotated = await machine.apply([
    secret("shared", { password: "CANARY-2" }),
    app({ validate: leaking }),
  ]);
  expect(rotated.json.modules[0].message).toBe(
    "the validate command of app exited 1:\n(its output is not shown, since it may hold a secret)",
  );

  const plain = await machine.apply(
    module("plain", {
      files: [
        {
          path: "/etc/plain",
          content: "x",
          validate: ["sh", "-c", "echo said $(cat etc/app/password); exit 1"],
        },
      ],
    }),
  );
  expect(plain.output + (await everythingShown(machine))).not.toMatch(CANARY);
});

test("a secret pasted into a file that everyone can read is still not shown", async () => {
  const machine = new Machine();
  await machine.apply([
    secret("shared", { password: "CANARY-1" }),
    module("a", { files: [{ path: "/etc/a", content: "x\n" }] }),
  ]);
  machine.write("/etc/a", "password = CANARY-1\n");
  expect((await machine.run("status")).stdout).toContain("- password = [hidden]");
});

test("the contents of a file that is not world-readable are not shown", async () => {
  const machine = new Machine();
  machine.write("/etc/shadow", "root:CANARY\n", 0o640);
  machine.write("/etc/private.json", '{"key": "CANARY"}', 0o600);
  const taking = module("a", {
    files: [{ path: "/etc/shadow", content: "x" }],
    edits: [{ path: "/etc/private.json", set: { key: "x" } }],
  });
  const { stdout } = await machine.given("plan", taking, "-v");
  expect(stdout.match(/not world-readable/g)).toHaveLength(2);
  expect(stdout + (await machine.plan(taking)).output).not.toMatch(CANARY);
});

test("a broken Secret is refused without being quoted", async () => {
  const machine = new Machine();
  for (const body of [
    "stringData: {a: CANARY-1, a: CANARY-2}",
    'stringData: {a: "CANARY-1}',
    "data: {a: CANARY!}",
    "stringData: {a: *CANARY}",
  ]) {
    const { code, output } = await machine.apply(
      `apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n${body}\n`,
    );
    expect([code, output]).toEqual([2, expect.not.stringMatching(CANARY)]);
  }
});

test("a replaced secret is left nowhere, and the store is private", async () => {
  const machine = new Machine({ "/etc/app/password": "CANARY-1\n", "/etc/app.env": "PASSWORD=CANARY-1\n" });
  await machine.apply([secret("shared", { password: "CANARY-1" }), app()]);
  expect((await machine.apply(secret("shared", { password: "second" }))).code).toBe(0);
  const everything = machine.snapshot({ withState: true });
  expect(JSON.stringify(everything)).not.toMatch(
    new RegExp(`CANARY|${Buffer.from("CANARY-1").toString("base64")}`),
  );
  const modes = Object.keys(everything)
    .filter((path) => path.startsWith(STATE))
    .map((path) => machine.mode(path) & 0o077);
  expect(new Set(modes)).toEqual(new Set([0]));
});

test("a secret gets mode 0600, and a warning where it would be world-readable", async () => {
  const machine = new Machine();
  const exposed = module("b", {
    files: [{ path: "/etc/b", template: true, content: password, mode: "0644" }],
  });
  const documents = [secret("shared", { password: "CANARY-1" }), app(), exposed];
  const before = machine.snapshot({ withState: true });
  expect([(await machine.apply(documents, "--strict")).code, machine.snapshot({ withState: true })]).toEqual([
    2,
    before,
  ]);
  const { json } = await machine.apply(documents);
  expect([machine.mode("/etc/app/password"), machine.mode("/etc/app.env"), json.warnings]).toEqual([
    0o600,
    0o600,
    [expect.stringContaining("lets every user read /etc/b")],
  ]);
});

test("a secret that is being replaced is still hidden where someone has pasted it", async () => {
  const machine = new Machine();
  const notes = module("notes", { files: [{ path: "/etc/notes", content: "plain\n" }] });
  await machine.apply([secret("shared", { password: "CANARY-1" }), notes]);
  machine.write("/etc/notes", "pasted CANARY-1\n");
  for (const command of ["plan", "apply"]) {
    const { output } = await machine.given(command, secret("shared", { password: "CANARY-2" }));
    expect(output).toContain("pasted [hidden]");
  }
});

test("a report names the lines that come and go, but for those that may hold a secret", async () => {
  const HBA = "/etc/postgresql/15/main/pg_hba.conf";
  const machine = new Machine({ "/etc/rules": "# theirs\n" });
  for (const path of [HBA, "/etc/private"]) machine.write(path, "# theirs\n", 0o640);
  const lines = (port) => [
    secret("shared", { password: `CANARY-${port}` }),
    module("a", {
      edits: [
        { path: "/etc/rules", format: "text", lines: [`tcp dport ${port} accept`] },
        { path: "/etc/rules", format: "text", sensitive: true, lines: [`pin CANARY ${port}`] },
        { path: "/etc/private", format: "text", lines: [`login CANARY ${port}`] },
        { path: HBA, lines: [`host db${port} all ::1/128 ldap ldapbindpasswd=CANARY`] },
      ],
    }),
  ];
  const first = await machine.given("apply", lines(80));
  const { stdout } = await machine.given("apply", lines(81));
  expect(stdout).toMatch(
    /rules {2}[^;]*"tcp dport 81 accept"[^;]*; .*"tcp dport 80 accept".* no longer declared/,
  );
  expect(stdout).toContain('"host db81 all ::1/128 ldap ..."; "host db80 all ::1/128 ldap ..." is no longer');
  expect(first.output + stdout).not.toMatch(CANARY);
});
