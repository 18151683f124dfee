import { createPrivateKey, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import pino from "pino";
import { expect, onTestFinished, test } from "vitest";
import { CertificateReconciler } from "../../../src/kubernetes/controller/certificates/index.ts";
import { CERTIFICATES } from "../../../src/kubernetes/controller/certificates/resource.ts";
import { readTlsSecret } from "../../../src/kubernetes/controller/certificates/tls-secret.ts";
import { DataIndex } from "../../../src/kubernetes/controller/data-index.ts";
import { Term } from "../../../src/kubernetes/controller/term.ts";
import { whole } from "../../../src/kubernetes/client/cache.ts";
import { connect } from "../../../src/kubernetes/client/client.ts";
import { base64, items, mounting, secret, workload } from "../../workloads/objects.ts";
import { sharedCluster, type Site } from "./site.ts";

const newSite = sharedCluster();

const certificate = (name, spec) => ({
  apiVersion: "lightfoot.dev/v1",
  kind: "Certificate",
  metadata: { name },
  spec,
});
const family = () => [
  certificate("ssl", { issuer: "ca", dnsNames: ["db.mesh"] }),
  certificate("ssl-internal", { issuer: "ca", ipAddresses: ["10.9.0.1"] }),
  certificate("ca", { isCA: true }),
];

/** Waits for the Ready condition to have this reason, and gives its message. */
async function becomes(site: Site, name: string, reason = "Issued"): Promise<string> {
  const ready = await site.until(`${name} is ${reason}`, async () => {
    const { metadata, status } = await site.get("Certificate", name);
    return (
      status?.observedGeneration === metadata.generation &&
      status.conditions.find((each) => each.reason === reason)
    );
  });
  expect(ready.status).toBe(reason === "Issued" ? "True" : "False");
  return ready.message;
}

/** Reads a TLS Secret, and checks that its key is its certificate's and that its root signed it. */
async function issued(site: Site, name: string) {
  const { data, type } = await site.until(`${name} exists`, () => site.find("Secret", name));
  const [crt, key, ca] = ["tls.crt", "tls.key", "ca.crt"].map((field) =>
    Buffer.from(data[field], "base64").toString(),
  );
  const x509 = new X509Certificate(crt);
  expect([
    type,
    x509.checkPrivateKey(createPrivateKey(key)),
    x509.verify(new X509Certificate(ca).publicKey),
  ]).toEqual(["kubernetes.io/tls", true, true]);
  return { crt, key, ca, x509 };
}

async function withFamily(): Promise<Site> {
  const site = await newSite();
  await site.create(...family());
  await site.launch();
  for (const { metadata } of family()) await becomes(site, metadata.name);
  return site;
}

test("killed after each of its writes, it converges, makes each Secret in one write, and replaces no key", async () => {
  const site = await newSite();
  await site.create(...family());
  const names = ["ca", "ssl", "ssl-internal"];
  const isDone = async () =>
    (await Promise.all(names.map((name) => site.get("Certificate", name)))).every(({ status }) => status);
  const firstSeen = new Map();
  let kills = 0;
  site.proxy.faults.afterWrite = ({ path }) => !path.includes("/leases") && site.controller.stop();
  for (; !(await isDone()); kills++) {
    await (
      await site.launch()
    ).ended;
    await site.kill();
    for (const name of names)
      if (!firstSeen.has(name))
        await site.find("Secret", name).then((found) => found && firstSeen.set(name, found));
  }
  // Three Secrets and three statuses, at the least.
  expect(kills).toBeGreaterThanOrEqual(6);
  site.proxy.heal();
  await site.start();
  const root = await issued(site, "ca");
  for (const name of names) {
    await becomes(site, name);
    expect(await site.get("Secret", name)).toEqual(firstSeen.get(name));
    expect((await issued(site, name)).ca).toBe(root.crt);
  }
  expect((await issued(site, "ssl")).x509.checkHost("db.mesh")).toBe("db.mesh");
  expect((await issued(site, "ssl-internal")).x509.checkIP("10.9.0.1")).toBe("10.9.0.1");
});

test("a deleted leaf is issued again under the same CA, and a deleted CA is never made again", async () => {
  const site = await withFamily();
  const [before, sibling, backup] = [
    await issued(site, "ssl"),
    await site.get("Secret", "ssl-internal"),
    await site.get("Secret", "ca"),
  ];
  await site.delete("Secret", "ssl");
  const after = await issued(site, "ssl");
  expect([after.ca === before.ca, after.key === before.key]).toEqual([true, false]);

  await site.delete("Secret", "ca");
  expect(await becomes(site, "ca", "MissingCA")).toContain("Restore it");
  await becomes(site, "ssl", "IssuerNotReady");
  expect(await site.find("Secret", "ca")).toBeUndefined();
  await site.create({ ...backup, metadata: { name: "ca", annotations: backup.metadata.annotations } });
  await becomes(site, "ssl");
  expect((await issued(site, "ssl")).crt).toBe(after.crt);

  await site.delete("Certificate", "ssl-internal");
  await site.settle();
  expect(await site.get("Secret", "ssl-internal")).toEqual(sibling);
});

test("a CA is not made again while the spec of its only leaf is bad", async () => {
  const site = await newSite();
  await site.create(certificate("ca", { isCA: true }), certificate("ssl", { issuer: "ca" }));
  await site.launch();
  await becomes(site, "ssl");
  await site.patch("Certificate", "ssl", { spec: { duration: "soon" } });
  await becomes(site, "ssl", "InvalidSpec");
  await site.delete("Secret", "ca");
  await becomes(site, "ca", "MissingCA");
});

test("someone else's Secret is held, and so is one of ours that was edited", async () => {
  const site = await newSite();
  await site.create(secret("ssl", { "tls.key": "CANARY" }), ...family());
  const theirs = await site.get("Secret", "ssl");
  await site.launch();
  await becomes(site, "ssl", "Held");
  await site.event("ssl", "Held");
  await becomes(site, "ssl-internal");
  const edited = await site.patch("Secret", "ssl-internal", { data: { "tls.crt": base64("theirs") } });
  await site.patch("Certificate", "ssl-internal", { spec: { dnsNames: ["new.mesh"] } });
  await becomes(site, "ssl-internal", "Drifted");
  expect([await site.get("Secret", "ssl"), await site.get("Secret", "ssl-internal")]).toEqual([
    theirs,
    edited,
  ]);
  await site.delete("Secret", "ssl");
  await becomes(site, "ssl");

  const annotation = "lightfoot.dev/certificate";
  const written = JSON.parse((await site.get("Secret", "ssl")).metadata.annotations[annotation]);
  delete written.record.current.subject;
  await site.patch("Secret", "ssl", { metadata: { annotations: { [annotation]: JSON.stringify(written) } } });
  await becomes(site, "ssl", "Drifted");
});

test("new names keep the key and others' additions, and a root keeps its name", async () => {
  const site = await withFamily();
  const [before, root] = [await issued(site, "ssl"), await issued(site, "ca")];
  await site.patch("Secret", "ssl", {
    metadata: { labels: { team: "db" } },
    stringData: { "dh.pem": "theirs" },
  });
  await site.patch("Certificate", "ca", { spec: { commonName: "Other" } });
  await becomes(site, "ca", "RootRenamed");
  await site.patch("Certificate", "ssl", { spec: { dnsNames: ["new.mesh"] } });
  await becomes(site, "ssl");
  const after = await issued(site, "ssl");
  expect([after.key, after.ca, after.x509.subjectAltName]).toEqual([before.key, root.crt, "DNS:new.mesh"]);
  expect(await site.get("Secret", "ssl")).toMatchObject({
    metadata: { labels: { team: "db" } },
    data: { "dh.pem": base64("theirs") },
  });
  const expiry = Date.parse(after.x509.validTo) / 1000;
  expect(await site.metrics()).toContain(
    `lightfoot_certificate_expiry_timestamp_seconds{namespace="${site.namespace}",name="ssl"} ${expiry}`,
  );
});

test("a renewal keeps the key, and rolls only the workloads that use the certificate", async () => {
  const site = await withFamily();
  const using = (name, secretName, ...keys) =>
    workload(name, mounting({ secret: { secretName, items: items(...keys) } }));
  await site.create(certificate("brief", { issuer: "ca", duration: "6s" }));
  const before = await issued(site, "brief");
  await site.create(using("server", "brief"), using("client", "brief", "ca.crt"), using("other", "ssl"));
  expect(await site.event("server", "Rolled")).toBe(
    "Rolled: Rolling, because secret/brief (tls.crt) changed.",
  );
  await site.delete("Certificate", "brief");
  await site.settle();
  expect(new Set(site.rolls)).toEqual(new Set(["server"]));
  const after = await issued(site, "brief");
  expect([after.key === before.key, after.crt === before.crt]).toEqual([true, false]);
});

test("a bad spec, a circle or a refused write holds up no other Certificate", async () => {
  const site = await newSite();
  site.proxy.faults.refuse = ({ body, path }) =>
    path.endsWith("/secrets") && body.includes('"name":"ssl"') ? 403 : undefined;
  await site.create(
    ...family(),
    certificate("bad", { dnsNames: ["10.0.0.1"], duration: "soon" }),
    certificate("hen", { isCA: true, issuer: "egg" }),
    certificate("egg", { isCA: true, issuer: "hen" }),
    certificate("plain"),
  );
  await site.launch();
  expect(await becomes(site, "bad", "InvalidSpec")).toMatch(
    /spec.dnsNames\[0\] is an IP address.*spec.duration must be/,
  );
  for (const name of ["hen", "egg"]) await becomes(site, name, "IssuerCycle");
  await becomes(site, "ssl", "IssueFailed");
  for (const name of ["ssl-internal", "plain"]) await becomes(site, name);
  site.proxy.heal();
  await becomes(site, "ssl");
  const misspelt = await site.cluster.tryKubectl(
    ["apply", "-f", "-"],
    JSON.stringify(certificate("typo", { dnsName: ["a"] })),
  );
  expect(misspelt.stderr).toContain('unknown field "spec.dnsName"');
});

test("a refused write is tried ever more rarely, and promptly again after a success", async () => {
  const site = await newSite();
  const refuse = ({ method, path }) => (method === "POST" && path.endsWith("/secrets") ? 403 : undefined);
  const end = new AbortController();
  onTestFinished(() => end.abort());
  const term = new Term(
    await connect({ kubeconfig: site.proxy.kubeconfig() }),
    pino({ level: "silent" }),
    end.signal,
  );
  const certificates = term.cache(CERTIFICATES, { namespace: site.namespace, keep: whole });
  const secrets = DataIndex.of(term, "secret", site.namespace);
  const keeper = new CertificateReconciler(term, certificates, secrets.reader(readTlsSecret));
  const waitsAfterRefusing = async (name, turns) => {
    site.proxy.faults.refuse = refuse;
    await site.create(certificate(name, {}));
    await certificates.refresh();
    const waits: number[] = [];
    while (waits.length < turns) waits.push((await keeper.reconcile(site.namespace))!);
    return waits;
  };

  const waits = await waitsAfterRefusing("first", 8);
  expect(waits[0]).toBeLessThanOrEqual(1000);
  expect(waits[3]).toBeGreaterThanOrEqual(4000);
  expect(waits[7]).toBeGreaterThanOrEqual(30_000);
  expect(waits[7]).toBeLessThanOrEqual(60_000);
  site.proxy.heal();
  await keeper.reconcile(site.namespace);
  expect(await site.find("Secret", "first")).toBeDefined();
  expect((await waitsAfterRefusing("second", 1))[0]).toBeLessThanOrEqual(1000);
});

test("the example works, and an issuer is not found in another namespace", async () => {
  const [site, other] = [await newSite({ isClusterWide: true }), await newSite()];
  const example = readFileSync(new URL("../../../examples/workloads/shop.yaml", import.meta.url), "utf8");
  await site.launch();
  await site.cluster.kubectl(["apply", "-n", site.namespace, "-f", "-"], example);
  await becomes(site, "api-tls");
  await other.create(certificate("ssl", { issuer: "ca" }));
  other.controller = site.controller;
  expect(await becomes(other, "ssl", "UnknownIssuer")).toContain("own namespace");
  expect(await other.find("Secret", "ssl")).toBeUndefined();
  await site.expectRolls();
});
