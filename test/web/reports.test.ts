import { expect, test } from "vitest";
import { keeping } from "../agent/running.ts";
import { asText, loggingService, module, secret } from "../support/documents.ts";
import { Machine, STATE } from "../support/machine.ts";
import { dashboard, site } from "./dashboard.ts";

const shop = (set) =>
  module("shop", {
    certificates: [{ name: "ca", isCA: true }],
    edits: [{ path: "/etc/shop.json", set }],
    services: [
      loggingService("shop", [
        { path: "/etc/shop.json", keys: ["port"] },
        { path: "/etc/shop.json", keys: ["workers"], onChange: "reload" },
      ]),
    ],
  });
const OLD = { port: 80, workers: 2, banner: "a" };
const stateOf = ({ status }) => status.report?.modules[0].state;

test("it serves the reports of --json, with what causes each disruption and the commands that the CLI prints", async () => {
  const machine = await keeping(shop(OLD));
  const path = site(machine, shop({ port: 81, workers: 3, banner: "b" }));
  const ui = await dashboard(["--root", machine.root, "-f", path]);
  const { plan, status, history, secrets } = await ui.json("/api/state");
  expect(plan.report).toEqual((await machine.json("plan", "-f", path)).json);
  expect(status.report).toEqual((await machine.json("status")).json);
  expect(history).toEqual((await machine.json("history")).json);
  expect(secrets).toEqual((await machine.json("secret", "list")).json);
  expect(await ui.json("/api/explain?path=/etc/shop.json")).toEqual(
    (await machine.json("explain", "/etc/shop.json", "-f", path)).json,
  );
  expect(plan.report.disruptions[0].causes).toEqual([
    { resource: "file:/etc/shop.json", keys: ["port"], onChange: "restart" },
    { resource: "file:/etc/shop.json", keys: ["workers"], onChange: "reload" },
  ]);
  expect((await machine.run("plan", "-f", path)).stdout).toContain(`Next: ${plan.next[0]}\n`);
});

test("drift, its repair and a mistake in the documents each reach an open stream", async () => {
  const machine = await keeping(shop(OLD));
  const ui = await dashboard(["--root", machine.root, "-f", site(machine, shop(OLD))]);
  const until = await ui.events();
  await until((snapshot) => stateOf(snapshot) === "Ready");
  machine.write("/etc/shop.json", JSON.stringify({ ...OLD, port: 99 }));
  const { status } = await until((snapshot) => stateOf(snapshot) === "Drifted");
  expect(status.report.changes[0].diff).toBe("-port: 99\n+port: 80");
  expect(status.nextFor).toEqual([
    { module: "shop", commands: [`lightfoot force shop --root ${machine.root}`] },
  ]);
  await machine.run("force", "shop");
  await until((snapshot) => stateOf(snapshot) === "Ready" && snapshot.history.entries.length === 2);

  site(machine, module("shop", { fils: [] }));
  const mistaken = await until(({ plan }) => plan.errors);
  expect(mistaken.plan.errors[0]).toMatchObject({
    at: { line: 1 },
    message: expect.stringContaining("fils"),
  });
  expect(stateOf(mistaken)).toBe("Ready");
  site(machine, shop({ ...OLD, port: 82 }));
  await until(({ plan }) => plan.report?.level === "restart");

  machine.write(`${STATE}/ledger.json`, "{");
  expect((await until((snapshot) => snapshot.status.errors)).status.errors[0].message).toContain(
    "ledger.json",
  );
});

test("documents from standard input are read once, and a fresh machine stays untouched", async () => {
  const machine = new Machine();
  const before = machine.snapshot({ withState: true });
  const ui = await dashboard(["--root", machine.root, "-f", "-"], { input: asText(shop(OLD)) });
  for (const _ of [1, 2])
    expect((await ui.json("/api/state")).plan.report.changes).toContainEqual(
      expect.objectContaining({ action: "create", diff: expect.stringContaining("+port: 80") }),
    );
  expect(machine.snapshot({ withState: true })).toEqual(before);
});

