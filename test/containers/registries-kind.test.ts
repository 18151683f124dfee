import { expect, test } from "vitest";
import { registries } from "../../src/config/kinds/registries.ts";
import { lower } from "./lowering.ts";

const PEM = "-----BEGIN CERTIFICATE-----\nTUlJQg==\n-----END CERTIFICATE-----\n";
const claimsOf = (fields: object) => lower(registries, { host: "registry.mesh:5000", ...fields }).claims;

test("insecure owns one item of daemon.json, and only when it is true", () => {
  const part = { type: "item", path: ["insecure-registries"], item: "registry.mesh:5000" };
  expect(claimsOf({ insecure: true })).toMatchObject([
    { path: "/etc/docker/daemon.json", format: "json", part },
  ]);
  expect(claimsOf({ insecure: false })).toEqual([]);
});

test.each([PEM, PEM.trim(), `\uFEFF${PEM.replaceAll("\n", "\r\n")}`, PEM.replaceAll("\n", " \n  ")])(
  "a CA goes to certs.d as the same bytes, however it was saved (%#)",
  (ca) => {
    const path = "/etc/docker/certs.d/registry.mesh:5000/ca.crt";
    expect(claimsOf({ ca })).toMatchObject([{ path, desired: { type: "file", bytes: PEM } }]);
  },
);

test("a login is sensitive though it read no secret, and the file is made private", () => {
  expect(claimsOf({ insecure: true, username: "me", password: "p:ä\n" })).toMatchObject([
    { origin: { sensitive: false } },
    {
      origin: { sensitive: true },
      path: "/root/.docker/config.json",
      part: { type: "key", path: ["auths", "registry.mesh:5000", "auth"] },
      value: "bWU6cDrDpA==",
      permissions: { mode: 0o600 },
    },
  ]);
});

test("Docker Hub is one registry under all its names, and its login has Docker's own key", () => {
  expect(registries.provides?.("index.docker.io")).toBe("registry docker.io");
  expect(claimsOf({ host: "docker.io", username: "me", password: "p" })).toMatchObject([
    { part: { path: ["auths", "https://index.docker.io/v1/", "auth"] } },
  ]);
});

test.each([
  [{ host: "http://hunter2:5000", insecure: true }, "must be a host"],
  [{ host: "../hunter2", ca: PEM }, "must be a host"],
  [{ host: "hunter2:70000", insecure: true }, "must be a host"],
  [{ host: "hunter2", insecure: true }, "a dot or a port"],
  [{ ca: "/etc/hunter2.crt" }, "PEM form"],
  [{ ca: `${PEM}-----BEGIN PRIVATE KEY-----\nhunter2` }, "holds a private key"],
  [{ password: "hunter2" }, "needs a username"],
  [{ username: "hunter2" }, "needs a password"],
  [{ username: "me:hunter2", password: "x" }, "no ':'"],
  [{}, "declares nothing"],
])("bad input %# is refused without being quoted", (written, words) => {
  expect(() => claimsOf(written)).toThrow(words);
  expect(() => claimsOf(written)).not.toThrow("hunter2");
});
