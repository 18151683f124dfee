import { Counter, Gauge, type Registry } from "prom-client";

/** Not the library's default metrics, whose monitor of the event loop wakes the process 100 times a second. */
export function addProcessMetrics(registry: Registry, version: string): void {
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
  const build = { name: "lightfoot_build_info", help: "The version that is running." };
  new Gauge({ ...build, labelNames: ["version"], registers }).set({ version }, 1);
  registry.registerMetric(
    new Counter({
      name: "process_cpu_seconds_total",
      help: "User and system time.",
      registers: [],
      collect() {
        const { user, system } = process.cpuUsage();
        this.reset();
        this.inc((user + system) / 1e6);
      },
    }),
  );
}
