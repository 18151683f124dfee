import { readFileSync } from "node:fs";
import {
  type Attachment,
  canonicalImage,
  type Container,
  type ContainerSpec,
  type Daemon,
  type Image,
  loginKeyOf,
  registryOf,
  type RestartPolicy,
} from "#model/container.ts";
import { Failure } from "#model/diagnostic.ts";
import { objectInJson } from "#model/value.ts";
import type { ApiContainer, ApiImage, ApiInfo } from "./docker-api.ts";
import { creationOf, endpointOf, policyOf } from "./docker-create.ts";
import { containerOf, daemonOf, imageOf } from "./docker-inspect.ts";
import { dockerSocket, type Answer, type DockerCall, type Send } from "./docker-socket.ts";
import type { Docker, Login } from "./docker.ts";
import { errorCode } from "#os/errors.ts";
import { failureSaying } from "./demand.ts";

const READ_MS = 10_000;
/** A stop has the container's grace period on top. */
const CHANGE_MS = 120_000;
/** How long a pull may report no progress. */
const PULL_IDLE_MS = 120_000;

const NOT_MODIFIED = 304;
const NOT_FOUND = 404;
const CONFLICT = 409;

export class EngineClient implements Docker {
  readonly #send: Send;
  readonly #readMs: number;

  /** `readMs` is also how long the daemon may ignore a ping during any longer call. */
  constructor(socketPath: string, { readMs = READ_MS } = {}) {
    this.#send = dockerSocket(socketPath, readMs);
    this.#readMs = readMs;
  }

