// The examples that begin in a git repository, on this machine, and end on a host.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { program } from "../../support/cli.ts";
import { scratchFolder } from "../../support/machine.ts";
import { copyFolder } from "../support/copy.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";
import { unitProperty } from "../support/lived-in.ts";
import { Operator, succeeded } from "../support/operator.ts";

let lab: Lab;
let host: Host;
beforeAll(async () => {
  lab = await startLab();
  host = await lab.host();
});
afterAll(() => lab.stop());

function repositoryOf(example: string) {
  const home = scratchFolder();
  const [folder, bin] = [join(home, "repository"), join(home, "bin")];
  cpSync(join("examples", example), folder, { recursive: true });
  mkdirSync(bin);
  symlinkSync(program(), join(bin, "lightfoot"));
  const attempt = (script: string) =>
    spawnSync("bash", ["-ec", script], {
      cwd: folder,
      env: { HOME: home, PATH: `${bin}:${process.env.PATH}` },
      encoding: "utf8",
    });
  const run = (script: string) => {
    const { status, stdout, stderr } = attempt(script);
    expect(status, stderr).toBe(0);
    return stdout;
  };
  run(
    "git init -q; git config user.name Test; git config user.email test@example.com; git add .; git commit -qm Begin",
  );
  const apply = async (...args: string[]) => {
    await copyFolder(folder, host, `/srv/${example}`);
    return succeeded(await new Operator(host).run("apply", "-f", `/srv/${example}/site`, ...args));
  };
  return { home, attempt, run, apply };
}

test("rotating one password of a shared Secret restarts only its reader, and git never holds it", async () => {
  const { home, run, apply } = repositoryOf("rotate-password");
  run("age-keygen -o ~/key.txt; ./rotate.sh ~/key.txt DbPassword; ./rotate.sh ~/key.txt SmtpPassword");
  await host.write("/root/key.txt", readFileSync(join(home, "key.txt")), 0o600);
  const passwordInUse = async () =>
    /DB_PASSWORD=(\w+)/.exec(
      await host.read(`/proc/${await unitProperty(host, "orders", "MainPID")}/environ`),
    )[1];
  await apply("--identity", "/root/key.txt");
  const [old, mailer] = [await passwordInUse(), await unitProperty(host, "mailer")];

  run("./rotate.sh ~/key.txt DbPassword");
  const rotated = await apply("--identity", "/root/key.txt");
  const password = await passwordInUse();
  expect(rotated.disruptions).toEqual(["restart service:orders.service"]);
  expect(password).not.toBe(old);
  expect(run("age -d -i ~/key.txt site/shared.yaml.age")).toContain(`DbPassword: "${password}"`);
  expect(await unitProperty(host, "mailer")).toBe(mailer);
  expect(rotated.stdout + rotated.stderr + run("git log --patch")).not.toMatch(
    new RegExp(`${old}|${password}`),
  );
});

test("the gate passes exactly those changes that keep the service's process", async () => {
  const { attempt, run, apply } = repositoryOf("pull-request-gate");
  await apply();
  for (const [edit, code, headline] of [
    ["s/Hello/Welcome/", 0, "nothing is disturbed"],
    ["s/I:index.html/I:start.html/", 0, "something reloads"],
    ["s/8081/8082/", 3, "something restarts"],
  ]) {
    const before = await unitProperty(host, "greeter");
    run(`sed -i ${edit} site/greeter.yaml`);
    expect(attempt("./gate.sh HEAD")).toMatchObject({
      status: code,
      stdout: expect.stringContaining(`### Lightfoot plan: ${headline}`),
    });
    await apply();
    expect((await unitProperty(host, "greeter")) === before).toBe(code === 0);
    run("git commit -qam Merge");
  }
});
