import { rmSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { secret } from "../../support/documents.ts";
import { dashboard } from "../../web/dashboard.ts";
import { API, PATIENCE_MS, startFleet } from "../fleet/fleet.ts";
import { waitUntil } from "../support/cluster.ts";
import { ALERTS, selectorsIn } from "./alerts.ts";
import { focused, pages, shows } from "./pages.ts";

let fleet;
let pool;
const { open } = pages();
const fleetDashboard = () => dashboard(["--kubeconfig", fleet.cluster.kubeconfig]);

const app = (version) =>
  pool.app(`${version}\n{{ secrets.shared.password }}\n{{ secrets.ca["tls.crt"] }}`, {
    file: { template: true },
    certificates: [{ name: "ca", isCA: true }],
  });

beforeAll(async () => {
  fleet = await startFleet();
  pool = await fleet.pool("edge", 3);
  await pool.settle([secret("shared", { password: "CANARY-1" }), app("v1")]);
});
afterAll(() => fleet.stop());

function partsOf(page) {
  return {
    condition: (type) => page.getByRole("listitem", { name: type, exact: true }),
    tile: (name) => page.getByRole("link", { name, exact: true }),
    tiles: page.getByRole("region", { name: "Machines" }).locator("a"),
  };
}

test("the grid follows a rollout, from its approval to its end, and no response holds a secret", async () => {
  const ui = await fleetDashboard();
  const page = await open(ui.url);
  const { condition, tile } = partsOf(page);
  await shows(condition("Updated"), "Yes");
  pool.machines[1].write("/stuck", "");
  await fleet.apply([app("v2"), pool.document({ allow: "reload", maxUnavailable: 2 })]);
  for (const { name } of pool.machines) await tile(`${name}: Stalled`).waitFor();
  await shows(condition("Stalled"), /Yes.*Awaiting approval/);
  await tile("edge-2: Stalled").click();
  await page.getByRole("button", { name: "Service app: Restarts" }).waitFor();
  const approve = await page.locator(".command code", { hasText: "pool approve" }).textContent();
  await page.goBack();
  // It uses some of the budget, which is no stall for the others while the rollout moves.
  await pool.machines[0].setNode({ spec: { unschedulable: true } });
  await shows(condition("Ready"), "Cordoned");
  await fleet.must(...approve.split(" ").slice(1));

  for (const name of ["edge-1: Updated, Cordoned", "edge-2: Updating"]) await tile(name).waitFor();
  await waitUntil(
    "only one has a slot",
    async () => (await pool.status()).rollout.slots.length === 1,
    PATIENCE_MS,
  );
  expect((await pool.command("status", "--json")).json.machines[2].state).toBe("Waiting");
  await tile("edge-3: Waiting").waitFor();
  await fleet.cluster.kubectl(["uncordon", "edge-1"]);
  await shows(condition("Updating"), "Yes");
  expect((await ui.get("/api/state")).body).not.toMatch(/CANARY|BEGIN/);
  rmSync(`${pool.machines[1].root}/stuck`);
  await shows(condition("Updated"), /Yes.*3 of 3 machines updated/);
  await shows(condition("Ready"), "Yes");
  const { pools } = await ui.json("/api/state");
  expect(pools[0].report).toEqual((await pool.command("status", "--json")).json);
});

test("a cordon shows as a cordon, and not as an update", async () => {
  const page = await open((await fleetDashboard()).url);
  const { condition, tile, tiles } = partsOf(page);
  await pool.machines[1].setNode();
  await shows(condition("Ready"), "Yes");
  await fleet.cluster.kubectl(["cordon", "edge-2"]);
  await tile("edge-2: Updated, Cordoned").waitFor();
  await shows(condition("Ready"), /No.*Cordoned · edge-2: someone has cordoned its Node/);
  const answers = await page.getByRole("list", { name: "Conditions" }).locator(".badge").allTextContents();
  expect(answers).toEqual(["No", "Yes", "No", "No", "No"]);
  await shows(page.getByRole("main"), "3 of 3 machines updated, 2 ready");
  await page.getByRole("button", { name: "Cordoned 1" }).click();
  await expect.poll(() => tiles.count(), { timeout: PATIENCE_MS }).toBe(1);
  await fleet.cluster.kubectl(["uncordon", "edge-2"]);
  await shows(page.getByRole("main"), "No machine matches");
});

test("every series that the alert rules select is really exported", async () => {
  const [machine] = pool.machines;
  await machine.agent.stop("SIGTERM");
  await machine.start({ flags: ["--listen", "127.0.0.1:0"] });
  await fleet.cluster.request("POST", `${API}/namespaces/default/certificates`, {
    apiVersion: "lightfoot.dev/v1",
    kind: "Certificate",
    metadata: { name: "ca" },
    spec: { isCA: true },
  });
  const scrape = async ({ output }) => {
    const address = /"address":"([^"]+)"/.exec(output)?.[1];
    return address ? (await (await fetch(`http://${address}/metrics`)).text()).split("\n") : [];
  };
  const selectors = selectorsIn(ALERTS);
  expect(selectors.length).toBeGreaterThan(10);
  const missing = async () => {
    const [controller, agent] = await Promise.all([fleet.controller, machine.agent].map(scrape));
    const isIn = (lines, { name, label }) =>
      lines.some((line) => line.split(/[{ ]/)[0] === name && line.includes(label));
    return selectors.filter(
      (each) => !isIn(each.name === "lightfoot_module_state" ? agent : controller, each),
    );
  };
  await expect.poll(missing, { timeout: PATIENCE_MS, interval: 250 }).toEqual([]);
});

