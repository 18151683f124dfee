import { expect, onTestFinished, test, vi } from "vitest";
import { FleetRenderer } from "../../src/fleet/revisions/fleet-renderer.ts";
import { rosterOf } from "../../src/fleet/revisions/selection.ts";
import { ObjectReader, readSecret, renderInputs } from "../../src/kubernetes/fleet/reading.ts";
import { pack } from "../../src/kubernetes/fleet/resources.ts";
import { modulesInCluster } from "../../src/kubernetes/fleet/rollback.ts";
import { fingerprinter } from "../../src/model/fingerprint.ts";
import recorded from "./ad265a1-cluster.json";

test("a cluster that ad265a1 stored renders to the same revisions, so the upgrade rolls nothing", async () => {
  const { time, revisions, pools, modules, machines, secrets } = recorded;
  vi.setSystemTime(time);
  onTestFinished(() => void vi.useRealTimers());
  const named = (objects, name) => objects.find(({ metadata }) => metadata.name === name);
  const key = Buffer.from(named(secrets, "lightfoot-key").data.key, "base64").toString("hex");
  const reader = new ObjectReader();
  const [selection] = reader.select(pools, modules, machines);
  const rendered = await new FleetRenderer(fingerprinter(key), pack).render({
    pools: [await modulesInCluster(undefined, selection, undefined)],
    roster: rosterOf(reader.machinesIn(machines)),
    ...renderInputs(secrets.map(readSecret).filter(Boolean), (name) => named(machines, name).metadata.uid),
    appliedBy: () => undefined,
    factsOf: () => undefined,
  });
  const [{ targets, rolloutId, digest }] = rendered.pools;
  expect(Object.fromEntries(Array.from(targets, ([name, target]) => [name, target.id ?? target]))).toEqual(
    revisions,
  );
  expect([rolloutId, `1-${digest}`]).toEqual([pools[0].status.rollout.id, pools[0].status.revision]);
});
