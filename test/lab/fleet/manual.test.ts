// The first fleet of docs/fleets.md, typed as it is written, on a real API server.
import { expect, onTestFinished, test } from "vitest";
import { pageOf } from "../../docs/support/pages.ts";
import { readersShell } from "../../docs/support/shell.ts";
import { Daemon, startCluster } from "../support/cluster.ts";

test("the manual's first fleet rolls its module onto its machine", async () => {
  const cluster = await startCluster();
  onTestFinished(() => cluster.stop());
  const { cwd, env } = readersShell();
  const [walkThrough] = pageOf("docs/fleets.md").blocks;
  let last = "";
  for (const line of walkThrough.body.trim().split("\n")) {
    const command = new Daemon(["bash", "-c", `exec ${line.replace(/ &$/, "")}`], {
      cwd,
      env: { ...env, KUBECONFIG: cluster.kubeconfig },
    });
    onTestFinished(async () => void (await command.stop()));
    if (line.endsWith(" &")) continue;
    expect((await command.ended).code, `${line}\n${command.output}`).toBe(0);
    last = command.output;
  }
  expect(last).toContain("hello from edge-7");
});
