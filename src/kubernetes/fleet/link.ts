import { version as agentVersion } from "../../../package.json";
import type { Delivery, Link } from "#fleet/link.ts";
import { Cache } from "../client/cache.ts";
import type { Kube } from "../client/client.ts";
import { ApiError } from "../client/errors.ts";
import { LEASES, microTime, SECRETS, type Secret } from "../client/resources.ts";
import { keyOf } from "../object.ts";
import { Failure } from "#model/diagnostic.ts";
import type { MachineReport } from "#model/machine.ts";
import { sameValue } from "#model/value.ts";
import type { Log } from "#os/daemon/log.ts";
import { backoffMs, pause } from "#os/daemon/waiting.ts";
import {
  BEATS_PER_LEASE,
  MACHINES,
  ORDERS,
  ordersIn,
  placeOfMachine,
  PREVIEW_KEY,
  unpack,
} from "./resources.ts";

/** Both are read again this often, in case an event was lost or the status was restored from a backup. */
const REREAD_MS = { orders: 50_000, status: 300_000 };
const FIRST_RETRY_MS = 500;
const REFUSED =
  "the Machine may have been deleted, or these are not the credentials that lightfoot join printed";

type LinkContext = { log: Log; signal: AbortSignal; wake(): void };

/** A machine reads its orders from its Secret, and writes its status and its heartbeat. */
export class ApiLink implements Link {
  readonly machine: string;
  readonly #kube: Kube;
  readonly #context: LinkContext;
  readonly #secret: Cache<Secret>;
  #isSynced = false;
  /** What the API server is known to hold. */
  #stored: { report: MachineReport | undefined; readAt: number } | undefined;
  #trouble: ApiError | undefined;

  constructor(kube: Kube, machine: string, beatMs: number, context: LinkContext) {
    const { name, namespace } = placeOfMachine(machine);
    this.machine = machine;
    this.#kube = kube.until(context.signal);
    this.#context = context;
    this.#secret = new Cache(kube, SECRETS, context.signal, {
      namespace,
      fieldSelector: `metadata.name=${name}`,
      relistMs: REREAD_MS.orders,
      keep: ({ metadata, data }) => ({ metadata: { name, annotations: metadata.annotations }, data }),
      changed: () => context.wake(),
      trouble: (error) => error && this.#lost(error),
    });
    void this.#secret.synced.then(() => {
      this.#isSynced = true;
      context.wake();
    });
    void this.#beat(beatMs);
  }

  delivery(): Delivery {
    const { metadata, data = {} } = this.#secret.get(keyOf(placeOfMachine(this.machine))) ?? {};
    const text = metadata?.annotations?.[ORDERS];
    const orders = ordersIn(text);
    if (text && !orders)
      throw new Failure("BadOrders", "its orders are from a newer Lightfoot; upgrade the agent");
    const previews = Object.entries(data).flatMap(([key, packed]) =>
      key.startsWith(PREVIEW_KEY)
        ? { id: key.slice(PREVIEW_KEY.length), revision: () => unpack(packed) }
        : [],
    );
    return { orders, previews, revision: () => unpack(data.revision) };
  }

  async storedReport(): Promise<{ report: MachineReport | undefined } | undefined> {
    if (!this.#isSynced || this.#trouble) return undefined;
    if (this.#stored && performance.now() - this.#stored.readAt < REREAD_MS.status) return this.#stored;
    const machine = await this.#try(this.#kube.get(MACHINES, { name: this.machine }, "status"));
    this.#stored = machine && { report: machine.status, readAt: performance.now() };
    return this.#stored;
  }

  async send(news: Omit<MachineReport, "version" | "agentVersion">): Promise<boolean> {
    const report: MachineReport = { version: 1, agentVersion, ...news };
    if (this.#stored && sameValue(this.#stored.report, report)) return true;
    const patch = [{ op: "add", path: "/status", value: report }];
    const machine = await this.#try(this.#kube.patch(MACHINES, { name: this.machine }, patch, "status"));
    // Until `install` has upgraded the cluster, it drops the fields that it does not know. They are then sent again.
    this.#stored = machine && { report: machine.status, readAt: performance.now() };
    return machine !== undefined;
  }

  /** On its own timer, so that a long apply does not look like a dead agent. */
  async #beat(beatMs: number): Promise<void> {
    const { signal, log } = this.#context;
    const leaseDurationSeconds = Math.ceil((beatMs * BEATS_PER_LEASE) / 1000);
    for (let failures = 0; !signal.aborted;) {
      const spec = { holderIdentity: this.machine, leaseDurationSeconds, renewTime: microTime(Date.now()) };
      const isHeard = await this.#try(this.#kube.patch(LEASES, placeOfMachine(this.machine), { spec }));
      failures = isHeard ? 0 : failures + 1;
      if (isHeard && this.#trouble && !this.#secret.trouble) {
        this.#trouble = undefined;
        log.info({ event: "connected" }, "the API server answers again");
        this.#context.wake();
      }
      await pause(
        isHeard && !this.#trouble ? beatMs : backoffMs(failures || 3, FIRST_RETRY_MS, beatMs),
        signal,
      );
    }
  }

  async #try<T>(request: Promise<T>): Promise<T | undefined> {
    try {
      return await request;
    } catch (error) {
      if (error instanceof ApiError) this.#lost(error);
      else if (!this.#context.signal.aborted) throw error;
      return undefined;
    }
  }

  #lost(error: ApiError): void {
    const isNews = error.reason !== this.#trouble?.reason;
    this.#trouble = error;
    const hint = [401, 403, 404].includes(error.code) ? `: ${REFUSED}` : "";
    if (isNews)
      this.#context.log.warn(
        { event: "disconnected", reason: error.reason },
        `${error.message}${hint}. The machine is kept as it is`,
      );
  }
}
