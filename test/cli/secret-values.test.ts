// Secrets that looking for a Secret's own text would not find: short ones, changed ones and former ones.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lightfoot } from "../support/cli.ts";
import { asText, loggingService, module, secret, statesOf } from "../support/documents.ts";
import { Machine, STATE } from "../support/machine.ts";

const templated = (entry) => ({ template: true, ...entry });
const VALUE = "{{ secrets.s.value }}";
const holding = (value) => secret("s", { value });

/** What the commands that only look print of the kept documents, and what the history stores. */
async function everythingShown(machine) {
  const commands = [["status", "-v"], ["history"], ["history", "--json"], ["explain", "/"]];
  const results = await Promise.all(commands.map((args) => machine.run(...args)));
  const stored = Object.entries(machine.snapshot({ withState: true })).flatMap(([path, text]) =>
    path.startsWith(`${STATE}/history/`) ? text : [],
  );
  return [...results.map(({ output }) => output), ...stored].join("\n");
}

// Only root looks an owner up.
test.runIf(process.getuid?.() === 0).each([
  ["of three letters", "bob"],
  ["that is also the module's name", "app"],
  ["that is one of our own words", "docker"],
])("an owner %s is not named, and the message stays whole", async (_what, value) => {
  const machine = new Machine({ "/etc/passwd": "root:x:0:0::/root:/bin/sh\n", "/etc/group": "root:x:0:\n" });
  const app = module("app", { files: [templated({ path: "/etc/app/a", content: "x", owner: VALUE })] });
  const { json } = await machine.plan([holding(value), app]);
  expect(json.modules[0].message).toBe(
    "/etc/app/a needs the user [hidden], which this machine does not have",
  );
});

test("a link's targets are not shown as it is taken, changed, forced and released", async () => {
  const machine = new Machine();
  machine.link("/etc/current", "/srv/qa");
  const app = module("app", {
    links: [templated({ path: "/etc/current", target: `/srv/{{ secrets.s.value | upcase }}` })],
  });
  const outputs = [
    await machine.given("apply", [holding("qb"), app]),
    await machine.run("take", "app", "-v"),
    await machine.given("plan", holding("qc"), "-v"),
    await machine.given("apply", holding("qc"), "-v"),
  ];
  expect(machine.snapshot()["/etc/current"]).toContain("-> /srv/QC");
  machine.link("/etc/current", "/srv/QB");
  outputs.push(await machine.run("status", "-v"), await machine.run("force", "app", "-v"));
  const shown = await everythingShown(machine);
  outputs.push(await machine.run("release", "app", "-v"));
  expect(outputs.map(({ code }) => code)).toEqual([3, 0, 0, 0, 3, 0, 0]);
  expect(shown + outputs.map(({ output }) => output).join("")).not.toMatch(/\bq[abc]\b/i);
});

test("a home is not shown after a change of it has failed and its Secret has gone", async () => {
  const machine = new Machine();
  const user = templated({
    name: "app",
    home: "/srv/{{ secrets.s.value | slice: 0, 3 }}",
    sshAuthorizedKeys: ["ssh-ed25519 AAAA a"],
  });
  const app = (more = {}) => module("app", { users: [user], ...more });
  await machine.apply([holding("qaa-and-more"), app()]);
  expect(machine.has("/srv/qaa/.ssh/authorized_keys")).toBe(true);
  const failed = await machine.apply([
    holding("qbb-and-more"),
    app({ commands: [{ name: "c", run: ["false"] }] }),
  ]);
  expect(statesOf(failed)).toEqual({ app: "Failed" });
  await machine.apply(secret("s", { other: "nothing" }));
  const shown = await everythingShown(machine);
  const released = await machine.run("release", "app", "-v");
  expect(released.stdout).toContain("[hidden]/.ssh/authorized_keys");
  expect(failed.output + shown + released.output).not.toMatch(/qaa|qbb/);
});

test("a plain module that shares a folder does not show the mode that another takes from a secret", async () => {
  const machine = new Machine();
  const folder = (name, more) => module(name, { directories: [{ path: "/srv/shared", ...more }] });
  const { output } = await machine.given(
    "apply",
    [holding("751"), folder("a", {}), folder("b", templated({ mode: VALUE }))],
    "-v",
  );
  expect(machine.mode("/srv/shared")).toBe(0o751);
  expect(output).not.toContain("751");
});

