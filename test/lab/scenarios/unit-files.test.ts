// Which files belong to a unit. systemd is the judge: each service shows the environment that it was given.
import { afterAll, beforeAll, expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";
import { unitProperty } from "../support/lived-in.ts";
import { expectSettled, Operator } from "../support/operator.ts";
import { installUnits, SLEEPER } from "../support/systemd.ts";

const UNITS = "/etc/systemd/system";

let lab: Lab;
let host: Host;
let operator: Operator;
beforeAll(async () => {
  lab = await startLab();
  host = await lab.host();
  operator = new Operator(host);
});
afterAll(() => lab.stop());

async function variable(unit: string, name: string) {
  const environment = await host.read(`/proc/${await unitProperty(host, unit, "MainPID")}/environ`);
  return new RegExp(`(?:^|\0)${name}=([^\0]*)`).exec(environment)?.[1];
}
const dropIn = (path: string, setting: string) => ({
  path: `${UNITS}/${path}`,
  content: `[Service]\nEnvironment=${setting}\n`,
});
const restartsOf = (units: string[]) => units.map((unit) => `restart service:${unit}.service`).toSorted();

test("a drop-in restarts the units that systemd gives it to: by alias, template and prefix", async () => {
  await installUnits(host, {
    "real.service": SLEEPER,
    "worker@.service": SLEEPER,
    "shop-web.service": SLEEPER,
    "shop-job@.service": SLEEPER,
    "shopping.service": SLEEPER,
    "hidden.service": SLEEPER,
    "hidden.service.d/same.conf": "[Service]\nEnvironment=V=own\n",
  });
  await host.run(`cd ${UNITS}; ln -s real.service other.service; ln -s worker@.service helper@.service
    ln -s hidden.service masking.service; systemctl daemon-reload
    systemctl start real worker@a worker@b-c shop-web shop-job@x shopping hidden`);
  const files = (value: string) => [
    dropIn("other.service.d/a.conf", `V=${value}`),
    dropIn("helper@.service.d/a.conf", `V=${value}`),
    dropIn("shop-.service.d/a.conf", `V=${value}`),
    // systemd reads none of these three.
    dropIn("masking.service.d/same.conf", `V=${value}`),
    dropIn("hidden.service.d/.draft.conf", `V=${value}`),
    dropIn("worker@b-.service.d/a.conf", `W=${value}`),
  ];
  const reached = ["real", "worker@a", "worker@b-c", "shop-web", "shop-job@x"];
  for (const value of ["1", "2"]) {
    const report = await operator.converge(module("drop-ins", { files: files(value) }));
    expect(report.disruptions).toEqual(restartsOf(reached));
    for (const unit of reached) expect(await variable(unit, "V"), unit).toBe(value);
  }
  await host.run("systemctl restart hidden shopping worker@b-c");
  expect([await variable("hidden", "V"), await variable("shopping", "V")]).toEqual(["own", undefined]);
  expect(await variable("worker@b-c", "W")).toBeUndefined();
  await operator.releaseAll();
  expect(await variable("real", "V")).toBeUndefined();
});

test("a drop-in for all services is due for a declared one, unless one of its own hides it", async () => {
  await installUnits(host, {
    "plain.service": SLEEPER,
    "own.service": SLEEPER,
    "undeclared.service": SLEEPER,
  });
  await host.write("/usr/lib/systemd/system/own.service.d/all.conf", "[Service]\nEnvironment=V=own\n");
  await host.run("systemctl daemon-reload; systemctl start plain own undeclared");
  const file = dropIn("service.d/all.conf", "V=all");
  const plan = await operator.plan(
    module("all", { services: [{ name: "plain" }, { name: "own" }], files: [file] }),
  );
  expect(plan.disruptions.filter((each) => /:(plain|own|undeclared)\./.test(each))).toEqual(
    restartsOf(["plain"]),
  );
  expect(plan.json.warnings.join()).toContain(
    "those that the plan does not name take it at their next start",
  );
  await host.write(file.path, file.content);
  await host.run(
    `systemctl daemon-reload; systemctl restart plain own; rm ${file.path}; systemctl daemon-reload`,
  );
  expect([await variable("plain", "V"), await variable("own", "V")]).toEqual(["all", "own"]);
});

test("an EnvironmentFile is found through wildcards and specifiers, declared or not", async () => {
  const [hostname, kernel] = [await host.run("hostname"), await host.run("uname -r")];
  const cases = {
    glob: ["-/etc/glob.d/*.env", "/etc/glob.d/new.env"],
    folders: ["-/etc/sites/*/e?v", "/etc/sites/a/env"],
    "unescaped@srv-a": ["-/%I/env", "/srv/a/env"],
    state: ["-%S/state.env", "/var/lib/state.env"],
    host: ["-/etc/%H.env", `/etc/${hostname}.env`],
    home: ["-%h/home.env", "/root/home.env"],
    kernel: ["-/etc/%v.env", `/etc/${kernel}.env`],
  };
  const units = Object.keys(cases);
  const texts = Object.entries(cases).map(([unit, [setting]]) => [
    `${unit.replace(/@.*/, "@")}.service`,
    `${SLEEPER}EnvironmentFile=${setting}\n`,
  ]);
  await installUnits(host, Object.fromEntries(texts));
  await host.run(["systemctl", "start", ...units]);
  const files = (content: string) => Object.values(cases).map(([, path]) => ({ path, content }));
  const unread = ["/etc/glob.d/.hidden.env", "/etc/glob.d/a.txt"].map((path) => ({
    path,
    content: "V=no\n",
  }));
  expect((await operator.converge(module("unread", { files: unread }))).disruptions).toEqual([]);

  for (const [value, services] of [
    ["1", []],
    ["2", units.map((name) => ({ name }))],
  ] as const) {
    const report = await operator.converge(module("env", { services, files: files(`V=${value}\n`) }));
    expect(report.disruptions).toEqual(restartsOf(units));
    for (const unit of units) expect(await variable(unit, "V"), unit).toBe(value);
  }
  await expectSettled(operator);
  await operator.releaseAll();
  for (const unit of units) expect(await variable(unit, "V"), unit).toBeUndefined();
});
