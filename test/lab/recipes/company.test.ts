// The example of a company's site, from bare hosts. Each applies the same documents, and knows itself by its name.
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { secret } from "../../support/documents.ts";
import { copyFolder } from "../support/copy.ts";
import { type Lab, startLab } from "../support/lab.ts";
import { loginKey } from "../support/login.ts";
import { expectSettled, Operator } from "../support/operator.ts";
import { serveDebianPackages } from "../support/packages.ts";

let lab: Lab;
beforeAll(async () => {
  lab = await startLab();
});
afterAll(() => lab.stop());

const configMap = (name: string, data: object) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name },
  data,
});

test("a request through the load balancer reaches both web servers and the database", async () => {
  const hosts = await Promise.all(["lb-1", "web-1", "web-2", "db-1"].map((name) => lab.host({ name })));
  const [lb, web, , db] = hosts;
  await Promise.all(hosts.map(serveDebianPackages));
  await copyFolder("examples/company/app", db, "/root/app");
  const sum = await db.run(
    "tar -czf /var/www/html/shop.tar.gz -C /root/app shop.py; sha256sum /var/www/html/shop.tar.gz",
  );
  const key = loginKey(lab, lb);
  const documents = [
    ...["machines", "pools", "modules"].map((name) =>
      readFileSync(`examples/company/${name}.yaml`, "utf8").replaceAll("10.0.0.", "10.77.0."),
    ),
    configMap("deploy", { key: key.line }),
    configMap("release", { url: `http://${db.address}/shop.tar.gz`, sha256: sum.slice(0, 64) }),
    secret("db", { password: "not-a-real-password" }),
  ];
  const apply = async (host) => {
    const operator = new Operator(host);
    const { states } = await operator.converge(documents, "--strict");
    await expectSettled(operator);
    return Object.keys(states).toSorted();
  };
  // The database's host comes last, since its firewall closes the port that the archive is served from.
  expect([...(await Promise.all(hosts.slice(0, 3).map(apply))), await apply(db)]).toEqual([
    ["access", "balancer", "firewall"],
    ["access", "firewall", "shop"],
    ["access", "firewall", "shop"],
    ["access", "database", "firewall"],
  ]);

  await db.write("/root/ca.crt", await lb.run("lightfoot secret get ca ca.crt"));
  const visit = () =>
    db.run(`curl -fsSL --cacert /root/ca.crt --connect-to ::${lb.address}: http://shop.example.org/`);
  expect([await visit(), await visit()]).toEqual([
    "Welcome to web-1, visitor 1",
    "Hello to web-2, visitor 2",
  ]);
  await web.run("systemctl stop shop");
  expect([await visit(), await visit()]).toEqual(["Hello to web-2, visitor 3", "Hello to web-2, visitor 4"]);

  const TIMED_OUT = 124;
  const knock = async (address, port) =>
    (await lab.client(`timeout 1 bash -c 'echo >/dev/tcp/${address}/${port}'`)).code;
  expect(await Promise.all([knock(hosts[2].address, 8080), knock(db.address, 5432)])).toEqual([
    TIMED_OUT,
    TIMED_OUT,
  ]);
  expect((await key.logIn("deploy", "sudo whoami")).stdout).toBe("root\n");
});
