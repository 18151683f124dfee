import { afterAll, beforeAll, expect, test } from "vitest";
import { lightfoot } from "../../support/cli.ts";
import { waitUntil } from "../support/cluster.ts";
import { API, headline, PATIENCE_MS, startFleet } from "./fleet.ts";

let fleet;
beforeAll(async () => {
  fleet = await startFleet({ controllers: ["garbagecollector"] });
});
afterAll(() => fleet.stop());

test("a cordon in a finished pool is a cordon, and so is each other trouble itself", async () => {
  const pool = await fleet.pool("nodes", 4);
  const [first, second] = pool.machines;
  await Promise.all(pool.machines.map((machine) => machine.setNode()));
  await pool.settle(pool.app("v1"));

  await fleet.cluster.kubectl(["cordon", second.name]);
  const cordoned = await pool.until("Ready", "Cordoned", "nodes-2");
  expect(headline(cordoned)).toBe("Updated !Ready:Cordoned");
  expect(cordoned).toMatchObject({
    machineCount: 4,
    updatedMachineCount: 4,
    updatingMachineCount: 0,
    readyMachineCount: 3,
    unavailableMachineCount: 1,
    degradedMachineCount: 0,
  });
  const [head, row] = (await fleet.cluster.kubectl(["get", "pool", "nodes"]))
    .split("\n")
    .map((line) => line.split(/ +/));
  expect(head.join(" ")).toBe(
    "NAME CONFIG UPDATED UPDATING DEGRADED MACHINECOUNT READYMACHINECOUNT UPDATEDMACHINECOUNT DEGRADEDMACHINECOUNT REASON AGE",
  );
  expect(row.slice(2, -1)).toEqual(["True", "False", "False", "4", "3", "4", "0", "Cordoned"]);
  expect((await pool.command("status")).stdout).toMatch(
    /nodes-2 +Updated +Cordoned +someone has cordoned its Node/,
  );
  await fleet.cluster.kubectl(["uncordon", second.name]);

  const troubles = {
    DiskPressure: { DiskPressure: "True" },
    NetworkUnavailable: { NetworkUnavailable: "True" },
    NotReady: { Ready: "Unknown" },
  };
  for (const [reason, condition] of Object.entries(troubles)) {
    await first.setNode(condition);
    expect(headline(await pool.until("Ready", reason, "nodes-1"))).toBe(`Updated !Ready:${reason}`);
  }
  expect(pool.phases().filter((phase) => phase !== "Updated")).toEqual([]);

  // The one that is down costs nothing more, and leaves the others no budget. A reload needs none.
  await fleet.apply(pool.app("v2"));
  const starved = await pool.until("Stalled", "BudgetExhausted", "nodes-1: the Node is not ready");
  expect(starved.updatedMachineCount).toBe(1);
  expect(pool.contents()).toEqual(["v2", "v1", "v1", "v1"]);
  await fleet.apply(pool.app("v3", { onChange: "reload" }));
  await pool.until("Updated");
  expect(pool.contents()).toEqual(["v3", "v3", "v3", "v3"]);
  await pool.stop();
});

test("Updating holds from the first machine to the last, and kubectl wait can be trusted", async () => {
  const pool = await fleet.pool("steady", 3);
  await pool.settle(pool.app("v1"));
  await fleet.cluster.apply([pool.app("v2"), pool.document({ maxUnavailable: "34%" })]);
  const { generation } = (await fleet.cluster.request("GET", `${API}/pools/steady`)).metadata;
  for (const wanted of [`jsonpath={.status.observedGeneration}=${generation}`, "condition=Updated"])
    await fleet.cluster.kubectl(["wait", "pool/steady", `--for=${wanted}`, "--timeout=120s"]);
  expect(pool.contents()).toEqual(["v2", "v2", "v2"]);
  expect(pool.mostDownAtOnce()).toBe(1);
  await waitUntil("the last status is heard", () => pool.phases().at(-1) === "Updated");
  expect(pool.phases().join(" ")).toMatch(/^(Updated )?Updating Updated$/);
  expect(await fleet.cluster.kubectl(["describe", "pool", "steady"])).toMatch(
    /Events:[^]*Updating[^]*Updated/,
  );

  await pool.command("pause");
  await fleet.apply(pool.app("v3"));
  expect(headline(await pool.until("Stalled", "Paused", "steady-1"))).toBe("Stalled:Paused");
  expect((await fleet.run(["pool", "status", "steady"])).code).toBe(3);
  const watching = fleet.run(["pool", "status", "steady", "--watch"]);
  expect(pool.contents()).toEqual(["v2", "v2", "v2"]);
  await pool.command("resume");
  const watched = await watching;
  expect(watched.code).toBe(0);
  expect(watched.stderr).toContain(`[${"#".repeat(30)}] 3/3 updated`);
  expect(pool.contents()).toEqual(["v3", "v3", "v3"]);
  await pool.stop();
});

