import { Failure } from "../../../src/model/diagnostic.ts";
import { STATE_FOLDER } from "../../../src/model/paths.ts";
import { Random } from "../random.ts";
import { simulatedCommands } from "./commands.ts";
import { simulatedNetwork, systemWithDocker } from "./docker.ts";
import { SimulatedFiles } from "./files.ts";
import { withSystemTools } from "./system-commands.ts";
import { simulatedSystemd } from "./systemd.ts";

const noDocker = () => Promise.reject(new Failure("DockerUnavailable", "Docker is not installed"));

/**
 * One run of Lightfoot in a world. The hooks decide what befalls it:
 * - `effect(verb, subject)` comes before each change to the world, and is where a crash can come;
 * - `wait()` comes whenever it waits, and is where others can act;
 * - `isFull(path)` tells whether there is no room for the path;
 * - `commandFault(subject, verb)` tells whether the next command "fails", "hangs", or "hangs after its work".
 */
export class Process {
  world;
  #hooks;

  constructor(world, hooks = {}) {
    this.world = world;
    this.#hooks = hooks;
  }

  effect(verb, subject) {
    this.#hooks.effect?.(verb, subject);
    if (!subject.startsWith(STATE_FOLDER)) this.world.note(`${verb} ${subject}`);
    this.world.now++;
  }

  wait = () => this.#hooks.wait?.();
  isFull = (path) => this.#hooks.isFull?.(path);

  commandFault(subject, verb) {
    const fault = this.#hooks.commandFault?.(subject, verb);
    if (fault) this.world.witness.sawFault(subject, verb);
    return fault;
  }

  host() {
    const { world } = this;
    const files = new SimulatedFiles(this);
    const system = {
      systemd: simulatedSystemd(this),
      docker: { info: noDocker, containers: noDocker },
      bootId: () => `boot-${world.boot}`,
      mountedPlaces: () => () => false,
      listeningPorts: () => new Set(),
      processes: () => [],
      self: ["/usr/bin/lightfoot"],
      ...(world.docker && systemWithDocker(this)),
    };
    return {
      hostname: "simulated",
      facts: () => ({}),
      user: { uid: 0, name: "root" },
      files,
      commands: withSystemTools(this, simulatedCommands(this)),
      network: simulatedNetwork(this),
      clock: { now: () => world.now, sleep: async (ms) => this.#sleep(ms) },
      system: world.site.underRoot ? undefined : system,
      randomBytes: (count) => this.#randomBytes(count),
      lock: (path, waitMs, onWait) => this.#lock(files, path, waitMs, onWait),
    };
  }

  /** Signs nothing. A certificate is a line that names its holder and its signer. */
  issuer() {
    return {
      makeKey: async (algorithm) => {
        const id = Buffer.from(this.#randomBytes(8)).toString("hex");
        return { algorithm, id, pem: `private${id}\n` };
      },
      sign: async ({ key, signer, serial, notAfter }) => ({
        certificate: `certificate ${serial} of ${key.id} by ${signer.key.id}\n`,
        notAfter,
      }),
    };
  }

  #sleep(ms) {
    this.world.now += Math.max(ms, 0);
    this.wait();
  }

  #randomBytes(count) {
    const random = new Random(++this.world.serial);
    return new Uint8Array(count).map(() => random.below(256));
  }

  async #lock(files, path, waitMs, onWait) {
    const { locks } = this.world;
    if (!files.stat(path)) files.create(path, "", { mode: 0o600 });
    if (locks.has(path) && waitMs > 0) onWait("another process");
    for (const deadline = this.world.now + waitMs; locks.has(path); await new Promise(setImmediate)) {
      if (this.world.now >= deadline) throw new Failure("Locked", "another process holds the lock");
      this.#sleep(100);
    }
    locks.add(path);
    return () => void locks.delete(path);
  }
}
