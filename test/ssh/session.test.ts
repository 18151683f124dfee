import { expect, test } from "vitest";
import { standInSsh } from "../support/ssh.ts";
import { open } from "./session-support.ts";

test("a machine answers over one connection, and its root is not written to", async () => {
  const ssh = standInSsh();
  const before = ssh.machine("web").snapshot();
  const session = await open(ssh.env, "web");
  expect(await session.ask("history", {})).toMatchObject({ entries: [] });
  await session.close();
  expect(await session.ended).toBeUndefined();
  expect(ssh.calls()).toHaveLength(1);
  expect(ssh.machine("web").snapshot()).toEqual(before);
});