test("a dead agent is named, whether or not there is work for it", async () => {
  const pool = await fleet.pool("dead", 2);
  await pool.settle(pool.app("v1"), { maxUnavailable: 2 });
  await pool.machines[0].agent.stop();
  expect(headline(await pool.until("Ready", "AgentUnreachable", "dead-1"))).toBe(
    "Updated !Ready:AgentUnreachable",
  );
  await fleet.apply(pool.app("v2"));
  expect(headline(await pool.until("Stalled", "AgentUnreachable", "dead-1"))).toBe(
    "Stalled:AgentUnreachable !Ready:AgentUnreachable",
  );
  expect(pool.contents()).toEqual(["v1", "v2"]);
  await pool.machines[0].start();
  expect(headline(await pool.until("Updated"))).toBe("Updated");
  await pool.stop();
});

test("drift degrades a pool, and a force covers it once", async () => {
  const pool = await fleet.pool("drift", 2);
  const [machine] = pool.machines;
  await pool.settle(pool.app("v1"));
  machine.write("/etc/app.conf", "hotfix\n");
  expect(headline(await pool.until("Degraded", "Drifted", "drift-1"))).toBe("Updated Degraded:Drifted");
  await fleet.apply(pool.app("v2"));
  expect(headline(await pool.until("Stalled", "Drifted", "/etc/app.conf"))).toBe(
    "Stalled:Drifted Degraded:Drifted",
  );
  expect(pool.contents()).toEqual(["hotfix", "v2"]);

  // A force that has not been carried out yet does not cover what comes after it.
  await pool.command("pause");
  await fleet.must("force", "drift-app", "--machine", "drift-1");
  machine.write("/etc/app.conf", "second hotfix\n");
  const overrides = async () =>
    (await fleet.cluster.request("GET", `${API}/machines/drift-1`)).metadata.annotations?.[
      "lightfoot.dev/overrides"
    ];
  await waitUntil("the force has lapsed", async () => !(await overrides()), PATIENCE_MS);
  await pool.command("resume");
  await pool.until("Stalled", "Drifted");
  expect(pool.contents()).toEqual(["second hotfix", "v2"]);

  await fleet.must("force", "drift-app", "--pool", "drift", "--reason", "it is in git now");
  expect(headline(await pool.until("Updated"))).toBe("Updated");
  expect(pool.contents()).toEqual(["v2", "v2"]);
  expect((await lightfoot(["history", "--root", machine.root])).stdout).toMatch(
    /admin[^]*force drift-app[^]*it is in git now/,
  );
  machine.write("/etc/app.conf", "second hotfix\n");
  await pool.until("Degraded", "Drifted");
  expect(await overrides()).toBeUndefined();

  machine.write("/run/lightfoot-force", "");
  await waitUntil("the force file has worked", () => pool.contents()[0] === "v2", PATIENCE_MS);
  expect(machine.read("/run/lightfoot-force")).toBeUndefined();
  await pool.stop();
});

