import type { Daemon } from "../../../src/model/container.ts";
import { onHost } from "../../containers/lab-docker.ts";
import type { Host } from "./host.ts";
import { waitUntil } from "./processes.ts";

export const DAEMON_JSON = "/etc/docker/daemon.json";

const VERDICT =
  /Reloaded configuration|unable to configure|configuration validation failed|Error reconfiguring/g;

/** Writes daemon.json, or deletes it if there is no `config`, and gives the daemon as the reload has left it. */
export async function reloadDocker(host: Host, config?: object | string): Promise<Daemon> {
  const verdicts = async () =>
    (await host.run("journalctl --unit docker --output cat")).match(VERDICT)?.length;
  const before = await verdicts();
  if (config === undefined) await host.run(["rm", DAEMON_JSON]);
  else await host.write(DAEMON_JSON, typeof config === "string" ? config : JSON.stringify(config));
  // This only sends a signal, so wait until the daemon has logged what it made of the file.
  await host.run("systemctl reload docker");
  await waitUntil("Docker has reloaded", async () => (await verdicts()) !== before, 20_000);
  return onHost(host, "info");
}

/** Clears the count first, since the unit allows only three starts a minute. */
export async function restartDocker(host: Host): Promise<void> {
  await host.run("systemctl reset-failed docker docker.socket; systemctl restart docker");
}
