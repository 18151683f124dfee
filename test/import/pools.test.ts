import { expect, test } from "vitest";
import { selects } from "../../src/model/pool.ts";
import { accepted, file, importing, machineConfig, refusals, ROLE, withFiles } from "./support.ts";

const nodeRole = (role) => `node-role.kubernetes.io/${role}`;
const pool = (name, roles, more = {}) => ({
  apiVersion: "machineconfiguration.openshift.io/v1",
  kind: "MachineConfigPool",
  metadata: { name },
  spec: {
    machineConfigSelector: { matchExpressions: [{ key: ROLE, operator: "In", values: roles }] },
    nodeSelector: { matchLabels: { [nodeRole(name)]: "" } },
    ...more,
  },
});

test("each machine is in one pool, and gets the files that OpenShift would have given it", async () => {
  const { documents, specs } = accepted(
    await importing([
      machineConfig("99-worker", withFiles(file("/x", "data:,worker"), file("/y", "data:,all"))),
      machineConfig("00-infra", withFiles(file("/x", "data:,infra")), { role: "infra" }),
      pool("worker", ["worker"], { maxUnavailable: "10%", paused: true }),
      pool("infra", ["worker", "infra"]),
    ]),
  );
  const filesOf = (...roles) => {
    const labels = Object.fromEntries(roles.map((role) => [nodeRole(role), ""]));
    const pools = documents.filter(
      ({ kind, spec }) => kind === "Pool" && selects(spec.machineSelector, labels),
    );
    expect(pools).toHaveLength(1);
    const modules = documents.filter(
      ({ kind, metadata }) => kind === "Module" && selects(pools[0].spec.moduleSelector, metadata.labels),
    );
    return modules
      .flatMap(({ spec }) => spec.files.map(({ path, content }) => `${path} ${content}`))
      .toSorted();
  };
  expect(filesOf("worker")).toEqual(["/x worker", "/y all"]);
  expect(filesOf("worker", "infra")).toEqual(["/x infra", "/y all"]);
  expect(specs.worker).toMatchObject({ maxUnavailable: "10%", paused: true });
});

test("a selector that is empty is refused, since here it would select everything", async () => {
  expect(refusals(await importing(pool("a", ["a"], { nodeSelector: {}, maxUnavailable: 0 })))).toEqual([
    expect.stringContaining("spec.nodeSelector is empty"),
    expect.stringContaining("spec.maxUnavailable must be a count"),
  ]);
});
