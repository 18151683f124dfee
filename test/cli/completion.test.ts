// The names that come from the state folder. test/lab/completion.test.ts presses Tab in the real shells.
import { expect, test } from "vitest";
import { lightfoot } from "../support/cli.ts";
import { module } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

test("modules, secrets, their keys and history entries are completed, and no value is shown", async () => {
  const machine = new Machine();
  await machine.apply(module("db", { secrets: [{ name: "logins", generate: { admin: {}, reader: {} } }] }));
  await machine.apply(module("web", { certificates: [{ name: "tls" }] }));
  const after = async (...words) => {
    const { stdout } = await lightfoot([
      "__complete",
      "--",
      ...words.slice(0, -1),
      "--root",
      machine.root,
      words.at(-1),
    ]);
    return stdout.split("\n").filter(Boolean);
  };
  expect(await after("release", "db", "")).toEqual(["web"]);
  expect(await after("secret", "get", "")).toEqual(["logins", "tls"]);
  expect(await after("secret", "get", "tls", "tls")).toEqual(["tls.crt", "tls.key"]);
  expect(await after("secret", "rotate", "logins", "admin", "")).toEqual(["reader"]);
  expect(await after("rollback", "")).toEqual(["1\tapply", "2\tapply"]);
  expect(await after("secret", "get", "--kubeconfig=fleet.yaml", "")).toEqual([]);
});
