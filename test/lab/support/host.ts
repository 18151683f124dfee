import { randomUUID } from "node:crypto";
import { deserialize } from "node:v8";
import { build } from "esbuild";
import { type Boots, DROPPED_CAPABILITIES } from "./boots.ts";
import { PROJECT, type Suite } from "./machine.ts";
import { argvOf, type Command, execute, type Outcome, outputOf, waitUntil } from "./processes.ts";

const ENVIRONMENT = ["HOME=/root", "PATH=/usr/local/bin:/usr/sbin:/usr/bin"];

const PRINT_DEFAULT_EXPORT = `
  const { serialize } = await import("node:v8");
  const { default: value } = await import(process.argv[1]);
  console.log("\\n" + serialize(value).toString("base64"));`;

/** A machine in the lab, with systemd as PID 1 and Docker, nginx and sshd running. Commands run as root in `/`. */
export class Host {
  readonly name: string;
  readonly address: string;
  readonly suite: Suite;
  readonly #boots: Boots;
  #bootsAwaited = 0;

  constructor(facts: { name: string; address: string; suite: Suite }, boots: Boots) {
    this.name = facts.name;
    this.address = facts.address;
    this.suite = facts.suite;
    this.#boots = boots;
  }

  /** Returns what the command printed, trimmed. Rejects, with its output, unless it exits 0. */
  async run(command: Command, input?: string | Uint8Array): Promise<string> {
    return outputOf(command, await this.attempt(command, input)).trim();
  }

  /** For a command that may fail. */
  async attempt(command: Command, input?: string | Uint8Array): Promise<Outcome> {
    const { pid } = this.#boots;
    if (pid === undefined) throw new Error(`${this.name} is down. After a reboot, call waitForBoot().`);
    const enter = ["nsenter", "--target", String(pid), "--all", "--root", "--wd"];
    const confine = ["/usr/bin/setpriv", "--bounding-set", DROPPED_CAPABILITIES];
    return execute([...enter, ...confine, "/usr/bin/env", "-i", ...ENVIRONMENT, ...argvOf(command)], input);
  }

  /** The path by which this machine reaches one of the host's, until its next boot. Give one with no link in it. */
  reach(path: string): string {
    const { pid } = this.#boots;
    if (pid === undefined) throw new Error(`${this.name} is down. After a reboot, call waitForBoot().`);
    return `/proc/${pid}/root${path}`;
  }

  /** Runs the build that is under test. */
  lightfoot(...args: string[]): Promise<Outcome> {
    return this.attempt(["lightfoot", ...args]);
  }

  /** Writes in place, and makes missing folders. */
  async write(path: string, content: string | Uint8Array, mode?: number): Promise<void> {
    await this.run(["sh", "-ec", 'mkdir -p "$(dirname "$1")"; cat >"$1"', "write", path], content);
    if (mode !== undefined) await this.run(["chmod", mode.toString(8), path]);
  }

  async read(path: string): Promise<string> {
    return outputOf(["cat", path], await this.attempt(["cat", path]));
  }

  async exists(path: string): Promise<boolean> {
    return (await this.attempt(["test", "-e", path])).code === 0;
  }

  /** Runs a TypeScript module on the host and returns its default export. It imports as "./src/machine/host/...". */
  async evaluate<T>(source: string): Promise<T> {
    const { outputFiles } = await build({
      stdin: { contents: source, loader: "ts", resolveDir: PROJECT },
      banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
      bundle: true,
      format: "esm",
      platform: "node",
      write: false,
    });
    const path = `/run/lab/${randomUUID()}.mjs`;
    await this.write(path, outputFiles.map((file) => file.text).join(""));
    const printed = await this.run(["node", "--input-type=module", "--eval", PRINT_DEFAULT_EXPORT, path]);
    return deserialize(Buffer.from(printed.slice(printed.lastIndexOf("\n") + 1), "base64"));
  }

  /** Gives the host's Docker an image that holds busybox, and returns its name. Changes are Dockerfile lines. */
  async importBusybox(name = "lab.test/busybox:1", changes: string[] = []): Promise<string> {
    const pack = `
      cd "$(mktemp -d)"
      chmod 755 .
      mkdir bin etc
      mkdir -m 1777 tmp
      cp /bin/busybox bin/
      for applet in $(busybox --list); do [ "$applet" = busybox ] || ln -s busybox "bin/$applet"; done
      tar -c . | docker import "$@"`;
    const flags = ["ENV PATH=/bin", 'CMD ["/bin/sh"]', ...changes].flatMap((change) => ["--change", change]);
    await this.run([...argvOf(pack), "import", ...flags, "-", name]);
    return name;
  }

  async reboot(): Promise<void> {
    // The reboot may end systemctl before it can exit.
    await this.attempt(["systemctl", "reboot"]);
    await this.waitForBoot();
  }

  /** Kills every process at once and boots again. What was written but not synced survives. */
  async crash(): Promise<void> {
    this.#boots.crash();
    await this.waitForBoot();
  }

  /** Freezes the host's systemd, so that it takes connections and answers none, for as long as `during` runs. */
  async whileSystemdHangs<T>(during: () => Promise<T>): Promise<T> {
    const { pid } = this.#boots;
    if (pid === undefined) throw new Error(`${this.name} is down.`);
    process.kill(pid, "SIGSTOP");
    try {
      return await during();
    } finally {
      process.kill(pid, "SIGCONT");
    }
  }

  /** Waits until a boot that has not been waited for yet has finished. It may have begun already. */
  async waitForBoot(): Promise<void> {
    await this.#boots.waitForMoreThan(this.#bootsAwaited);
    await waitUntil(`${this.name} has started its units`, async () => {
      if (this.#boots.pid === undefined) return false;
      const { stdout } = await this.attempt(["systemctl", "is-system-running", "--wait"]);
      return ["running", "degraded"].includes(stdout.trim());
    });
    this.#bootsAwaited = this.#boots.count;
  }

  /** Ends the host for good. Stopping the lab does this too. */
  stop(): Promise<void> {
    return this.#boots.end();
  }
}
