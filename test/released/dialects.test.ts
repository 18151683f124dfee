import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { statesOf } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";
import { documentWith, EDITS } from "./dialects.js";

const RECORDED = JSON.parse(readFileSync(new URL("ad265a1-dialects.json", import.meta.url), "utf8"));
const [FOUND, DECLARED] = [EDITS.map(([text]) => text), EDITS.map(([, edit]) => edit)];
const textsOn = (machine) => DECLARED.map(({ path }) => machine.read(path));

test("an upgrade writes and restarts nothing, warns of values that may be misread, and gives every file back", async () => {
  const machine = new Machine(RECORDED);
  const before = machine.snapshot();
  for (const report of [await machine.json("status"), await machine.apply(documentWith(DECLARED))])
    expect([statesOf(report), report.json.changes, report.json.disruptions]).toEqual([
      { app: "Ready" },
      [],
      [],
    ]);
  expect(machine.snapshot()).toEqual(before);
  const { stdout, stderr } = await machine.run("plan");
  expect(
    [...(stdout + stderr).matchAll(/in (\S+) is left as it was written/g)].map(([, path]) => path).toSorted(),
  ).toEqual([
    "/etc/app.ini",
    "/etc/environment",
    "/etc/fail2ban/jail.local",
    "/etc/php/8.2/cli/conf.d/app.ini",
    "/etc/redis/redis.conf",
    "/srv/app.properties",
  ]);
  await machine.run("release", "app");
  expect(textsOn(machine)).toEqual(FOUND);
});

test("a key is converted once its value changes or its dialect is named, with no word of others' changes", async () => {
  const machine = new Machine(RECORDED);
  const edits = DECLARED.with(0, {
    path: DECLARED[0].path,
    set: { max_connections: 300, listen_addresses: "*" },
  })
    .with(1, { ...DECLARED[1], format: "keyvalue", dialect: "redis" })
    .with(3, { ...DECLARED[3], set: { sshd: { bantime: 3 } } });
  const report = await machine.apply(documentWith(edits));
  expect(statesOf(report)).toEqual({ app: "Ready" });
  expect(report.json.disruptions.map(({ target }) => target).toSorted()).toEqual([
    "service:app",
    "service:fail2ban.service",
    "service:postgresql@15-main.service",
    "service:redis-server.service",
  ]);
  expect(report.stdout).not.toMatch(/someone/i);
  expect(textsOn(machine).slice(0, 4)).toEqual([
    "max_connections = 300\t# why\nlisten_addresses = '*'\n#port = 1\n",
    "timeout 5\n",
    RECORDED["/etc/login.defs"],
    "[sshd]\nBanTime = 3 ; why\n",
  ]);
  await machine.run("release", "app");
  expect(textsOn(machine)).toEqual(FOUND);
});

test("someone's change of such a key is still drift", async () => {
  const { path } = DECLARED[0];
  const machine = new Machine({ ...RECORDED, [path]: RECORDED[path].replace("200", "250") });
  expect(statesOf(await machine.json("apply"))).toEqual({ app: "Drifted" });
});
