import * as fs from "node:fs";
import { join } from "node:path";
import { start } from "../support/cli.ts";
import { asText, module } from "../support/documents.ts";
import { scratchFolder } from "../support/machine.ts";
import { standInSsh } from "../support/ssh.ts";

export const machineDocument = (name, spec = {}, labels = {}) => ({
  ...module(name, spec),
  kind: "Machine",
  metadata: { name, labels },
});

export const pool = (name, spec) => ({
  ...module(name, { moduleSelector: {}, machineSelector: {}, ...spec }),
  kind: "Pool",
});

export const states = ({ json }) => Object.fromEntries(json.machines.map(({ name, state }) => [name, state]));

/** Folders as machines, behind a stand-in for ssh. Each host is a name or a Machine. */
export class Site {
  ssh = standInSsh();
  folder = scratchFolder();

  constructor(...hosts) {
    const machines = hosts.map((host) => (typeof host === "string" ? machineDocument(host) : host));
    for (const { metadata } of machines) this.ssh.machine(metadata.name);
    fs.writeFileSync(this.path("hosts.yaml"), asText(machines));
    fs.mkdirSync(this.path("site"));
  }

  path = (name) => join(this.folder, name);
  host = (name) => this.ssh.machine(name);
  version = (name) => this.host(name).read("/etc/app.conf")?.split(" ")[0];

  declare(...documents) {
    fs.writeFileSync(this.path("site/all.yaml"), asText(documents));
    return this;
  }

  /**
   * A service that notes each restart in a log which all the machines share, and whether another was down meanwhile. A
   * restart lasts while the file `hold` exists. The version `bad` is never healthy, and nor is a machine with `/sick`.
   */
  app(version, spec = {}) {
    const restart = `cd ${this.folder}; mkdir down || echo overlap >>log; cat "$LIGHTFOOT_ROOT/etc/app.conf" >>log
      sleep 0.1; while [ -e hold ]; do sleep 0.05; done; rmdir down || true`;
    return module("app", {
      files: [{ path: "/etc/app.conf", content: `${version} {{ machine.name }}\n`, template: true }],
      services: [
        {
          name: "app",
          commands: { restart: ["sh", "-c", restart] },
          reads: [{ path: "/etc/app.conf" }],
          health: {
            command: ["sh", "-c", "! grep -q ^bad etc/app.conf && ! test -e sick"],
            timeout: "200ms",
          },
        },
      ],
      ...spec,
    });
  }

  log = () =>
    fs.existsSync(this.path("log")) ? fs.readFileSync(this.path("log"), "utf8").split("\n").slice(0, -1) : [];

  /** The restarts since the last call. */
  takeLog() {
    const lines = this.log();
    fs.rmSync(this.path("log"), { force: true });
    return lines;
  }

  hold = () => fs.writeFileSync(this.path("hold"), "");
  letGo = () => fs.rmSync(this.path("hold"));

  start = (args, options = {}) =>
    start([...args, "-i", "hosts.yaml"], {
      cwd: this.folder,
      ...options,
      env: { ...this.ssh.env, XDG_CONFIG_HOME: this.folder, ...options.env },
    });
  run = (...args) => this.start(args).result;
  json = (...args) => this.run(...args, "--json");
  apply = (...args) => this.json("apply", "-f", "site", ...args);
  plan = (...args) => this.json("plan", "-f", "site", ...args);
}