test("a plain file that takes the place of a sensitive edit does not show it in its diff", async () => {
  const machine = new Machine({ "/etc/app.env": "PORT=80\n" });
  await machine.apply(
    module("app", { edits: [{ path: "/etc/app.env", sensitive: true, set: { PIN: "q71" } }] }),
  );
  const whole = module("app", { onFound: "take", files: [{ path: "/etc/app.env", content: "PORT=81\n" }] });
  const outputs = [await machine.given("plan", whole, "-v"), await machine.given("apply", whole, "-v")];
  expect(machine.read("/etc/app.env")).toBe("PORT=81\n");
  expect(outputs.map(({ output }) => output).join("")).not.toContain("q71");
});

test("a plain module's command that prints another's secret has it hidden, however it was changed", async () => {
  const machine = new Machine();
  const content =
    "token {{ secrets.s.value | base64_encode }} for {{ secrets.s.value | replace: 'a', 'o' }}\n";
  await machine.apply([
    holding("qzananasbanana"),
    module("app", { files: [templated({ path: "/etc/a", content })] }),
  ]);
  const validate = [
    "sh",
    "-c",
    "cut -d' ' -f2 etc/a; cut -d' ' -f4 etc/a | tr a-z A-Z; echo refused; exit 1",
  ];
  const { json } = await machine.apply(
    module("plain", { files: [{ path: "/etc/b", content: "x", validate }] }),
  );
  expect(json.modules.find(({ name }) => name === "plain").message).toMatch(
    /exited 1:\n\[hidden\]=?\n\[hidden\]\nrefused$/,
  );
});

test("a secret that JSON escapes is hidden in a plain edit's diff", async () => {
  const password = 'qz"pass\\word';
  const machine = new Machine({ "/etc/app.json": JSON.stringify({ key: password }) });
  const plain = module("plain", { edits: [{ path: "/etc/app.json", set: { key: "x" } }] });
  expect((await machine.given("plan", [holding(password), plain])).stdout).toContain('- key: "[hidden]"');
});

test("a comparison of two sets of documents hides the secrets of both", async () => {
  const { outside } = new Machine();
  const site = (name, documents) => (
    writeFileSync(join(outside, name), asText(documents)),
    join(outside, name)
  );
  const notes = (content) => module("notes", { files: [{ path: "/etc/notes", content }] });
  const from = site("old.yaml", [holding("qzformer"), notes("pasted qzformer\n")]);
  const { stdout } = await lightfoot([
    "plan",
    "--from",
    from,
    "-f",
    site("new.yaml", [holding("qzlatter"), notes("none\n")]),
  ]);
  expect(stdout).toContain("- pasted [hidden]");
});

test("the advice on a sensitive entry's mistake does not repeat its value", async () => {
  const file = (sensitive) =>
    module("app", { files: [{ path: "/etc/a", content: "x", mode: 751, sensitive }] });
  const [plain, hidden] = await Promise.all(
    [false, true].map((sensitive) => new Machine().plan(file(sensitive))),
  );
  expect([plain.code, hidden.code]).toEqual([2, 2]);
  expect(plain.stderr).toContain("0751");
  expect(hidden.output).not.toContain("751");
});

test("ordinary words, and names that a secret happens to equal, are left as they are", async () => {
  const machine = new Machine();
  const documents = (content) => [
    secret("s", { user: "postgres", enabled: "true", count: "1" }),
    module("postgres", {
      files: [
        { path: "/etc/postgres/conf", content },
        templated({ path: "/etc/user", content: "{{ secrets.s.user }}" }),
        templated({ path: "/etc/count", content: "{{ secrets.s.count }}" }),
      ],
      services: [
        loggingService("db", ["/etc/postgres"], {
          sensitive: true,
          validate: ["true", "restart", "changed"],
        }),
      ],
    }),
  ];
  await machine.apply(documents("a\n"));
  const { stdout } = await machine.given("plan", documents("b\n"));
  expect(stdout).toMatch(/restart db +because \/etc\/postgres\/conf changed/);
  expect(stdout).not.toContain("[hidden]");
});

test("LIGHTFOOT_DEBUG tells where a bug is, and not what its error holds", async () => {
  const preload = join(new Machine().outside, "fault.cjs");
  const error = 'Object.assign(new TypeError(["qzheld", "    at qzheld"].join("\\n")), { input: "qzheld" })';
  writeFileSync(preload, `setTimeout(() => { throw ${error}; });`);
  const { code, stderr } = await lightfoot(["schema"], {
    node: ["--require", preload],
    env: { LIGHTFOOT_DEBUG: "1" },
  });
  expect([code, stderr]).toEqual([1, expect.stringContaining("fault.cjs:1")]);
  expect(stderr).not.toContain("qzheld");
});