test("a thousand machines are one grid, which filters, takes the arrow keys, and redraws only what changes", async () => {
  await Promise.all([fleet.controller.stop("SIGTERM"), pool.stop()]);
  const of = { apiVersion: "lightfoot.dev/v1", kind: "Machine" };
  const names = Array.from({ length: 1000 }, (_, index) => `m${index + 1}`);
  const left = names.values();
  const create = async () => {
    for (const name of left)
      await fleet.cluster.request("POST", `${API}/machines`, {
        ...of,
        metadata: { name, labels: { pool: "big" } },
      });
  };
  await Promise.all(Array.from({ length: 16 }, create));
  await fleet.cluster.apply([(await fleet.pool("big", 0)).document()]);
  const page = await open(`${(await fleetDashboard()).url}#/pools/big`);
  const { tiles } = partsOf(page);
  await waitUntil("all are drawn", async () => (await tiles.count()) === 1000, PATIENCE_MS);
  await shows(page.getByRole("main"), "No controller is running");

  await page.evaluate(() => {
    window.touched = new Set();
    new MutationObserver((records) => {
      for (const { target } of records) window.touched.add(target.closest("a")?.dataset.name);
    }).observe(document.querySelector(".grid"), { subtree: true, childList: true, attributes: true });
  });
  const drifted = { name: "app", state: "Drifted", reason: "Drift", message: '<b id="markup">' };
  await fleet.cluster.request("PATCH", `${API}/machines/m500/status`, {
    status: { version: 1, agentVersion: "0", ...drifted, name: undefined, modules: [drifted] },
  });
  await page.getByRole("button", { name: "Drifted 1" }).waitFor();
  expect(await page.evaluate(() => [...window.touched])).toEqual(["m500"]);

  await tiles.first().focus();
  for (const key of ["End", "ArrowLeft"]) await page.keyboard.press(key);
  expect(await focused(page)).toMatch(/^m999: /);
  await page.getByRole("searchbox").fill("markup");
  await shows(tiles, '<b id="markup">');
  expect([await tiles.count(), await page.locator("#markup").count()]).toEqual([1, 0]);
  await tiles.click();
  await shows(page.getByRole("article", { name: "app" }), "lightfoot force app --machine m500 --kubeconfig");
});
