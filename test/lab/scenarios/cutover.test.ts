import { expect, test } from "vitest";
import { asText, module } from "../../support/documents.ts";
import { DAEMON_JSON, reloadDocker, restartDocker } from "../support/docker.ts";
import {
  daemonEdit,
  daemonField,
  livedInHost,
  pids,
  runContainer,
  THEIR_DAEMON_JSON,
  THEIR_FATES,
  THEIR_SURVIVORS,
  unitProperty,
} from "../support/lived-in.ts";
import { exited, expectSettled, succeeded } from "../support/operator.ts";

const site = livedInHost();

const logging = (more = {}) => module("logging", daemonEdit({ "log-driver": "local", ...more }));
const RESTART = "restart service:docker.service";
const CUTOVER = [...THEIR_FATES, RESTART].toSorted();
const running = async () => Object.keys(await pids(site.host)).toSorted();
const logDriver = () => daemonField(site.host, ".LoggingDriver");

test("a new log-driver names every container with its fate, and waits for an approval that is used once", async () => {
  const { host, operator } = site;
  const before = await pids(host);
  const plan = exited(3, await operator.plan(logging(), "--allow", "restart"));
  expect(plan.json.level).toBe("cutover");
  expect(plan.disruptions).toEqual(CUTOVER);
  expect(plan.json.disruptions[0].because).toBe("log-driver is read only at start");
  expect(plan.json.warnings.join()).toContain("live-restore would keep");

  const waiting = exited(3, await operator.apply(logging()));
  expect(waiting.states).toEqual({ logging: "AwaitingApproval" });
  expect(waiting.json.approval).toBe(plan.json.approval);
  expect(exited(3, await operator.run("status")).why("logging")).toMatch(
    /^Cutover: must restart docker.service/,
  );
  expect(await host.read(DAEMON_JSON)).toBe(THEIR_DAEMON_JSON);
  expect(await pids(host)).toEqual(before);

  const approved = await operator.converge(logging(), "--approve", plan.json.approval);
  expect(approved.disruptions).toEqual(CUTOVER);
  expect(await logDriver()).toBe("local");
  expect(await running()).toEqual(THEIR_SURVIVORS);
  await expectSettled(operator);
  expect(await host.run("lightfoot history")).toContain(plan.json.approval);

  // The machine is then just as it was when the ID was printed.
  await operator.releaseAll();
  await runContainer(host, "their-rm", "--rm");
  const again = exited(3, await operator.apply(logging(), "--approve", plan.json.approval));
  expect(again.disruptions).toEqual(CUTOVER);
  expect(again.json.warnings.join()).toContain("is void");
  expect(await logDriver()).toBe("json-file");
});

test("an approval is void once a new container would stop, or the change is another", async () => {
  const { host, operator } = site;
  const { approval } = (await operator.plan(logging())).json;
  exited(3, await operator.apply(logging({ "log-driver": "journald" }), "--approve", approval));
  await runContainer(host, "newcomer");
  const before = await pids(host);
  const refused = exited(3, await operator.apply(logging(), "--approve", approval));
  expect(refused.disruptions).toContain("restart container:newcomer restored");
  expect(refused.json.approval).not.toBe(approval);
  expect(await pids(host)).toEqual(before);
  expect(await host.read(DAEMON_JSON)).toBe(THEIR_DAEMON_JSON);
  await host.run("docker rm --force newcomer");
});

test("a container that starts between the approval and the restart is not stopped", async () => {
  const { host, operator } = site;
  const { approval } = (await operator.plan(logging())).json;
  await host.run("docker stop their-no");
  const withoutIt = (await operator.plan(logging())).json.approval;
  expect(withoutIt).not.toBe(approval);
  const raced = await operator.withSystemctl(
    `case "$*" in *" reload "*) docker start their-no >/dev/null;; esac; real "$@"`,
  );
  const daemon = await unitProperty(host, "docker");
  const report = exited(3, await raced.apply(logging(), "--approve", withoutIt));
  expect(report.states).toEqual({ logging: "AwaitingApproval" });
  expect(await unitProperty(host, "docker")).toBe(daemon);

  succeeded(await operator.run("apply", "--approve", report.json.approval));
  expect(await logDriver()).toBe("local");
  expect(await running()).toEqual(THEIR_SURVIVORS);
});

