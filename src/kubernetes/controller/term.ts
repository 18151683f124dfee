import { randomBytes } from "node:crypto";
import { Gauge } from "prom-client";
import { MetricRegistry } from "#os/daemon/server.ts";
import { Cache, type CacheOptions } from "../client/cache.ts";
import type { Kube } from "../client/client.ts";
import type { CustomResource } from "../client/crd.ts";
import { hasCode } from "../client/errors.ts";
import { type ApiResource, type PolicyRule, referenceTo, resource } from "../client/resources.ts";
import { keyOf, type KubeObject } from "../object.ts";
import { timestampOf } from "#model/condition.ts";
import type { Log } from "#os/daemon/log.ts";
import { troubleOf } from "#os/daemon/trouble.ts";
import { Queue, type QueueOptions } from "./queue.ts";

/** What the reconcilers work with while this controller leads. All of it ends with the signal. */
export class Term {
  readonly kube: Kube;
  readonly log: Log;
  readonly signal: AbortSignal;
  readonly registry = new MetricRegistry();
  readonly #queues = new Map<string, Queue>();
  readonly #troubles = new Map<object, string>();
  readonly #reconciles = this.registry.counter(
    "lightfoot_reconciles_total",
    "Reconciles, by how they ended.",
    "queue",
    "result",
  );

  constructor(kube: Kube, log: Log, signal: AbortSignal) {
    this.kube = kube.until(signal);
    this.log = log;
    this.signal = signal;
    this.gauge("lightfoot_queue_depth", "Keys that wait for their turn.", ["queue"], (set) => {
      for (const [queue, { depth }] of this.#queues) set({ queue }, depth);
    });
  }

  /** Why some watch is not working, if one is not. */
  get trouble(): string | undefined {
    return [...this.#troubles.values()][0];
  }

  cache<T extends KubeObject, Cached>(
    resource: ApiResource<T>,
    options: Omit<CacheOptions<T, Cached>, "trouble">,
  ): Cache<T, Cached> {
    return new Cache(this.kube, resource, this.signal, {
      ...options,
      trouble: (error) => {
        const about = { event: "watch", resource: resource.plural };
        if (error) {
          const hint = error.code === 404 ? "; run lightfoot install" : "";
          this.#troubles.set(options, error.reason);
          this.log.warn(
            { ...about, reason: error.reason },
            `cannot watch ${resource.plural}: ${error.message}${hint}`,
          );
        } else {
          this.#troubles.delete(options);
          this.log.info(about, `watching ${resource.plural} again`);
        }
      },
    });
  }

  queue(name: string, concurrency: number, reconcile: QueueOptions["reconcile"]): Queue {
    const queue = new Queue({
      concurrency,
      signal: this.signal,
      reconcile: (key) =>
        reconcile(key).then((again) => (this.#reconciles.inc({ queue: name, result: "done" }), again)),
      failed: (key, error) => {
        // A conflict only means that the cache was behind.
        const result = hasCode(error, 409) ? "conflict" : "error";
        const { reason, message } = troubleOf(error);
        this.#reconciles.inc({ queue: name, result });
        this.log[result === "error" ? "error" : "debug"](
          { event: result, queue: name, key, reason },
          message,
        );
      },
    });
    this.#queues.set(name, queue);
    return queue;
  }

  /** Logs an Event and records it. A failure to record it is only logged. */
  async event(kind: ApiResource, about: KubeObject, event: KubeEvent): Promise<void> {
    const { type, reason, message } = event;
    const object = `${kind.kind}/${keyOf(about.metadata)}`;
    this.log[type === "Warning" ? "warn" : "info"]({ event: reason, object }, message);
    await this.kube.create(EVENTS, eventObject(kind, about, event)).catch((error: unknown) => {
      if (!this.signal.aborted)
        this.log.warn({ event: "warning", object }, `no Event was left: ${troubleOf(error).message}`);
    });
  }

  /** A gauge that is read from the caches at each scrape, so that nothing deleted lingers in it. */
  gauge(
    name: string,
    help: string,
    labelNames: string[],
    read: (set: (labels: Record<string, string>, value: number) => void) => void,
  ): void {
    const gauge: Gauge = new Gauge({
      name,
      help,
      labelNames,
      registers: [this.registry],
      collect() {
        gauge.reset();
        read((labels, value) => gauge.set(labels, value));
      },
    });
  }
}

const EVENTS = resource("v1", "Event");
const MAX_MESSAGE = 1024;
const MAX_NAME_STEM = 200;

export interface KubeEvent {
  type: "Normal" | "Warning";
  /** One word in CamelCase. */
  reason: string;
  message: string;
}

/** An Event for `kubectl describe`, which looks in `default` for those of a cluster-scoped object. */
function eventObject(kind: ApiResource, about: KubeObject, event: KubeEvent): KubeObject {
  const { name, namespace } = about.metadata;
  const time = timestampOf(Date.now());
  const stem = name.slice(0, MAX_NAME_STEM).replace(/[.-]+$/, "");
  const object = {
    metadata: { name: `${stem}.${randomBytes(8).toString("hex")}`, namespace: namespace ?? "default" },
    involvedObject: { ...referenceTo(kind, about), namespace },
    ...event,
    message: event.message.slice(0, MAX_MESSAGE),
    source: { component: "lightfoot" },
    reportingComponent: "lightfoot",
    firstTimestamp: time,
    lastTimestamp: time,
    count: 1,
  };
  return object;
}

/** What both `controller` and `install` are told. */
export interface ControllerSettings {
  /** Limits the controller to the workloads and Certificates of one namespace, which then holds its Lease too. */
  namespace?: string;
  reloaderAnnotations?: boolean;
  quietPeriod?: { text: string; ms: number };
  maxRolls?: number;
  rollTimeout?: { text: string; ms: number };
}

/** A permission that the controller needs. */
export interface Rule extends PolicyRule {
  /** Without one, it is for the whole cluster, or for `Settings.namespace`. */
  namespace?: string;
}

/** One job of the controller. */
export interface ControllerPart {
  name: string;
  customResources(): CustomResource[];
  rules(settings: ControllerSettings): Rule[];
  /** What else `install` applies for it. */
  manifests?(): KubeObject[];
  /** Resolves once it is running. It is called again if it rejects, so whatever can fail must come before any cache. */
  start(term: Term, settings: ControllerSettings): Promise<void>;
}
