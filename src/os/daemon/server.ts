import { Hono } from "hono/tiny";
import { Registry, Counter, Gauge } from "prom-client";
import { spellAddress, type ListenAddress } from "./address.ts";
import { listenAsAsked } from "./listen.ts";
import type { Log, LogLevel } from "./log.ts";

/** Whether the daemon can do its work, which says nothing of the modules. */
export interface DaemonHealth {
  status: "starting" | "ok" | "failing";
  reason?: string;
}

export interface Endpoints {
  metrics(): Promise<string>;
  health(): DaemonHealth;
}

export interface DaemonSetup {
  version: string;
  listen: ListenAddress | "off" | undefined;
  logLevel: LogLevel;
}

/** Serves the endpoints, and logs the start with these fields. Gives the function that stops serving. */
export async function startServing(
  { listen, version }: DaemonSetup,
  usual: ListenAddress,
  endpoints: Endpoints,
  log: Log,
  fields: object,
): Promise<() => void> {
  const app = new Hono()
    .get("/metrics", async (context) =>
      context.body(await endpoints.metrics(), 200, { "content-type": Registry.PROMETHEUS_CONTENT_TYPE }),
    )
    .get("/healthz", (context) => {
      const health = endpoints.health();
      return context.json(health, health.status === "failing" ? 503 : 200);
    });
  const moved = (why: string): void => log.warn({ event: "warning" }, `${why}. A free port is used instead`);
  const server =
    listen === "off"
      ? undefined
      : await listenAsAsked(app, listen, { usual, choices: "another address, or off", moved });
  const address = server && spellAddress(server.address);
  log.info(
    { event: "started", version, pid: process.pid, address, ...fields },
    address ? `started; /metrics and /healthz are on http://${address}` : "started",
  );
  return () => server?.close();
}

/** A registry that makes its own metrics. */
export class MetricRegistry extends Registry {
  counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this] });
  }

  gauge(name: string, help: string, ...labelNames: string[]): Gauge {
    return new Gauge({ name, help, labelNames, registers: [this] });
  }
}

/** The library's default metrics are avoided: their event-loop monitor wakes the process 100 times a second. */
export function addProcessMetrics(registry: MetricRegistry, version: string): void {
  const registers = [registry];
  const gauge = (name: string, help: string, read: () => number): Gauge =>
    new Gauge({
      name,
      help,
      registers,
      collect() {
        this.set(read());
      },
    });
  gauge("process_resident_memory_bytes", "Resident memory.", () => process.memoryUsage.rss());
  gauge("nodejs_heap_size_used_bytes", "The JavaScript heap in use.", () => process.memoryUsage().heapUsed);
  gauge("process_start_time_seconds", "When it started.", () => performance.timeOrigin / 1000);
  registry.gauge("lightfoot_build_info", "The version that is running.", "version").set({ version }, 1);
  new Counter({
    name: "process_cpu_seconds_total",
    help: "User and system time.",
    registers,
    collect() {
      const { user, system } = process.cpuUsage();
      this.reset();
      this.inc((user + system) / 1e6);
    },
  });
}