  async info(): Promise<Daemon> {
    return daemonOf(parse<ApiInfo>(await this.#get("/info")));
  }

  async hasReloaded(since: number, until: number): Promise<boolean> {
    const filters = encodeURIComponent(JSON.stringify({ type: ["daemon"], event: ["reload"] }));
    const [from, to] = [since, Math.max(since, until)].map((ms) => (ms / 1000).toFixed(3));
    const answer = await this.#get(`/events?since=${from}&until=${to}&filters=${filters}`);
    check(answer);
    return answer.body.includes('"reload"');
  }

  async containers(names?: readonly string[]): Promise<Container[]> {
    const wanted =
      names ?? parse<{ Id: string }[]>(await this.#get("/containers/json?all=1")).map(({ Id }) => Id);
    const found = await Promise.all(wanted.map((name) => this.#container(name)));
    const byId = new Map(found.filter((each) => each !== undefined).map((each) => [each.id, each]));
    return [...byId.values()];
  }

  /** The API does not report this, but Docker records it on disk for the policy `unless-stopped`. */
  wasAskedToStop({ storage }: Daemon, { id, startError }: Container): boolean {
    // Docker clears that record only on a successful start, so it is stale after a failed one.
    if (startError !== undefined) return false;
    try {
      const stored = readFileSync(`${storage.root}/containers/${id}/config.v2.json`, "utf8");
      return jsonIn<{ HasBeenManuallyStopped?: boolean }>(stored)?.HasBeenManuallyStopped === true;
    } catch (error) {
      // It has been removed meanwhile.
      if (errorCode(error) === "ENOENT") return false;
      throw new Failure("DockerUnavailable", `cannot read Docker's record of a container in ${storage.root}`);
    }
  }

  async hasVolume(name: string): Promise<boolean> {
    return (await this.#get(`/volumes/${encodeURIComponent(name)}`)).status !== NOT_FOUND;
  }

  async image(reference: string): Promise<Image | undefined> {
    // With its tag, a name such as `db` cannot be taken for the start of an id.
    const name = reference.startsWith("sha256:") ? reference : canonicalImage(reference);
    const answer = await this.#get(`/images/${encodeURI(name)}/json`);
    return answer.status === NOT_FOUND ? undefined : imageOf(parse<ApiImage>(answer));
  }

  async pull(reference: string, login: Login | undefined): Promise<void> {
    const credentials = JSON.stringify({ ...login, serveraddress: loginKeyOf(registryOf(reference)) });
    // Docker wants the URL alphabet with its padding, which Node's base64url leaves off.
    const encoded = Buffer.from(credentials).toString("base64").replaceAll("+", "-").replaceAll("/", "_");
    let refusal: string | undefined;
    const answer = await this.#send({
      method: "POST",
      // Without a tag, Docker would pull every tag.
      path: `/images/create?fromImage=${encodeURIComponent(canonicalImage(reference))}`,
      headers: login && { "x-registry-auth": encoded },
      timeoutMs: PULL_IDLE_MS,
      onLine: (line) => (refusal ??= errorIn(line)),
    });
    check(answer);
    if (refusal !== undefined) throw new Failure("DockerRefused", refusal);
  }

  async ensureNetwork(name: string): Promise<void> {
    // Listed, since a look-up would also take the name for the start of an id.
    const networks = parse<{ Name: string }[]>(await this.#get("/networks"));
    if (networks.some((network) => network.Name === name)) return;
    check(await this.#post("/networks/create", { Name: name, CheckDuplicate: true }), CONFLICT);
  }

  async create(spec: ContainerSpec): Promise<string> {
    const path = `/containers/create?name=${encodeURIComponent(spec.name)}`;
    return parse<{ Id: string }>(await this.#post(path, creationOf(spec))).Id;
  }

  async connect(id: string, network: Attachment): Promise<void> {
    const body = { Container: id, EndpointConfig: endpointOf(network) };
    check(await this.#post(`/networks/${encodeURIComponent(network.name)}/connect`, body));
  }

  async start(id: string): Promise<void> {
    check(await this.#post(`${pathOf(id)}/start`), NOT_MODIFIED);
  }

  async stop(id: string): Promise<void> {
    check(
      await this.#post(`${pathOf(id)}/stop`, undefined, await this.#graceMs(id)),
      NOT_MODIFIED,
      NOT_FOUND,
    );
  }

  async restart(id: string): Promise<void> {
    check(await this.#post(`${pathOf(id)}/restart`, undefined, await this.#graceMs(id)));
  }

  async signal(id: string, signal: "SIGHUP"): Promise<void> {
    // Docker treats any signal sent through its API as a manual stop, and then ignores the restart policy.
    const container = await this.#container(id);
    if (container !== undefined && (await signalDirectly(container, signal))) return;
    check(await this.#post(`${pathOf(id)}/kill?signal=${signal}`));
  }

  async rename(id: string, name: string): Promise<void> {
    check(await this.#post(`${pathOf(id)}/rename?name=${encodeURIComponent(name)}`));
  }

  async setRestartPolicy(id: string, policy: RestartPolicy): Promise<void> {
    check(await this.#post(`${pathOf(id)}/update`, { RestartPolicy: policyOf(policy) }));
  }

  async remove(id: string): Promise<void> {
    const answer = await this.#send({ method: "DELETE", path: pathOf(id), timeoutMs: CHANGE_MS });
    if (answer.status === CONFLICT && messageOf(answer).includes("already in progress")) return;
    check(answer, NOT_FOUND);
  }

  async logs(id: string, lines: number): Promise<string> {
    const answer = await this.#get(`${pathOf(id)}/logs?stdout=1&stderr=1&tail=${lines}`);
    return answer.status === 200 ? unframe(answer.body).toString("utf8").trimEnd() : "";
  }

  async #container(name: string): Promise<Container | undefined> {
    const answer = await this.#get(`${pathOf(name)}/json`);
    // Docker also takes a name such as `db` for the start of an id, of one container or of several.
    if (answer.status === NOT_FOUND) return undefined;
    if (answer.status >= 400 && /multiple IDs found/i.test(messageOf(answer))) return undefined;
    const container = containerOf(parse<ApiContainer>(answer));
    return container.name === name || container.id === name ? container : undefined;
  }

  async #graceMs(id: string): Promise<number> {
    return Math.max(0, (await this.#container(id))?.config.stopSeconds ?? 0) * 1000;
  }

  #get(path: string): Promise<Answer> {
    return this.#send({ method: "GET", path, timeoutMs: this.#readMs });
  }

  #post(path: string, body?: DockerCall["body"], extraMs = 0): Promise<Answer> {
    return this.#send({ method: "POST", path, body, timeoutMs: CHANGE_MS + extraMs });
  }
}

function pathOf(container: string): string {
  return `/containers/${encodeURIComponent(container)}`;
}

/** Signals only if the process's cgroup confirms that the pid is this container's in our pid namespace too. */
async function signalDirectly({ id, pid }: Container, signal: string): Promise<boolean> {
  try {
    return pid > 0 && readFileSync(`/proc/${pid}/cgroup`, "utf8").includes(id) && process.kill(pid, signal);
  } catch {
    return false;
  }
}

function check(answer: Answer, ...harmless: number[]): void {
  if (answer.status < 300 || harmless.includes(answer.status)) return;
  throw failureSaying(answer.status === CONFLICT ? "DockerConflict" : "DockerRefused", messageOf(answer));
}

function parse<T>(answer: Answer): T {
  check(answer);
  const value = jsonIn<T>(answer.body.toString("utf8"));
  if (value === undefined)
    throw new Failure("DockerUnavailable", "what answers on Docker's socket is not Docker");
  return value;
}

function messageOf({ status, body }: Answer): string {
  const text = body.toString("utf8").trim();
  return (jsonIn<{ message?: string }>(text)?.message ?? text) || `Docker answered ${status}`;
}

function errorIn(line: string): string | undefined {
  const progress = jsonIn<{ error?: string; errorDetail?: { message?: string } }>(line);
  return progress?.errorDetail?.message ?? progress?.error;
}

function jsonIn<T>(text: string): T | undefined {
  return objectInJson(text) as T | undefined;
}

/** Unless the container has a terminal, each piece of its log follows a stream number and a length. */
function unframe(log: Buffer): Buffer {
  const pieces: Buffer[] = [];
  let at = 0;
  while (at + 8 <= log.length && log.readUInt32LE(at) <= 3) {
    const end = at + 8 + log.readUInt32BE(at + 4);
    pieces.push(log.subarray(at + 8, end));
    at = end;
  }
  return Buffer.concat([...pieces, log.subarray(at)]);
}