test.for([
  ["after the restart", 'real "$@"'],
  ["while Docker is down", "real stop docker.service"],
])("killed %s, the next run starts what stayed down", async ([moment, before]) => {
  const { host, operator } = site;
  const doomed = await operator.withSystemctl(
    `case "$*" in *" restart "*) ${before}; kill -KILL $PPID;; *) real "$@";; esac`,
  );
  expect((await doomed.apply(logging(), "--allow", "cutover")).json).toBeUndefined();
  const daemon = await unitProperty(host, "docker");
  if (moment === "after the restart")
    expect(await running()).toEqual(["their-always", "their-unless-stopped"]);

  succeeded(await operator.run("apply"));
  expect(await running()).toEqual(THEIR_SURVIVORS);
  expect(await logDriver()).toBe("local");
  if (moment === "after the restart") expect(await unitProperty(host, "docker")).toBe(daemon);
  await expectSettled(operator);
});

test("a terminal is shown the plan and asked, and only a yes goes ahead", async () => {
  const { host } = site;
  await host.write("/srv/logging.yaml", asText(logging()));
  const answering = (answer: string) =>
    host.attempt(
      ["script", "--quiet", "--return", "--command", "lightfoot apply -f /srv/logging.yaml", "/dev/null"],
      `${answer}\n`,
    );
  const declined = await answering("n");
  expect(declined.stdout).toMatch(/their-rm[^]*Go ahead with this cutover\? \[y\/N\]/);
  expect(declined.code).toBe(3);
  expect(await logDriver()).toBe("json-file");
  expect((await answering("y")).code).toBe(0);
  expect(await logDriver()).toBe("local");
  expect(await running()).toEqual(THEIR_SURVIVORS);
});

test("--allow none holds back even a reload, and only the module that needs it", async () => {
  const { host, operator } = site;
  const motd = module("motd", { files: [{ path: "/etc/motd.d/lab", content: "hello\n" }] });
  const report = exited(
    3,
    await operator.apply([module("debug", daemonEdit({ debug: true })), motd], "--allow", "none"),
  );
  expect(report.states).toEqual({ debug: "AwaitingApproval", motd: "Ready" });
  expect(await daemonField(host, ".Debug")).toBe("false");
  succeeded(await operator.run("apply", "--allow", "none", "--approve", report.json.approval));
  expect(await daemonField(host, ".Debug")).toBe("true");
});

/** Applies the documents, which must restart Docker, name no container and stop none. */
async function expectSpared(documents: unknown) {
  const { host, operator } = site;
  const [before, daemon] = [await pids(host), await unitProperty(host, "docker")];
  const plan = await operator.plan(documents);
  expect(plan.disruptions).toEqual([RESTART]);
  expect(plan.json).toMatchObject({ level: "restart", warnings: [] });
  await operator.converge(documents);
  expect(await unitProperty(host, "docker")).not.toBe(daemon);
  expect(await logDriver()).toBe("local");
  expect(await pids(host)).toEqual(before);
}

test("live-restore that comes with the change spares every container", async () => {
  await site.host.run("docker stop their-rm");
  await expectSpared(logging({ "live-restore": true }));
  const undoing = await site.operator.run("release", "logging", "--dry-run");
  expect(undoing.disruptions).toEqual(CUTOVER.filter((each) => !each.includes("their-rm")));
});

test("with live-restore on, only a --rm container is named, and only where Docker deletes it", async () => {
  const { host, operator } = site;
  await operator.converge(module("live", daemonEdit({ "live-restore": true })), "--allow", "reload");
  const { "their-rm": pid, ...others } = await pids(host);
  const isLost = host.suite === "bookworm";
  const report = await operator.converge(logging(), "--allow", "cutover");
  expect(report.disruptions).toEqual([RESTART, ...(isLost ? ["stop container:their-rm never"] : [])]);
  expect(await pids(host)).toEqual(isLost ? others : { ...others, "their-rm": pid });
});

test("live-restore counts as the daemon has it, not as the file says", async () => {
  const { host, operator } = site;
  await host.write(DAEMON_JSON, '{"live-restore": true}');
  expect((await operator.plan(logging())).disruptions).toEqual(CUTOVER);
  await reloadDocker(host, { "live-restore": true });
  await host.run("docker stop their-rm");
  await expectSpared(logging());
  await operator.releaseAll();
  await reloadDocker(host, THEIR_DAEMON_JSON.replace("{", '{"live-restore": false,'));
  await host.write(DAEMON_JSON, THEIR_DAEMON_JSON);
});

test("so does live-restore that the unit takes from its EnvironmentFile", async () => {
  const { host } = site;
  await host.write("/etc/default/docker", 'DOCKER_OPTS="--live-restore"\n');
  await restartDocker(host);
  await host.run("docker start their-no their-on-failure");
  await expectSpared(logging());
});
