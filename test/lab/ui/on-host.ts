import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { waitUntil } from "../support/processes.ts";

export { startLab } from "../support/lab.ts";
export { launchChromium, visit } from "./browser.ts";

const PORT = 9750;

const RELAY = `
  const [path, address] = process.argv.slice(1);
  net.createServer((client) => stream.pipeline(client, net.connect(${PORT}, address), client, () => {})).listen(path);`;

/** Runs `lightfoot ui` in /root of a lab host, and brings it to this machine's loopback as `ssh -L` would. */
export async function dashboardOn(lab, host, ...args) {
  const unit = [
    "--unit=dashboard",
    "--working-directory=/root",
    "--property=StandardOutput=file:/run/dashboard",
  ];
  await host.run([
    "systemd-run",
    ...unit,
    "/usr/local/bin/lightfoot",
    "ui",
    "--listen",
    `${host.address}:${PORT}`,
    ...args,
  ]);
  const printed = async () => /^http\S+(?=\n)/m.exec((await host.attempt("cat /run/dashboard")).stdout)?.[0];
  const url = new URL(await waitUntil("the dashboard has printed its address", printed));

  const folder = mkdtempSync(join(tmpdir(), "lightfoot-relay-"));
  const path = join(folder, "socket");
  const far = lab.start([process.execPath, "--eval", RELAY, path, host.address]);
  await far.waitUntil("the relay listens", () => existsSync(path));
  const near = createServer((client) => pipeline(client, connect(path), client, () => {}));
  await once(near.listen(0, "127.0.0.1"), "listening");
  url.host = `127.0.0.1:${near.address().port}`;
  const close = async () => {
    near.close();
    await far.stop();
    rmSync(folder, { recursive: true });
  };
  return { url: url.href, close };
}
