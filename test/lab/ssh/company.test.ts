// The example of a company's site, from one computer. `db-1` is behind `gate`, and `web-1` has no Node.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { pool, states } from "../../ssh/fleet-support.ts";
import { asText, module, secret } from "../../support/documents.ts";
import { copyFolder } from "../support/copy.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";
import { serveDebianPackages } from "../support/packages.ts";
import { SshSite } from "../support/ssh.ts";
import { SLEEPER } from "../support/systemd.ts";

const ALL_READY = { "db-1": "Ready", "lb-1": "Ready", "web-1": "Ready", "web-2": "Ready" };

let lab: Lab;
let site: SshSite;
let gate: Host;
const hosts: Record<string, Host> = {};

beforeAll(async () => {
  lab = await startLab();
  site = new SshSite(lab);
  gate = await site.host("gate");
  const options = { "lb-1": {}, "web-1": { hasNode: false }, "web-2": {}, "db-1": { behind: gate } };
  const boot = async ([name, own]) => serveDebianPackages((hosts[name] = await site.host(name, own)));
  await Promise.all(Object.entries(options).map(boot));
  await copyFolder("examples/company/app", gate, "/root/app");

  mkdirSync(join(site.folder, "site"));
  const addresses = Object.keys(options).map((name) => hosts[name].address);
  for (const name of ["machines", "pools", "modules"]) {
    const text = readFileSync(`examples/company/${name}.yaml`, "utf8");
    save(
      `site/${name}.yaml`,
      text.replaceAll(/10\.0\.0\.1(\d)/g, (_, n) => addresses[n - 1]).replace("soak: 10s", "soak: 1s"),
    );
  }
});
afterAll(async () => {
  await lab?.stop();
  site?.remove();
});

const save = (name, text) => writeFileSync(join(site.folder, name), text);
const start = (...args) => site.start([...args, "-i", "site/machines.yaml"], { cwd: site.folder });
const run = (...args) => start(...args).result;
const configMap = (name, data) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data });

/** Publishes the shop with a change to its source. */
async function release(version, edit = "") {
  const sum =
    await gate.run(`cd $(mktemp -d); sed 's/visitor/${version} visitor/; ${edit}' /root/app/shop.py >shop.py
    chmod +x shop.py; tar -czf /var/www/html/${version}.tar.gz shop.py; sha256sum /var/www/html/${version}.tar.gz`);
  const values = [
    configMap("deploy", { key: site.publicKey.trim() }),
    configMap("release", { url: `http://${gate.address}/${version}.tar.gz`, sha256: sum.slice(0, 64) }),
    secret("db", { password: "not-a-real-password" }),
    module("trust", {
      when: 'machine.groups contains "lb"',
      files: [{ path: "/etc/site-ca.crt", content: '{{ secrets.ca["ca.crt"] }}', template: true }],
    }),
  ];
  save("site/values.yaml", asText(values));
}

const curl = () =>
  `curl -fsS --max-time 20 --cacert /root/ca.crt --connect-to ::${hosts["lb-1"].address}: https://shop.example.org/`;
const greeters = (pages) => [...new Set(pages.map((page) => page.replace(/ visitor \d+$/, "")))].toSorted();
const serving = async () => greeters((await gate.run(`for n in 1 2 3 4; do ${curl()}; done`)).split("\n"));

// nginx leaves a server out for ten seconds after it has failed.
const untilServing = (pages) => expect.poll(serving, { timeout: 60_000, interval: 500 }).toEqual(pages);

/** The command's result, and each page that the load balancer gave meanwhile. */
async function underLoad(...args) {
  await gate.run("rm -f /root/stop");
  const visits = gate.run(`until [ -e /root/stop ]; do ${curl()} || echo FAILED; sleep 0.05; done`);
  const result = await run(...args);
  await gate.run("touch /root/stop");
  return { ...result, pages: (await visits).split("\n") };
}

test("one command takes bare hosts to serving", async () => {
  await release("v1");
  const applied = await run("apply", "-f", "site", "--json");
  expect(states(applied), applied.output).toEqual(ALL_READY);
  await gate.write("/root/ca.crt", await hosts["lb-1"].read("/etc/site-ca.crt"));
  await untilServing(["Hello to web-2, v1", "Welcome to web-1, v1"]);
  const again = await run("plan", "-f", "site", "--exit-code");
  expect([again.code, again.stdout]).toEqual([
    0,
    expect.stringMatching(/^db-1, lb-1, web-1, web-2 {2}Ready\n/),
  ]);
});

