import { spawn } from "node:child_process";
import { script } from "./machine.ts";
import { firstLine, outcomeOf, waitUntil } from "./processes.ts";

/** What would let a host change the kernel, or the clock, that it shares with the machine. */
export const DROPPED_CAPABILITIES =
  "-sys_time,-sys_module,-sys_rawio,-wake_alarm,-syslog,-audit_control,-audit_read";

/** Boots one host, and boots it again whenever it reboots or is crashed. */
export class Boots {
  /** How many boots have got as far as systemd. */
  count = 0;
  #pid: number | undefined;
  #failure: unknown;
  #afterKill: "boot" | "stay down" | undefined;
  readonly #ended: Promise<void>;

  /** The settings are those of boot-host.sh. Each boot's cgroup is `cgroup` and a number. */
  constructor(settings: Record<string, string>, cgroup: string) {
    this.#ended = this.#keepBooting(settings, cgroup).catch((error: unknown) => {
      this.#failure = error;
    });
  }

  /** The pid of the host's systemd, as the machine sees it. Undefined between boots. */
  get pid(): number | undefined {
    return this.#pid;
  }

  async waitForMoreThan(count: number): Promise<void> {
    await waitUntil("the host boots", () => {
      if (this.#failure) throw this.#failure;
      return this.count > count;
    });
  }

  crash(): void {
    this.#afterKill = "boot";
    this.#kill();
  }

  async end(): Promise<void> {
    this.#afterKill = "stay down";
    this.#kill();
    await this.#ended;
  }

  #kill(): void {
    if (this.#pid !== undefined) process.kill(this.#pid, "SIGKILL");
    this.#pid = undefined;
  }

  async #keepBooting(settings: Record<string, string>, cgroup: string): Promise<void> {
    for (;;) {
      const child = spawn("setpriv", ["--pdeathsig", "KILL", "bash", script("boot-host.sh")], {
        env: {
          ...settings,
          PATH: process.env.PATH,
          HOST_CGROUP: `${cgroup}-${this.count}`,
          LAB_CAPABILITIES: DROPPED_CAPABILITIES,
        },
        stdio: ["ignore", "pipe", "pipe"],
        detached: true,
      });
      const outcome = outcomeOf(child);
      this.#pid = Number(await firstLine(child, outcome));
      this.count++;
      if (this.#afterKill === "stay down") this.#kill();
      const { stderr } = await outcome;
      this.#pid = undefined;
      const next = this.#afterKill ?? (child.signalCode === "SIGHUP" ? "boot" : "stay down");
      if (next === "stay down") throw new Error(`The host is down.\n${stderr}`);
      this.#afterKill = undefined;
    }
  }
}
