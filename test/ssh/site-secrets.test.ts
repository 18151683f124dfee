import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { generateIdentity, identityToRecipient } from "age-encryption";
import { expect, test } from "vitest";
import { withSiteSecrets } from "#ssh/site-secrets/index.ts";
import { module } from "../support/documents.ts";
import { scratchFolder } from "../support/machine.ts";
import { Site, states } from "./fleet-support.ts";

async function newKey(path) {
  const identity = await generateIdentity();
  fs.writeFileSync(path, `${identity}\n`);
  return identityToRecipient(identity);
}

test("a site's secrets are made once, shared with a colleague, and missed when the file is gone", async () => {
  const site = new Site("a", "b").declare(
    module("db", {
      secrets: [{ name: "db", generate: { password: { length: 32 } } }],
      certificates: [
        { name: "ca", isCA: true },
        { name: "ssl", issuer: "ca", dnsNames: ["{{ machine.name }}"], template: true },
      ],
      files: [
        { path: "/etc/password", content: "{{ secrets.db.password }}", template: true },
        { path: "/etc/tls.key", content: '{{ secrets.ssl["tls.key"] }}', template: true },
      ],
    }),
  );
  const as = (who, ...args) =>
    site.start([...args, "-f", "site", "--json"], { env: { XDG_CONFIG_HOME: site.path(who) } }).result;
  const path = site.path("site/lightfoot-secrets.age");

  const first = await as("ann", "apply");
  expect(states(first)).toEqual({ a: "Ready", b: "Ready" });
  expect(first.stderr).toContain("Back it up");
  expect(fs.statSync(site.path("ann/lightfoot/identity.txt")).mode & 0o777).toBe(0o600);
  const password = site.host("a").read("/etc/password");
  expect(site.host("b").read("/etc/password")).toBe(password);
  expect(site.host("b").read("/etc/tls.key")).not.toBe(site.host("a").read("/etc/tls.key"));
  expect(fs.readFileSync(path, "utf8")).toMatch(/^-----BEGIN AGE/);
  expect(first.output).not.toContain(password);

  fs.appendFileSync(site.path("site/lightfoot-recipients.txt"), `${await newKey(site.path("bob.txt"))}\r\n`);
  await as("ann", "apply", "--limit", "a");
  const shared = fs.readFileSync(path, "utf8");
  const bobs = await as("bob", "apply", "--limit", "b", "--identity", "bob.txt");
  expect([bobs.code, bobs.json.level, fs.readFileSync(path, "utf8")]).toEqual([0, "none", shared]);

  fs.rmSync(path);
  const lost = await as("ann", "apply", "--limit", "a");
  expect(lost.code).not.toBe(0);
  expect(lost.json.machines[0].message).toContain("lightfoot-secrets.age lacks it");
  expect([fs.existsSync(path), site.host("a").read("/etc/password")]).toEqual([false, password]);
});

test("commands at once agree on one value, after a kill; a file that cannot be read is never replaced", async () => {
  const folder = scratchFolder();
  const [key, other, path] = ["key", "other", "lightfoot-secrets.age"].map((name) => join(folder, name));
  await newKey(key);
  const stranger = await newKey(other);
  fs.writeFileSync(join(folder, `.lightfoot-lock.${spawnSync("true").pid}.0.${hostname()}`), "");
  fs.writeFileSync(join(folder, ".lightfoot-secrets.age.new"), "half");
  const offer = (password, identity = key) =>
    withSiteSecrets({ file: [folder], identity: [identity], mayWrite: true }, async (store) => {
      if (store.damage) return store.damage;
      if (store.held.has("db")) return store.held.get("db").record.values.password;
      await store.save({ type: "secret", name: "db", values: { password } });
      return password;
    });

  const agreed = new Set(await Promise.all(["1", "2", "3"].map((password) => offer(password))));
  expect(agreed.size).toBe(1);
  expect(fs.readdirSync(folder).filter((name) => name.startsWith("."))).toEqual([]);
  const text = fs.readFileSync(path, "utf8");
  fs.writeFileSync(path, text.replaceAll("\n", "\r\n"));
  expect(agreed).toContain(await offer("4"));
  expect(await offer("5", other)).toContain(`Yours is ${stranger}`);
  fs.writeFileSync(path, `<<<<<<< HEAD\n${text}`);
  expect(await offer("6")).toContain("is damaged");
  expect(fs.readFileSync(path, "utf8")).toBe(`<<<<<<< HEAD\n${text}`);
});