test("a plan names the Machine that is connected, and a release rolls through with no failed request", async () => {
  await release("v2");
  await hosts["lb-1"].run(
    `systemd-run --unit=client bash -c 'exec 3<>/dev/tcp/${hosts["web-1"].address}/8080; sleep 600'`,
  );
  const plan = await run("plan", "-f", "site");
  expect(plan.stdout).toContain("restarting shop drops 1 connection from lb-1");
  expect(plan.stdout).toContain("! restart shop.service on web-1 and web-2");

  const { code, stderr, pages } = await underLoad("apply", "-f", "site");
  expect(stderr).toMatch(/web-1: applying as a canary[^]*web-1: soaking[^]*web-2: applying/);
  expect([code, pages.includes("FAILED"), pages.length > 10]).toEqual([0, false, true]);
  expect(greeters(pages)).toEqual(expect.arrayContaining(["Hello to web-2, v1", "Welcome to web-1, v2"]));
  await untilServing(["Hello to web-2, v2", "Welcome to web-1, v2"]);
});

test("a release that fails its health check in the soak stops at the canary, which goes back", async () => {
  const second = await hosts["web-2"].run("systemctl show -p InvocationID shop");
  await release("v3", 's|page = "up.." if|page = open("/etc/shop-ok").read() if|');
  await hosts["web-1"].write("/etc/shop-ok", "up");
  save(
    "site/pools.yaml",
    readFileSync("examples/company/pools.yaml", "utf8").replace("soak: 10s", "soak: 10m"),
  );
  const running = start("apply", "-f", "site", "--json");
  await expect.poll(() => running.text.stderr, { timeout: 300_000 }).toContain("web-1: soaking");
  await hosts["web-1"].run("rm /etc/shop-ok");
  const halted = await running.result;
  expect([halted.code, states(halted)]).toEqual([1, { ...ALL_READY, "web-1": "Failed", "web-2": "Pending" }]);
  expect(halted.json.machines[2].message).toContain("it went back");
  await untilServing(["Hello to web-2, v2", "Welcome to web-1, v2"]);
  expect(await hosts["web-2"].run("systemctl show -p InvocationID shop")).toBe(second);
  expect((await run("status", "-l", "web")).stdout).toMatch(/Stalled +True +Halted: web-1: shop/);
});

test("reboots wait for one approval and go one at a time, also if the operator is killed amid one", async () => {
  const webs = [hosts["web-1"], hosts["web-2"]];
  const boots = () => Promise.all(webs.map((host) => host.read("/proc/sys/kernel/random/boot_id")));
  for (const host of webs) {
    await host.write(
      "/etc/systemd/system/tuner.service",
      `${SLEEPER}[Install]\nWantedBy=multi-user.target\n`,
    );
    await host.run("systemctl enable --now tuner");
  }
  const tuning = module("tuning", {
    files: [{ path: "/etc/tuning.conf", content: "fast\n" }],
    services: [{ name: "tuner", reads: [{ path: "/etc/tuning.conf", onChange: "reboot" }] }],
  });
  save("tuning.yaml", asText([tuning, pool("web", { machineSelector: { matchLabels: { pool: "web" } } })]));
  const apply = ["apply", "-f", "tuning.yaml", "--json"];
  const before = await boots();
  const waiting = await run(...apply);
  expect([waiting.code, waiting.json.level]).toEqual([3, "cutover"]);

  // The first stays out of reach after its boot, until this file goes.
  await webs[0].run(`touch /etc/ssh/sshd_not_to_be_run`);
  const killed = start(...apply, "--approve", waiting.json.approval);
  await expect.poll(() => killed.text.stderr, { timeout: 300_000 }).toMatch(/web-1: .*reboot/);
  killed.child.kill("SIGKILL");
  await webs[0].waitForBoot();
  const starved = await run(...apply, "--allow", "cutover");
  expect(starved.json.machines.slice(2)).toMatchObject([
    { state: "Unreachable" },
    { reason: "BudgetExhausted" },
  ]);
  expect((await boots())[1]).toBe(before[1]);

  await webs[0].run("rm /etc/ssh/sshd_not_to_be_run; systemctl start ssh");
  const finished = await run(...apply, "--allow", "cutover");
  expect(states(finished), finished.output).toMatchObject({ "web-1": "Ready", "web-2": "Ready" });
  await webs[1].waitForBoot();
  expect((await boots()).filter((boot) => before.includes(boot))).toEqual([]);
});
