import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:tls";
import { expect, test } from "vitest";
import { module } from "../support/documents.ts";
import { killedAtEachStep } from "../support/faults.ts";
import { Machine, STATE } from "../support/machine.ts";

const LEAVES = ["ssl", "ssl-internal"];
const KEYS = ["tls.crt", "tls.key", "ca.crt"];

const tls = module("tls", {
  certificates: [
    { name: "ca", isCA: true },
    ...LEAVES.map((name) => ({ name, issuer: "ca", dnsNames: [`${name}.mesh`] })),
  ],
  files: LEAVES.flatMap((name) =>
    KEYS.map((key) => ({
      path: `/etc/tls/${name}.${key}`,
      template: true,
      content: `{{ secrets["${name}"]["${key}"] }}`,
    })),
  ),
});

/** Each leaf is checked by the other's copy of the CA, and shows its own certificate in return. */
async function handshake(machine, name, other) {
  const identity = (leaf) => ({
    key: machine.read(`/etc/tls/${leaf}.tls.key`),
    cert: machine.read(`/etc/tls/${leaf}.tls.crt`),
    ca: machine.read(`/etc/tls/${leaf}.ca.crt`),
  });
  const server = createServer({ ...identity(name), requestCert: true }, (socket) => socket.end("hello"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    const client = connect({
      ...identity(other),
      host: "127.0.0.1",
      port: Object(server.address()).port,
      servername: `${name}.mesh`,
    });
    return String((await once(client, "data"))[0]);
  } finally {
    server.close();
  }
}

test("killed before each step of making a CA and two certificates, both are made and no key is replaced", async () => {
  const steps = await killedAtEachStep(new Machine(), ["apply"], tls, async (machine) => {
    const made = ["ca", ...LEAVES].map((name) => `${STATE}/secrets/generated/${name}.json`);
    const handedOut = [...made, ...LEAVES.map((name) => `/etc/tls/${name}.tls.key`)].filter(machine.has);
    const before = handedOut.map((path) => machine.read(path));
    expect((await machine.apply(tls)).code).toBe(0);
    expect(handedOut.map((path) => machine.read(path))).toEqual(before);
    const leaves = LEAVES.map((name) => machine.path(`/etc/tls/${name}.tls.crt`));
    const verdicts = execFileSync(
      "openssl",
      ["verify", "-x509_strict", "-CAfile", machine.path("/etc/tls/ssl.ca.crt"), ...leaves],
      { encoding: "utf8" },
    );
    expect(verdicts.match(/: OK$/gm)).toHaveLength(2);
    expect([
      await handshake(machine, "ssl", "ssl-internal"),
      await handshake(machine, "ssl-internal", "ssl"),
    ]).toEqual(["hello", "hello"]);
    expect(Object.keys(machine.snapshot()).filter((path) => path.includes(".lightfoot"))).toEqual([]);
  });
  expect(steps).toBeGreaterThan(50);
}, 600_000);
