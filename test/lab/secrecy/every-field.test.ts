// Each text field of each kind holds a secret in turn, on a real host. The tests of this file follow one another.
import { Encrypter, generateIdentity, identityToRecipient } from "age-encryption";
import { writeFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { program } from "../../support/cli.ts";
import { asText, secret } from "../../support/documents.ts";
import { API } from "../fleet/fleet.ts";
import { READER_PACKAGES } from "../formats/packages.ts";
import { type Host, type Lab, startLab, waitUntil } from "../support/lab.ts";
import { IMAGE, runContainer } from "../support/lived-in.ts";
import { publishDebs } from "../support/packages.ts";
import { type Case, casesOf, leaksIn, moduleOf, type Round, secretOf, takesNoSecret } from "./cases.ts";
import { type Field, fieldsOf } from "./fields.ts";
import { ORIGINS, TOOLS } from "./samples.ts";

const PATIENCE_MS = 400_000;
/** With these, the entry never reached the machine. */
const UNTRIED = /InvalidValue|MissingValue|TemplateFailed|NeedsModule/;

const DEBUG = ["--log-level", "debug"];
const POOL = {
  apiVersion: "lightfoot.dev/v1",
  kind: "Pool",
  metadata: { name: "all" },
  spec: { moduleSelector: {}, machineSelector: {}, allow: "cutover" },
};

let lab: Lab;
let host: Host;
let fields: Field[];
let cases: Case[];

const given = (round: Round) => ["-f", `/root/${round}`, "--identity", "/root/identity"];

beforeAll(async () => {
  lab = await startLab();
  // This list has git.
  host = await lab.host({ packages: READER_PACKAGES });
  fields = fieldsOf(JSON.parse(await host.run("lightfoot schema")));
  cases = casesOf(fields.filter((field) => !field.keywords && !takesNoSecret(field)));
  await host.importBusybox(IMAGE);
  await runContainer(host, "theirs");
  for (const [name, script] of Object.entries(TOOLS))
    await host.write(`/usr/local/bin/${name}`, `#!/bin/sh\n${script}\n`, 0o755);
  const preparations = cases.flatMap(({ name, sample: { prepare }, values }) =>
    prepare ? `GOOD=${values.good} BAD=${values.bad}; ${prepare.replaceAll("NAME", name)}` : [],
  );
  await host.run(
    ["bash", "-e"],
    ["rm -rf /etc/apt/sources.list /etc/apt/sources.list.d/*", ORIGINS, ...preparations].join("\n"),
  );
  const versioned = cases.filter(({ path }) => path.startsWith("packages."));
  await publishDebs(
    host,
    versioned.map(({ name, values }) => ({ name, version: values.good })),
  );

  const identity = await generateIdentity();
  await host.write("/root/identity", identity, 0o600);
  for (const round of ["good", "bad"] as const) {
    const modulesThat = (isEncrypted: boolean) =>
      cases.filter((each) => each.isEncrypted === isEncrypted).map(({ modules }) => modules[round]);
    const encrypter = new Encrypter();
    encrypter.addRecipient(await identityToRecipient(identity));
    await host.write(`/root/${round}/plain.yaml`, asText([secretOf(cases, round), ...modulesThat(false)]));
    await host.write(`/root/${round}/whole.yaml.age`, await encrypter.encrypt(asText(modulesThat(true))));
  }
});
afterAll(() => lab.stop());

function expectNoLeak(where: string, text: string, among: Pick<Case, "path" | "canaries">[] = cases) {
  expect(text, where).not.toBe("");
  expect.soft(leaksIn(text, among), where).toEqual([]);
}

/** Runs a command that must be understood, and looks through both of its streams. */
async function shown(...args: string[]) {
  const { code, stdout, stderr } = await host.attempt(["env", "LIGHTFOOT_DEBUG=1", "lightfoot", ...args]);
  expect(code, stderr).not.toBe(2);
  expect(stderr).not.toContain("a bug in Lightfoot");
  expectNoLeak(args.filter((word) => !/^case\d/.test(word)).join(" "), stdout + stderr);
  return args.includes("--json") ? JSON.parse(stdout) : stdout;
}

/** Runs a daemon until the work is done. Gives what it printed. */
async function whileRunning(args: string[], work: (printed: () => Promise<string>) => Promise<void>) {
  const unit = ["--unit=daemon", "--collect", "--property=StandardOutput=truncate:/run/printed"];
  await host.run(["systemd-run", ...unit, "--setenv=LIGHTFOOT_DEBUG=1", "/usr/local/bin/lightfoot", ...args]);
  const printed = async () => (await host.attempt("cat /run/printed")).stdout;
  await work(printed).finally(() => host.run("systemctl stop daemon"));
  return printed();
}

const served = (url: string) => host.run(["curl", "-fsS", url]);

/** All that can be asked of the machine afterwards. */
async function lookAround() {
  // The dashboard has each of these as JSON.
  for (const command of [["status", "-v"], ["history"], ["explain", "/"], ["secret", "list"]])
    await shown(...command);
  expectNoLeak("the stored history", await host.run("cat /var/lib/lightfoot/history/*"));
  await whileRunning(["ui", "--listen", "9750", ...given("good")], async (printed) => {
    const token = await waitUntil("it listens", async () => /token=\S+(?=\n)/.exec(await printed())?.[0]);
    const state = await served(`http://127.0.0.1:9750/api/state?${token}`);
    expect(JSON.parse(state).plan.report.modules).toHaveLength(cases.length);
    expectNoLeak(
      "the dashboard",
      state + (await served(`http://127.0.0.1:9750/api/explain?path=/&${token}`)),
    );
  });
}

/** The cases that did not end as they should have, each with what became of it. */
function strays(modules, isRight: (status, own: Case) => boolean, among = cases): string[] {
  return among.flatMap((own) => {
    const status = modules.find(({ name }) => name === own.name) ?? {};
    return isRight(status, own) ? [] : `${own.path}: ${status.state} ${status.reason}: ${status.message}`;
  });
}

const hasFailed = ({ state, reason }) => /^(Failed|Blocked)$/.test(state) && !UNTRIED.test(reason);
const hasWorked = (status, { sample }: Case) =>
  status.state === "Ready" || (sample.isOptional === true && hasFailed(status));

test("a secret that its field refuses is not shown, and a name reads no secret", async () => {
  const plain = [{ path: "any field", canaries: ["qzrefused"] }];
  const value = secret("fields", { refused: "qzrefused\0 :" });
  const modulesOf = (chosen: Field[]) =>
    chosen.map(({ path }, index) =>
      moduleOf(`case${index}`, path, "good", "{{ secrets.fields.refused }}", true),
    );
  const templated = fields.filter(
    (field) =>
      !takesNoSecret(field) && !/^(secrets|certificates|sysctl)\.|\.(template|sensitive)$/.test(field.path),
  );
  const planned = await host.attempt("lightfoot plan -f - --json", asText([value, ...modulesOf(templated)]));
  const { modules = [] } = JSON.parse(planned.stdout);
  const taken = templated.filter(
    ({ keywords }, index) =>
      keywords && modules.find(({ name }) => name === `case${index}`)?.reason !== "InvalidValue",
  );
  expect(taken, planned.stderr).toEqual([]);
  expectNoLeak("refused values", planned.stdout + planned.stderr, plain);

  const others = fields.filter((field) => !templated.includes(field));
  const named = await host.attempt("lightfoot plan -f - -v", asText([value, ...modulesOf(others)]));
  expectNoLeak("names", named.stdout + named.stderr, plain);
});

test("entries that fail show no secret", async () => {
  await shown("validate", ...given("bad"));
  const { modules } = await shown("apply", ...given("bad"), "--json", "--allow", "cutover");
  expect(strays(modules, hasFailed)).toEqual([]);
  await shown("status", "-v");
});

test("entries that succeed show neither their secret nor the one that failed", async () => {
  await shown("plan", ...given("good"), "-v");
  await shown("apply", ...given("good"), "-v", "--allow", "cutover");
  const { modules } = await shown("status", "--json");
  expect(strays(modules, hasWorked)).toEqual([]);
  const running = (await host.run("docker ps --format {{.Names}}")).split("\n");
  const absent = cases.filter(
    ({ name, path, sample }) =>
      path.startsWith("containers.") && !sample.isOptional && !running.includes(name),
  );
  expect(absent).toEqual([]);
  // The search finds a value where there is one.
  const machine = await host.run(
    "cat /etc/passwd /run/said; ls -l /srv; find /srv/case* -type f -exec cat {} +; docker inspect $(docker ps -q)",
  );
  expect(leaksIn(machine, cases).length).toBeGreaterThan(cases.length / 2);
  await shown("explain", "/");
});

test("entries whose change fails or waits show neither their new secret nor the one that they still have", async () => {
  for (const form of [["--json"], ["-v", "--format", "markdown"], ["-v", "--from", "/root/good"]])
    await shown("plan", ...given("bad"), ...form);
  // Those that would restart something wait, which spares the second that it takes to watch each undo.
  await shown("apply", ...given("bad"), "-v", "--allow", "none");
  const { modules } = await shown("status", "--json");
  expect(
    strays(modules, (status) => hasFailed(status) || /^(AwaitingApproval|Pending)$/.test(status.state)),
  ).toEqual([]);
  await lookAround();
  await shown("rollback", "--dry-run", "-v");
  const log = await whileRunning(["agent", "--allow", "none", ...DEBUG], async (printed) => {
    await waitUntil(
      "the agent has made a pass",
      async () => (await printed()).includes('"event":"pass"'),
      PATIENCE_MS,
    );
    expectNoLeak("the agent's metrics", await served("http://127.0.0.1:9748/metrics"));
  });
  expect(log).toContain('"state":"Failed"');
  expectNoLeak("the agent's log", log);
});

test("entries that are released once their Secret has lost their values show no secret", async () => {
  await host.attempt("lightfoot apply -f -", asText(secret("fields", { other: "nothing" })));
  const command = ["release", ...cases.map(({ name }) => name), "--allow", "cutover", "-v"];
  await shown(...command, "--dry-run");
  const { modules } = await shown(...command, "--json");
  expect(strays(modules, ({ reason }) => reason === "Released")).toEqual([]);
  await shown("history", "--json");
});

test("a fleet, whose controller renders the entries, shows no secret either", async () => {
  const sent = cases.filter(({ isEncrypted }) => !isEncrypted);
  // Every entry is planned. To save time, a container is made only where Docker would name its bad value.
  const made = sent.filter(
    ({ path, sample }) => !path.startsWith("containers.") || (sample.bad !== undefined && !sample.isOptional),
  );
  const cluster = await lab.cluster();
  const lightfoot = (kubeconfig: string, args: string[]) => [
    process.execPath,
    program(),
    ...args,
    "--kubeconfig",
    kubeconfig,
  ];
  const admin = async (...args: string[]) => {
    const { code, stdout, stderr } = await lab.client(lightfoot(cluster.kubeconfig, args));
    expect(code, stderr).not.toBe(2);
    expectNoLeak(args.join(" "), stdout + stderr);
    return stdout;
  };
  const site = (round: Round, chosen: Case[]) => {
    const path = `${cluster.folder}/site.yaml`;
    writeFileSync(
      path,
      asText([secretOf(sent, round), ...chosen.map(({ modules }) => modules[round]), POOL]),
    );
    return ["-f", path];
  };
  const report = async () => (await cluster.request("GET", `${API}/machines/${host.name}`)).status ?? {};
  const endsSo = async (isRight: typeof hasWorked) => {
    await expect
      .poll(async () => strays((await report()).modules ?? [], isRight, made), {
        timeout: PATIENCE_MS,
        interval: 500,
      })
      .toEqual([]);
    const lists = [`${API}/machines`, `${API}/pools`, "/api/v1/events"];
    const objects = await Promise.all(lists.map((path) => cluster.request("GET", path)));
    expectNoLeak("statuses and Events", JSON.stringify(objects));
    await admin("pool", "status", "all", "-v");
  };

  await admin("install");
  const account = await cluster.kubeconfigFor("lightfoot-system", "lightfoot-controller");
  const controller = lab.start(lightfoot(account, ["controller", "--listen", "127.0.0.1:9749", ...DEBUG]));
  const joined = await lab.client(lightfoot(cluster.kubeconfig, ["join", host.name]));
  await host.write("/root/kubeconfig", joined.stdout, 0o600);
  const log = await whileRunning(["agent", "--kubeconfig", "/root/kubeconfig", ...DEBUG], async () => {
    await admin("apply", ...site("bad", made));
    await waitUntil(
      "an Event tells of the failure",
      async () =>
        /module case\d+ failed: /.test(JSON.stringify(await cluster.request("GET", "/api/v1/events"))),
      PATIENCE_MS,
    );
    await endsSo(hasFailed);
    await admin("apply", ...site("good", made));
    await admin("pool", "resume", "all");
    await endsSo(hasWorked);
    const planned = await admin("pool", "plan", "all", "--json", "--timeout", "8m", ...site("bad", sent));
    expect(planned).toContain("[hidden]");
    await shown("status", "-v");
    await shown("history", "--json");
    expectNoLeak("the agent's metrics", await served("http://127.0.0.1:9748/metrics"));
  });
  expect(log).toContain("Pulling");
  expectNoLeak("the agent's log", log);
  expectNoLeak("the controller's log", controller.output);
  expectNoLeak(
    "the controller's metrics",
    (await lab.client("curl -fsS http://127.0.0.1:9749/metrics")).stdout,
  );
});
