import { createHash } from "node:crypto";
import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { pause } from "#os/daemon/waiting.ts";
import type { Kube, Place } from "./client.ts";
import { ApiError, hasCode } from "./errors.ts";
import { LEASES, microTime, type Lease } from "./resources.ts";

const RESIGN_MS = 2000;

export interface Candidate {
  /** The signal ends the term. */
  elected(term: AbortSignal): void;
  /** After each try: the leader, or why the Lease could not be used. */
  tried(result: { leader: string | undefined } | { error: ApiError; failures: number }): void;
}

/** Leader election on a Lease. Each candidate goes by its own clock, so clocks need not agree. */
export class Election {
  readonly identity = `${hostname()}_${process.pid}_${processScope()}`;
  readonly #kube: Kube;
  readonly #place: Place;
  readonly #durationMs: number;
  #lease: Lease | undefined;
  #seen = { version: "", at: 0 };
  #term: { end: AbortController; timer: NodeJS.Timeout } | undefined;

  constructor(kube: Kube, place: Place, durationMs: number) {
    this.#kube = kube;
    this.#place = place;
    this.#durationMs = durationMs;
  }

  /** Competes for the Lease until the signal, and then releases it. */
  async run(candidate: Candidate, signal: AbortSignal): Promise<void> {
    for (let failures = 0; !signal.aborted;) {
      try {
        await this.#try(candidate);
        failures = 0;
        candidate.tried({ leader: this.#lease?.spec?.holderIdentity });
      } catch (error) {
        this.#lease = undefined;
        if (!hasCode(error, 409)) candidate.tried({ error: asApiError(error), failures: ++failures });
      }
      await pause(this.#durationMs / (this.#term && failures === 0 ? 4 : 10), signal);
    }
    const lease = this.#term && this.#lease;
    this.#endTerm();
    if (lease)
      await this.#kube
        .until(AbortSignal.timeout(RESIGN_MS))
        .replace(LEASES, { ...lease, spec: { ...lease.spec, holderIdentity: "" } })
        .catch(() => undefined);
  }

  async #try(candidate: Candidate): Promise<void> {
    const began = performance.now();
    const kube = this.#kube.until(AbortSignal.timeout(Math.ceil(this.#durationMs / 3)));
    const lease = (this.#term && this.#lease) ?? (await kube.find(LEASES, this.#place));
    const isOurs = lease?.spec?.holderIdentity === this.identity;
    if (!isOurs) this.#endTerm();
    this.#lease = lease;
    if (lease && !isOurs && !this.#isFree(lease)) return;

    const now = microTime(Date.now());
    const transitions = (lease?.spec?.leaseTransitions ?? -1) + 1;
    const spec = {
      ...(isOurs
        ? lease.spec
        : { holderIdentity: this.identity, acquireTime: now, leaseTransitions: transitions }),
      leaseDurationSeconds: Math.ceil(this.#durationMs / 1000),
      renewTime: now,
    };
    this.#lease = await (lease
      ? kube.replace(LEASES, { ...lease, spec })
      : kube.create(LEASES, { metadata: this.#place, spec }));
    // The term ends well before the Lease expires, so two leaders never overlap.
    const timer = setTimeout(() => this.#endTerm(), began + this.#durationMs * 0.75 - performance.now());
    const term = this.#term;
    clearTimeout(term?.timer);
    this.#term = { end: term?.end ?? new AbortController(), timer };
    if (!term) candidate.elected(this.#term.end.signal);
  }

  #isFree({ metadata: { resourceVersion: version = "" }, spec = {} }: Lease): boolean {
    if (version !== this.#seen.version) this.#seen = { version, at: performance.now() };
    const hasLapsed = performance.now() - this.#seen.at > (spec.leaseDurationSeconds ?? 0) * 1000;
    return !spec.holderIdentity || hasLapsed || isDeadNeighbour(spec.holderIdentity, this.identity);
  }

  #endTerm(): void {
    clearTimeout(this.#term?.timer);
    this.#term?.end.abort();
    this.#term = undefined;
  }
}

/** Two processes have the same scope only if they share a boot and a PID namespace. */
function processScope(): string {
  try {
    const scope = readFileSync("/proc/sys/kernel/random/boot_id", "utf8") + readlinkSync("/proc/self/ns/pid");
    return createHash("sha256").update(scope).digest("hex").slice(0, 12);
  } catch {
    return crypto.randomUUID();
  }
}

/** A controller that is restarted on the same machine need not wait for its own old Lease. */
function isDeadNeighbour(holder: string, own: string): boolean {
  const [scope, pid] = holder.split("_").toReversed();
  if (!own.endsWith(`_${scope}`) || !(Number(pid) > 0)) return false;
  try {
    return !process.kill(Number(pid), 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

function asApiError(error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  if (!(error instanceof DOMException)) throw error;
  return new ApiError(0, { reason: "Unreachable", message: "the API server did not answer in time" });
}
