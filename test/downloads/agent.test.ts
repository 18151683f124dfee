import { expect, test } from "vitest";
import { keeping, until, watching } from "../agent/running.ts";
import { module } from "../support/documents.ts";
import { serve, tarOf } from "./support.ts";

test("the agent reverts an edit deep in a tree at once, from its cache, and a program's log does not wake it", async () => {
  const server = await serve();
  const download = {
    path: "/opt/app",
    ...server.offer(await tarOf({ "lib/deep/main": "ours" })),
    extract: true,
  };
  const machine = await keeping(module("app", { onDrift: "revert", downloads: [download] }));
  const agent = await watching(machine);
  machine.write("/opt/app/lib/deep/app.log", "a line");
  await agent.pass();
  expect(agent.lines({ event: "pass" }).flatMap(({ causes }) => causes)).not.toContain(
    "/opt/app/lib/deep/app.log",
  );
  for (const text of ["theirs", "theirs again"]) {
    machine.write("/opt/app/lib/deep/main", text);
    await until(() => machine.read("/opt/app/lib/deep/main") === "ours");
    await agent.pass();
  }
  expect([machine.read("/opt/app/lib/deep/app.log"), server.requests.length]).toEqual(["a line", 1]);
});
