// A discovered reader, and its clients, as a pool sees them.
import { afterAll, beforeAll, expect, test } from "vitest";
import { program } from "../../support/cli.ts";
import { asText, module } from "../../support/documents.ts";
import { type Lab, startLab, waitUntil } from "../support/lab.ts";
import { unitProperty } from "../support/lived-in.ts";
import { installUnits } from "../support/systemd.ts";
import { API, byType, headline, PATIENCE_MS, poolDocument } from "./fleet.ts";

let lab: Lab;
beforeAll(async () => {
  lab = await startLab();
});
afterAll(() => lab.stop());

const CONFIGURATION = "/srv/site.conf";
const site = (page: string) => module("site", { files: [{ path: CONFIGURATION, content: `I:${page}\n` }] });

test("a pool that allows a cutover still asks before it restarts a guess, and only its previews have clients", async () => {
  const [cluster, host] = await Promise.all([lab.cluster(), lab.host()]);
  const line = (...args) => [process.execPath, program(), ...args, "--kubeconfig", cluster.kubeconfig];
  const run = (...args) => lab.client(line(...args));
  expect((await run("install")).code).toBe(0);
  lab.start(line("controller", "--listen", "off"));
  await host.write("/etc/lightfoot.kubeconfig", (await run("join", host.name)).stdout, 0o600);
  await run("join", "balancer", "--address", "10.77.0.1");
  await host.write(CONFIGURATION, "I:one\n");
  await host.run("mkdir /srv/www; cd /srv/www; echo one >one; echo two >two");
  await installUnits(host, {
    "site.service": `[Service]\nExecStart=/bin/busybox httpd -f -p 8080 -h /srv/www -c ${CONFIGURATION}\n`,
    "echo.service":
      "[Unit]\nPartOf=site.service\n[Service]\nExecStart=/bin/busybox nc -ll -p 7 -e /bin/cat\n",
  });
  await host.run("systemctl start site echo");
  await host.run("lightfoot agent --install --kubeconfig /etc/lightfoot.kubeconfig --interval 2s");
  await cluster.request("PATCH", `${API}/machines/${host.name}`, { metadata: { labels: { pool: "web" } } });
  const pool = poolDocument("web", { allow: "cutover", machineSelector: { matchLabels: { pool: "web" } } });
  const until = (wanted: string) =>
    waitUntil(
      wanted,
      async () => {
        const { status } = await cluster.request("GET", `${API}/pools/web`);
        return status && headline(status) === wanted && byType(status);
      },
      PATIENCE_MS,
    );
  await cluster.apply([site("one"), pool]);
  await until("Updated");

  lab.start(["bash", "-c", `exec 3<>/dev/tcp/${host.address}/7; exec sleep 9999`]);
  await waitUntil("the client has connected", () => host.run("ss -Htn sport = 7"));
  const preview = await lab.client([
    "sh",
    "-c",
    'text=$1; shift; printf %s "$text" | "$@"',
    "-",
    asText(site("two")),
    ...line("pool", "plan", "web", "-f", "-", "--allow", "cutover"),
  ]);
  expect(preview.stdout).toContain("restarting echo drops 1 connection from balancer");
  expect(preview.stdout).toContain(`site.service seems to read ${CONFIGURATION} (its command line names it)`);
  expect(preview.code).toBe(3);

  const before = await unitProperty(host, "site");
  await cluster.apply([site("two")]);
  await until("Stalled:AwaitingApproval");
  const { approval, machines } = JSON.parse((await run("pool", "status", "web", "--json")).stdout);
  expect(machines[0].message).toContain("restarts the undeclared reader site.service");
  expect(machines[0].plan.disruptions.map(({ clients }) => clients)).toEqual([undefined, undefined]);
  expect(await unitProperty(host, "site")).toBe(before);
  expect((await run("pool", "approve", "web", "--approve", approval)).code).toBe(0);
  await until("Updated");
  expect(await host.run("curl -fsS http://127.0.0.1:8080/")).toBe("two");
});
