// ad265a1-programs.json is what that release wrote on such a host, by test/released/record-programs.js.
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { seal, unseal } from "../../../src/machine/store/envelope.ts";
import { startLab, waitUntil, type Host, type Lab } from "../support/lab.ts";
import { unitProperty } from "../support/lived-in.ts";
import { exited, expectSettled, Operator, succeeded } from "../support/operator.ts";
import {
  hostWithPrograms,
  mariadb,
  POSTGRESQL,
  psql,
  redisSetting,
  startUpgraded,
} from "../support/programs.ts";

const { documents, instances, files } = JSON.parse(
  readFileSync("test/released/ad265a1-programs.json", "utf8"),
);
const UNITS = Object.keys(instances);

let lab: Lab;
let host: Host;
let operator: Operator;

beforeAll(async () => {
  lab = await startLab();
  host = await hostWithPrograms(lab);
  operator = new Operator(host);
  await startUpgraded(host);
  await host.run("mkdir -m 700 /var/lib/lightfoot");
  for (const [path, { mode, content }] of Object.entries(files)) {
    const text = path.endsWith("/ledger.json") ? await withOurInstances(content) : content;
    await host.write(path, text, Number.parseInt(mode, 8));
  }
  await host.run("find /var/lib/lightfoot -type d -exec chmod 700 {} +");
  // The release reloaded these, and left the others on their old values.
  await host.run(["systemctl", "reload", POSTGRESQL.unit, "nginx", "docker", "ssh"]);
  await waitUntil("PostgreSQL has reloaded", async () => (await psql(host, "show work_mem")) === "8MB");
});
afterAll(() => lab.stop());

/** So that what the ledger knows of each run is about the runs on this host. */
async function withOurInstances(sealed: string): Promise<string> {
  let ledger = JSON.stringify(unseal(sealed));
  for (const unit of UNITS) ledger = ledger.replaceAll(instances[unit], await unitProperty(host, unit));
  return seal(ledger).join("");
}

const signsOfLife = async () => ({
  instances: await Promise.all(UNITS.map((unit) => unitProperty(host, unit))),
  loaded: await psql(host, "select pg_conf_load_time()"),
  workers: await host.run("pgrep haproxy"),
  values: [await redisSetting(host, "maxmemory"), await mariadb(host, "select @@max_connections")],
});

test("the upgrade reloads and restarts nothing, although it knows the readers of more files", async () => {
  const before = await signsOfLife();
  await expectSettled(operator);
  for (const report of [await operator.run("apply"), await operator.apply(documents)]) {
    expect(succeeded(report).json).toMatchObject({ changes: [], disruptions: [], warnings: [] });
    expect(Object.values(report.states)).toEqual(documents.map(() => "Ready"));
  }
  expect(await signsOfLife()).toEqual(before);
});

test("a later edit of each file takes effect", async () => {
  const edited = JSON.stringify(documents)
    .replace('"8MB"', '"9MB"')
    .replace("maxmemory 50mb", "maxmemory 51mb")
    .replace('"max_connections":60', '"max_connections":61')
    .replace("string old", "string new");
  const report = await operator.converge(JSON.parse(edited));
  expect(report.disruptions).toEqual(
    ["haproxy.service", "mariadb.service", POSTGRESQL.unit, "redis-server.service"].map(
      (unit) => `reload service:${unit}`,
    ),
  );
  expect(report.json.warnings).toEqual([]);
  expect(await psql(host, "show work_mem")).toBe("9MB");
  expect(await redisSetting(host, "maxmemory")).toBe(String(51 * 1024 * 1024));
  expect(await mariadb(host, "select @@max_connections")).toBe("61");
  expect(await host.run("curl -sS http://127.0.0.1:8101/")).toBe("new");

  const larger = JSON.parse(edited.replace("48MB", "56MB"));
  expect(exited(3, await operator.apply(larger, "--allow", "reload")).states.buffers).toBe(
    "AwaitingApproval",
  );
  await operator.converge(larger);
  expect(await psql(host, "show shared_buffers")).toBe("56MB");
});
