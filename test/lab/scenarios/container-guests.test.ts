import { afterEach, expect, test } from "vitest";
import { IDLE } from "../../containers/lab-docker.ts";
import { asText, module } from "../../support/documents.ts";
import {
  containerField,
  idleContainer,
  IMAGE,
  livedInHost,
  pids,
  runContainer,
} from "../support/lived-in.ts";
import { exited, succeeded } from "../support/operator.ts";

const site = livedInHost();
afterEach(() =>
  site.host.run("docker ps -aq --filter name=^in- --filter name=^app$ | xargs -r docker rm --force"),
);

const app = (content = "one", fields = {}) =>
  module("app", {
    files: [{ path: "/etc/app/app.conf", content }],
    containers: [
      idleContainer("app", { ipc: "shareable", volumes: ["/etc/app:/etc/app:ro", "/data"], ...fields }),
    ],
  });
const relabelled = (fields = {}) => app("one", { labels: { tier: "web" }, ...fields });

const GUESTS = {
  "in-pid": ["--pid", "container:app", "--restart=always"],
  "in-net": ["--network", "container:app"],
  "in-ipc": ["--ipc", "container:app"],
  "in-chain": ["--network", "container:in-net"],
  "in-link": ["--link", "app"],
  "in-volumes": ["--volumes-from", "app"],
  "in-rm": ["--network", "container:app", "--rm"],
};

async function runGuests(...names: (keyof typeof GUESTS)[]) {
  for (const name of names) await runContainer(site.host, name, ...GUESTS[name]);
}

/** The kernel's word on whether the guest is in the namespace that `app` has now. */
async function expectJoined(guests: Record<string, string>) {
  const running = await pids(site.host);
  for (const [name, kind] of Object.entries(guests)) {
    const [own, apps] = (
      await site.host.run(`readlink /proc/${running[name]}/ns/${kind} /proc/${running.app}/ns/${kind}`)
    ).split("\n");
    expect(own, name).toBe(apps);
  }
}

const RESTORED = "restart container:in-rm restored";

/** Debian 12's Docker sometimes deletes a --rm container in the middle of its restart, so the plan must not promise it. */
const plannedForAutoRemoved = () =>
  site.host.suite === "bookworm" ? "stop container:in-rm never" : RESTORED;

/** The report must tell what became of the --rm guest, and it must have come back if the plan said so. */
async function expectAsPlanned(done, planned) {
  const isBack = planned.disruptions.includes(RESTORED) || "in-rm" in (await pids(site.host));
  const expected = planned.disruptions.map((each) => (isBack && each.includes(":in-rm ") ? RESTORED : each));
  expect(done.disruptions).toEqual(expected.toSorted());
  if (isBack) await expectJoined({ "in-rm": "net" });
}

test("a restart is a cutover for those in its namespaces, and they join the new ones", async () => {
  const { host, operator } = site;
  await operator.converge(app());
  await runGuests("in-pid", "in-net", "in-ipc", "in-chain", "in-link", "in-volumes", "in-rm");
  await runContainer(host, "in-rm-pid", "--pid", "container:app", "--rm");
  const before = await pids(host);
  const waiting = exited(3, await operator.apply(app("two")));
  expect(waiting.disruptions).toEqual(
    [
      "restart container:app",
      "restart container:in-chain restored",
      "restart container:in-ipc restored",
      "restart container:in-net restored",
      "restart container:in-pid restored",
      plannedForAutoRemoved(),
      "stop container:in-rm-pid never",
    ].toSorted(),
  );
  expect(await pids(host)).toEqual(before);

  const done = await operator.converge(app("two"), "--approve", waiting.json.approval);
  await expectAsPlanned(done, waiting);
  await expectJoined({ "in-pid": "pid", "in-net": "net", "in-ipc": "ipc", "in-chain": "net" });
  expect(await pids(host)).toMatchObject({
    "in-link": before["in-link"],
    "in-volumes": before["in-volumes"],
  });
  await host.run("docker exec in-link ping -c 1 app");
});