test("an adopted machine holds what it finds, keeps no slot, and gets its other modules", async () => {
  const pool = await fleet.pool("held", 2, { start: false });
  const [adopted] = pool.machines;
  await adopted.join("--adopt");
  for (const machine of pool.machines) machine.write("/etc/app.conf", "theirs\n");
  await Promise.all(pool.machines.map((machine) => machine.start()));
  const hosts = pool.module("hosts", { edits: [{ path: "/etc/hosts", set: { db: "10.0.0.5" } }] });
  const vars = {
    apiVersion: "lightfoot.dev/v1",
    kind: "Machine",
    metadata: { name: adopted.name },
    spec: { vars: { a: 1 } },
  };
  await fleet.apply([pool.app("v1", { onFound: "take" }), hosts, vars, pool.document()]);
  const held = await pool.until("Stalled", "Held", "held-1: module held-app is Held");
  expect(headline(held)).toBe("Stalled:Held");
  expect(held.rollout.slots).toEqual([]);
  expect(pool.contents()).toEqual(["theirs", "v1"]);
  expect(adopted.read("/etc/hosts")).toMatch(/theirs # keep\n10.0.0.5\sdb\n$/);
  expect((await fleet.run(["pool", "status", "held"])).stdout).toContain(
    "lightfoot take held-app --machine held-1",
  );

  // It can be the canary only once it no longer waits.
  await fleet.apply([pool.module("hosts", {}), pool.document({ canary: { machines: 2 } })]);
  await fleet.must("take", "held-app", "--machine", "held-1");
  await pool.until("Updated");
  await fleet.cluster.kubectl(["delete", "module", "held-app"]);
  await pool.approveWhenAsked();
  await pool.command("status", "--watch");
  expect(pool.contents()).toEqual(["theirs", "theirs"]);
  await pool.stop();
});

test("a blocked drain names the pod and its budget, and nothing is forced", async () => {
  const pool = await fleet.pool("drain", 1);
  const [machine] = pool.machines;
  const { cluster } = fleet;
  await pool.settle(pool.app("v1"), { drainTimeout: "2s" });
  await machine.setNode();
  const labels = { app: "db" };
  const pods = "/api/v1/namespaces/default/pods";
  await cluster.request("POST", pods, {
    metadata: { name: "db-0", labels },
    spec: {
      nodeName: machine.name,
      terminationGracePeriodSeconds: 0,
      containers: [{ name: "db", image: "db" }],
    },
  });
  await cluster.request("PATCH", `${pods}/db-0/status`, {
    status: { phase: "Running", conditions: [{ type: "Ready", status: "True" }] },
  });
  const budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
  await cluster.request("POST", budgets, {
    metadata: { name: "keep-db" },
    spec: { minAvailable: 1, selector: { matchLabels: labels } },
  });

  await fleet.apply(pool.app("v2", { onChange: "reboot" }));
  await pool.until("Stalled", "AwaitingApproval", "drain-1");
  expect(await machine.isCordoned()).toBe(false);
  await pool.command("approve");
  const blocked = await pool.until(
    "Stalled",
    "DrainBlocked",
    "pod default/db-0 (its PodDisruptionBudget keep-db",
  );
  expect(headline(blocked)).toBe("Stalled:DrainBlocked !Ready:Disrupted");
  expect([await machine.isCordoned(), ...pool.contents()]).toEqual([true, "v1"]);
  expect((await cluster.request("GET", `${pods}/db-0`)).metadata.deletionTimestamp).toBeUndefined();

  await pool.command("pause");
  await waitUntil("a pause gives the Node back", async () => !(await machine.isCordoned()), PATIENCE_MS);
  await cluster.request("DELETE", `${budgets}/keep-db`);
  await pool.command("resume");
  expect(headline(await pool.until("Updated"))).toBe("Updated");
  expect([await machine.isCordoned(), ...pool.contents()]).toEqual([false, "v2"]);
  await expect(cluster.request("GET", `${pods}/db-0`)).rejects.toMatchObject({ status: 404 });
  await pool.stop();
});

test("what does not render reaches no machine, and its fix does not queue behind it", async () => {
  const pool = await fleet.pool("render", 1);
  await pool.settle(pool.app("v1"));
  const cases = [
    [pool.app("{{ secrets.nowhere.key }}", { file: { template: true } }), "secrets.nowhere.key"],
    [pool.app("v2", { file: { content: undefined, source: "" } }), "source"],
    [pool.app("v2", { file: { mdoe: "0600" } }), "Did you mean mode?"],
  ];
  for (const [module, cause] of cases) {
    await fleet.cluster.apply(module);
    expect(headline(await pool.until("Degraded", "RenderFailed", cause))).toBe(
      "Stalled:RenderFailed Degraded:RenderFailed",
    );
  }
  expect((await fleet.run(["pool", "status", "render"])).code).toBe(1);
  expect(pool.entries()).toEqual([]);
  await fleet.apply(pool.app("v3"));
  expect(headline(await pool.until("Updated"))).toBe("Updated");
  expect(pool.contents()).toEqual(["v3"]);

  await fleet.cluster.request("PATCH", `${API}/pools/render`, { spec: { maxUnavailable: 0 } });
  expect(headline(await pool.until("Stalled", "RenderFailed", "maxUnavailable"))).toBe(
    "Stalled:RenderFailed Degraded:RenderFailed",
  );
  await fleet.cluster.request("PATCH", `${API}/pools/render`, {
    spec: { maxUnavailable: 1, moduleSelector: { matchLabels: null, pool: "render" } },
  });
  await pool.until("Stalled", "RenderFailed", "moduleSelector.pool is not a known field");
  await fleet.apply(pool.document());

  const rival = pool.document({ moduleSelector: { matchLabels: { pool: "none" } } });
  await fleet.apply({ ...rival, metadata: { name: "rival" } });
  await pool.until("Stalled", "Blocked", "render-1: also in pool rival");
  await fleet.cluster.kubectl(["delete", "pool", "rival"]);
  await pool.until("Updated");
  await fleet.cluster.kubectl(["delete", "machine", "render-1"]);
  expect(headline(await pool.until("Ready", "NoMachines"))).toBe("Updated !Ready:NoMachines");
  expect(pool.contents()).toEqual(["v3"]);
  await pool.stop();
});
