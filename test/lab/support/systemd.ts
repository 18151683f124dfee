import { Systemctl } from "../../../src/machine/host/real-systemd.ts";
import type { Host } from "./host.ts";
import { waitUntil } from "./processes.ts";

export const SLEEPER = "[Service]\nExecStart=/bin/sleep infinity\n";

/** Writes files under /etc/systemd/system, all at once, and has systemd read them. */
export async function installUnits(host: Host, files: Record<string, string>): Promise<void> {
  const write = `
    for (const [name, text] of Object.entries(JSON.parse(fs.readFileSync(0, "utf8")))) {
      const file = "/etc/systemd/system/" + name;
      fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.writeFileSync(file, text);
    }`;
  await host.run(["node", "--eval", write], JSON.stringify(files));
  await host.run("systemctl daemon-reload");
}

/**
 * Awaits an expression on the host, in which `systemd` is our client and `calls` lists the commands that it has run.
 * A failure comes back as its reason and message. Each timeout is multiplied by `patience`.
 */
export function askSystemd(host: Host, expression: string, patience = 1): Promise<any> {
  return host.evaluate(`
    import { realCommands } from "./src/machine/host/real-commands.ts";
    import { Systemctl } from "./src/machine/host/real-systemd.ts";
    const calls = [];
    const systemd = new Systemctl({
      run: (argv, timeoutMs) => (calls.push(argv), realCommands("/").run(argv, timeoutMs * ${patience})),
    });
    export default await (${expression}).catch(({ reason, message }) => ({ reason, message }));`);
}

/** Our client, here, with its commands run on the host and with no timeouts. A call costs far less than `askSystemd`. */
export function systemdOf(host: Host) {
  return new Systemctl({
    async run(argv) {
      const { code, stdout, stderr } = await host.attempt([...argv]);
      return { ok: code === 0, exitCode: code, ending: `exited ${code}`, stdout, stderr };
    },
  });
}

/** systemctl only waits for the job that it gave, not for those that came of it. */
export async function untilIdle(host: Host): Promise<void> {
  await waitUntil("no job is left", async () => (await host.run("systemctl list-jobs --no-legend")) === "");
}
