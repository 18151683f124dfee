// Hosts as an operator finds them: real sshd, and perhaps no Node, a jump host or a password for sudo.
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { start } from "../../support/cli.ts";
import type { Host, Lab } from "./lab.ts";
import { PROGRAM_PACKAGES } from "./programs.ts";

interface SshHostOptions {
  /** Without it, one has to be sent. */
  hasNode?: boolean;
  /** Logs in as `deploy`, who has sudo with this password, or with none if it is `true`. Otherwise as root. */
  sudo?: string | true;
  /** Its sshd then takes logins only from that host. */
  behind?: Host;
  /** With `sudo`, the default is the programs' list, which has it. */
  packages?: string[];
}

/** The operator's side: a key, known hosts and an ssh configuration of its own, in which each host's name is an alias. */
export class SshSite {
  readonly folder = mkdtempSync(join(tmpdir(), "lightfoot-ssh-"));
  readonly config = join(this.folder, "config");
  readonly key = join(this.folder, "key");
  readonly knownHosts = join(this.folder, "known_hosts");
  readonly publicKey: string;
  readonly #lab: Lab;

  constructor(lab: Lab) {
    this.#lab = lab;
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", "operator", "-f", this.key]);
    this.publicKey = readFileSync(`${this.key}.pub`, "utf8");
    const settings = [
      `IdentityFile ${this.key}`,
      "IdentitiesOnly yes",
      "IdentityAgent none",
      `UserKnownHostsFile ${this.knownHosts}`,
      "GlobalKnownHostsFile /dev/null",
    ];
    writeFileSync(this.config, `${settings.join("\n")}\n`);
  }

  async host(name: string, { hasNode = true, sudo, behind, packages }: SshHostOptions = {}): Promise<Host> {
    const host = await this.#lab.host({
      name,
      hasNode,
      ...(packages ? { packages } : sudo && { packages: PROGRAM_PACKAGES, suite: "bookworm" }),
    });
    const user = sudo ? "deploy" : "root";
    if (sudo) {
      await host.run(`useradd -m -s /bin/bash -p '*' deploy; echo '127.0.1.1 ${name}' >>/etc/hosts`);
      if (sudo !== true) await host.run("chpasswd", `deploy:${sudo}\n`);
      await host.write(
        "/etc/sudoers.d/deploy",
        `deploy ALL=(ALL) ${sudo === true ? "NOPASSWD: " : ""}ALL\n`,
        0o440,
      );
    }
    const line = behind ? `from="${behind.address}" ${this.publicKey}` : this.publicKey;
    const authorize = `mkdir -p -m 700 ~${user}/.ssh; cat >>~${user}/.ssh/authorized_keys; chown -R ${user}: ~${user}/.ssh`;
    await host.run(authorize, line);
    // Under the alias, the key is known at any port.
    appendFileSync(
      this.knownHosts,
      `${name},${host.address} ${await host.read("/etc/ssh/ssh_host_ed25519_key.pub")}`,
    );
    const settings = [`HostName ${host.address}`, `HostKeyAlias ${name}`, `User ${user}`];
    if (behind) settings.push(`ProxyJump ${behind.name}`);
    appendFileSync(
      this.config,
      `Host ${name} ${host.address}\n${settings.map((each) => `  ${each}\n`).join("")}`,
    );
    return host;
  }

  /** Starts the build on the lab's network, with `--ssh-config` added. It takes the options of `start`, and gives what that does. */
  start(args: string[], options = {}) {
    // In a session of its own it has no terminal, so it never asks whoever runs the tests.
    const wrapper = ["setsid", ...this.#lab.enter, ...(options.wrapper ?? [])];
    const env = {
      XDG_CACHE_HOME: this.folder,
      XDG_CONFIG_HOME: this.folder,
      LIGHTFOOT_NODE_MIRROR: this.folder,
      ...options.env,
    };
    return start([...args, "--ssh-config", this.config], { ...options, wrapper, env });
  }

  lightfoot(args: string[], options = {}) {
    return this.start(args, options).result;
  }

  /** A new login with plain ssh. */
  ssh(name: string, command: string, flags: string[] = []) {
    return this.#lab.client(["ssh", "-F", this.config, "-o", "BatchMode=yes", ...flags, name, command]);
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}
