// The health of real units and containers, as a pool sees it.
import { afterAll, beforeAll, expect, test } from "vitest";
import { program } from "../../support/cli.ts";
import { module } from "../../support/documents.ts";
import { type Lab, startLab } from "../support/lab.ts";
import { waitUntil } from "../support/processes.ts";
import { installUnits, SLEEPER } from "../support/systemd.ts";
import { API, byType, headline, PATIENCE_MS, poolDocument } from "./fleet.ts";

let lab: Lab;
beforeAll(async () => {
  lab = await startLab();
});
afterAll(() => lab.stop());

const SITE = "/etc/nginx/conf.d/site.conf";
const NEVER = { command: ["false"], timeout: "1s" };

const web = (word, rule = "") =>
  module("web", {
    files: [{ path: SITE, content: `server { listen 8080; ${rule} return 200 ${word}; }\n` }],
    services: [
      {
        name: "nginx",
        state: "running",
        reads: [{ path: SITE, onChange: "restart" }],
        health: { http: "http://127.0.0.1:8080/" },
      },
      { name: "spare", state: "stopped", health: NEVER },
    ],
    containers: [
      {
        name: "job",
        image: "busybox:1",
        command: ["sleep", "9999"],
        health: { command: ["docker", "exec", "job", "test", "!", "-e", "/sick"] },
      },
    ],
  });

test("a unit that fails or dies in its soak goes back, and only what should serve is checked afterwards", async () => {
  const [cluster, host] = await Promise.all([lab.cluster(), lab.host()]);
  const line = (...args) => [process.execPath, program(), ...args, "--kubeconfig", cluster.kubeconfig];
  expect((await lab.client(line("install"))).code).toBe(0);
  lab.start(line("controller", "--listen", "off"));
  await host.write("/etc/lightfoot.kubeconfig", (await lab.client(line("join", host.name))).stdout, 0o600);
  await host.importBusybox("busybox:1");
  await installUnits(host, { "spare.service": SLEEPER });
  await host.run("lightfoot agent --install --kubeconfig /etc/lightfoot.kubeconfig --interval 2s");

  const until = async (wanted, reason?) => {
    let status;
    const holds = async () => {
      ({ status } = await cluster.request("GET", `${API}/pools/web`));
      return status && headline(status) === wanted && (!reason || byType(status).Updating.reason === reason);
    };
    await waitUntil(wanted, holds, PATIENCE_MS).catch(() =>
      expect.fail(`${wanted}: ${JSON.stringify(status)}`),
    );
    return byType(status);
  };
  const served = () => host.run("curl -fsS http://127.0.0.1:8080/");
  await cluster.apply([web("one"), poolDocument("web")]);
  await until("Updated");

  await host.run("docker exec job touch /sick");
  expect((await until("Updated Degraded:Unhealthy !Ready:NotReady")).Ready.message).toContain("job");
  await host.run("docker exec job rm /sick");
  await until("Updated");

  const late = web("two", "if (-f /trigger) { return 500; }");
  await cluster.apply([late, poolDocument("web", { canary: { soak: "1h" } })]);
  const failures = { "was not healthy": "touch /trigger", "went down": "systemctl kill -s KILL nginx" };
  for (const [words, command] of Object.entries(failures)) {
    await until("Updating", "Soaking");
    expect(await served()).toBe("two");
    await host.run(command);
    expect((await until("Stalled:Halted Degraded:ApplyFailed")).Stalled.message).toContain(words);
    expect(await served()).toBe("one");
    await host.run("rm -f /trigger");
    if (words !== "went down") await lab.client(line("pool", "resume", "web"));
  }

  // A new service that fails is taken away again, and its check with it.
  const unit = "[Service]\nExecStart=/bin/sleep 9999\n";
  const doomed = module("doomed", { services: [{ name: "doomed", unit, state: "running", health: NEVER }] });
  await cluster.apply([web("one"), doomed, poolDocument("web")]);
  await waitUntil(
    "it has failed",
    async () =>
      (await cluster.request("GET", `${API}/machines/${host.name}`)).status.grant.phase === "Failed",
    PATIENCE_MS,
  );
  expect((await cluster.request("GET", `${API}/machines/${host.name}`)).status.unwell).toBeUndefined();
  expect(await served()).toBe("one");
});