test("a recreation names those that cannot return, an undo brings them back, and one that follows the name returns", async () => {
  const { host, operator } = site;
  await host.run(["docker", "create", "--name", "in-early", "--network", "container:app", IMAGE, ...IDLE]);
  await operator.converge(app());
  await host.run("docker start in-early");
  await runGuests("in-pid", "in-net", "in-chain", "in-link", "in-volumes");
  await host.run(["docker", "create", "--name", "in-stopped", "--ipc", "container:app", IMAGE]);
  const before = await pids(host);
  const waiting = exited(3, await operator.apply(relabelled()));
  expect(waiting.disruptions).toEqual([
    "recreate container:app",
    "restart container:in-early restored",
    "stop container:in-chain never",
    "stop container:in-link never",
    "stop container:in-net never",
    "stop container:in-pid never",
  ]);
  expect(waiting.json.warnings.join()).toContain("in-stopped, stopped now, cannot start");

  const undone = exited(1, await operator.apply(relabelled({ command: ["/nothing"] }), "--allow", "cutover"));
  expect(undone.disruptions.join()).not.toContain("never");
  await expectJoined({ "in-pid": "pid", "in-net": "net", "in-chain": "net", "in-early": "net" });
  await host.run("docker exec in-link ping -c 1 app");

  const done = await operator.converge(relabelled(), "--allow", "cutover");
  expect(done.disruptions).toEqual(waiting.disruptions);
  await expectJoined({ "in-early": "net" });
  const after = await pids(host);
  expect(
    Object.keys(before)
      .filter((name) => !after[name])
      .toSorted(),
  ).toEqual(["in-chain", "in-link", "in-net", "in-pid"]);
  expect(after["in-volumes"]).toBe(before["in-volumes"]);
  expect(await containerField(host, "in-pid", ".State.ExitCode")).toBe("0");

  const release = exited(3, await operator.run("release", "app"));
  expect(release.disruptions).toEqual(["stop container:app", "stop container:in-early never"]);
});

test("the guests that a take stopped start again with the original", async () => {
  const { host, operator } = site;
  await runContainer(host, "app");
  await runGuests("in-net");
  expect(exited(3, await operator.apply(app(), "--take")).disruptions).toContain(
    "stop container:in-net never",
  );
  await operator.converge(app(), "--take", "--allow", "cutover");
  succeeded(await operator.run("release", "app"));
  await expectJoined({ "in-net": "net" });
});

test("a guest that another module has adopted is not called Ready, or drifted, once it is lost", async () => {
  const { operator } = site;
  await operator.converge(app());
  await runGuests("in-net");
  await operator.converge(module("guest", { containers: [idleContainer("in-net")] }));
  const report = exited(1, await operator.apply(relabelled(), "--allow", "cutover"));
  expect(report.states).toEqual({ app: "Ready", guest: "Failed" });
  expect(report.why("guest")).toMatch(/^DockerRefused/);
});

test("killed once a guest has stopped, the next run starts it in the new namespace", async () => {
  const { host, operator } = site;
  const slow = { command: ["sh", "-c", "trap 'sleep 1; exit 0' TERM; sleep 1000 & wait"] };
  await operator.converge(app("one", slow));
  await runGuests("in-net");
  await host.write("/srv/app.yaml", asText(app("two", slow)));
  await host.run(
    "lightfoot apply -f /srv/app.yaml --allow cutover & timeout 100 docker wait in-net; kill -KILL $!",
  );
  succeeded(await operator.run("apply"));
  await expectJoined({ "in-net": "net" });
});

test("a start is a cutover for those in its dead namespaces, and one that fails leaves them running", async () => {
  const { host, operator } = site;
  await host.run("mkdir -p /srv/gate");
  const gate = { type: "bind", source: "/srv/gate", target: "/gate" };
  await operator.converge(app("one", { volumes: [gate] }));
  await runGuests("in-net", "in-chain", "in-rm", "in-link");
  await host.run("docker stop app");
  const before = await pids(host);
  const waiting = exited(3, await operator.run("force", "app"));
  expect(waiting.why("app")).toMatch(/^Cutover: must start container app/);
  expect(waiting.disruptions).toEqual([
    "restart container:in-chain restored",
    "restart container:in-net restored",
    plannedForAutoRemoved(),
  ]);
  await host.run("mv /srv/gate /srv/away");
  exited(1, await operator.run("force", "app", "--allow", "cutover"));
  expect(await pids(host)).toEqual(before);

  await host.run("mv /srv/away /srv/gate");
  const done = succeeded(await operator.run("force", "app", "--allow", "cutover"));
  await expectAsPlanned(done, waiting);
  await expectJoined({ "in-net": "net", "in-chain": "net" });
  expect((await pids(host))["in-link"]).toBe(before["in-link"]);
});