test("no response holds a secret: given, generated, found, drifted, previewed or mistyped", async () => {
  const password = "{{ secrets.shared.password }}";
  const app = (more = []) =>
    module("app", {
      secrets: [{ name: "db", generate: { password: { length: 32 } } }],
      certificates: [{ name: "ca", isCA: true }],
      files: [
        { path: "/etc/app/password", template: true, content: `${password} {{ secrets.db.password }}\n` },
        { path: "/etc/app/key", template: true, content: '{{ secrets.ca["tls.key"] }}' },
        { path: "/etc/app/private", mode: "0600", content: "CANARY-private\n" },
        { path: "/etc/app/public", content: "plain\n" },
        ...more,
      ],
      edits: [
        { path: "/etc/app.env", template: true, set: { PASSWORD: password } },
        { path: "/etc/app.json", template: true, add: { tokens: [password] } },
        { path: "/etc/app.txt", format: "text", template: true, lines: [`token ${password}`] },
      ],
      services: [loggingService("app", ["/etc/app", "/etc/app.env", "/etc/app.json", "/etc/app.txt"])],
    });
  const machine = new Machine({ "/etc/app.env": "NEIGHBOUR=CANARY-neighbour\nPASSWORD=CANARY-found\n" });
  const first = [secret("shared", { password: "CANARY-1" }), app()];
  const ui = await dashboard(["--root", machine.root, "-f", site(machine, first)]);
  const explained = ["/", "/etc/app.env", "/etc/app.json", "/etc/app.txt", STATE];
  const paths = ["/", "/api/state", ...explained.map((path) => `/api/explain?path=${path}`)];
  let shown = "";
  const look = async () => {
    for (const path of paths) shown += JSON.stringify(await ui.get(path));
  };

  await look();
  expect((await machine.apply(first, "--take")).code).toBe(0);
  const generated = (await machine.run("secret", "get", "db", "password")).stdout;
  const keyLine = machine.read("/etc/app/key").split("\n")[1];
  site(machine, [
    secret("shared", { password: "CANARY-2" }),
    app([{ path: "/etc/app/new", template: true, mode: "0644", content: password }]),
  ]);
  await look();
  machine.write("/etc/app/public", `pasted CANARY-1 and ${generated} CANARY-2\n`);
  machine.write("/etc/app/private", "CANARY-edited\n");
  machine.remove("/etc/app/key");
  await look();
  await machine.run("force", "app");
  site(
    machine,
    "apiVersion: v1\nkind: Secret\nmetadata: {name: shared}\nstringData: {password: CANARY-3: [}",
  );
  await look();
  site(machine, module("other", {}));
  machine.write("/etc/app.json", '{"tokens": ["CANARY-1" oops CANARY-4');
  await look();

  expect(shown).toMatch(/Held[^]*holds a secret[^]*pasted \[hidden\] and \[hidden\][^]*errors[^]*Blocked/);
  const values = ["CANARY", generated, keyLine, "PRIVATE KEY"];
  expect(values.filter((value) => (shown + ui.text.stderr).includes(value))).toEqual([]);
});

test("the command of a secret runs once, and one that is written later does not run", async () => {
  const machine = new Machine();
  const app = (word) =>
    module("app", {
      secrets: [{ name: "api", from: { command: ["sh", "-c", `echo ${word} | tee -a root/log`] } }],
      files: [{ path: "/etc/token", template: true, content: "{{ secrets.api.value }}" }],
    });
  const ui = await dashboard(["--root", machine.root, "-f", site(machine, app("first"))]);
  const until = await ui.events();
  await until(({ plan }) => plan.report.changes.length > 0);
  site(machine, app("second"));
  await until(({ plan }) => plan.report?.changes.some(({ knownAfterApply }) => knownAfterApply));
  expect(machine.takeLog()).toEqual(["first"]);
});
