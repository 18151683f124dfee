import { expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { idleContainer, livedInHost, pids, unitProperty } from "../support/lived-in.ts";
import { exited, succeeded } from "../support/operator.ts";

const site = livedInHost();

const unit = "[Service]\nExecStart=/bin/sleep infinity\n";
const shop = module("shop", {
  files: [{ path: "/etc/shop.conf", content: "open\n" }],
  containers: [idleContainer("shop")],
});
const worker = module("worker", { services: [{ name: "worker.service", unit, state: "running" }] });
const notes = module("notes", { files: [{ path: "/etc/notes", content: "hello\n" }] });
const running = async () => [await pids(site.host), await unitProperty(site.host, "worker.service")];

test("what runs outlasts a prune with the wrong documents, until a person approves", async () => {
  const { host, operator } = site;
  await operator.converge([shop, worker]);
  const before = await running();

  const settings = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "site" }, data: { a: "b" } };
  exited(2, await operator.apply(settings, "--prune"));
  const slip = exited(3, await operator.apply(notes, "--prune"));
  expect(slip.states).toEqual({ notes: "Ready", shop: "AwaitingApproval", worker: "AwaitingApproval" });
  expect(slip.json.level).toBe("cutover");
  expect(slip.disruptions).toEqual(["stop container:shop", "stop service:worker.service"]);
  expect(slip.why("shop")).toBe("Cutover: is left out, and its release must stop container shop");

  succeeded(await operator.run("apply", "--allow", "cutover"));
  expect((await operator.converge([shop, worker, notes], "--prune")).json.changes).toEqual([]);
  expect(await running()).toEqual(before);
  expect(await host.read("/etc/shop.conf")).toBe("open\n");

  const { approval } = exited(3, await operator.apply(notes, "--prune")).json;
  expect((await operator.converge(notes, "--prune", "--approve", approval)).json.level).toBe("cutover");
  expect(await pids(host)).not.toHaveProperty("shop");
  expect(await unitProperty(host, "worker.service", "ActiveState")).toBe("inactive");
  expect(await host.exists("/etc/shop.conf")).toBe(false);
});

test("a module that is renamed whole keeps running, and a release by name needs no approval", async () => {
  const { host, operator } = site;
  await operator.converge([shop, worker]);
  const before = await running();
  await operator.converge(module("store", { ...shop.spec, ...worker.spec }), "--prune");
  expect(await running()).toEqual(before);

  expect(succeeded(await operator.run("release", "store")).json.level).toBe("restart");
  expect(await pids(host)).not.toHaveProperty("shop");
});
