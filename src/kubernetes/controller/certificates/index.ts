import { randomBytes } from "node:crypto";
import { whole, type Cache } from "../../client/cache.ts";
import { hasCode, ignoring } from "../../client/errors.ts";
import { SECRETS } from "../../client/resources.ts";
import { DataIndex, type CacheReader } from "../data-index.ts";
import type { ControllerPart, ControllerSettings, Term } from "../term.ts";
import { API_GROUP } from "../../object.ts";
import { timestampOf } from "#model/condition.ts";
import type { CertificateRecord, GeneratedSecret } from "#model/generated.ts";
import { sameValue } from "#model/value.ts";
import { troubleOf } from "#os/daemon/trouble.ts";
import { backoffMs } from "#os/daemon/waiting.ts";
import { ancestorsOf } from "#secrets/family.ts";
import { dueWork, mintDue, nextDueAt, type Due, type Moment, type Stored } from "#secrets/index.ts";
import { storedCertificate } from "#secrets/stored.ts";
import { behindIssuer, findIssuable, type Issuable, type NotReady } from "./obstacles.ts";
import { certificateResource, CERTIFICATES, statusOf, type Certificate } from "./resource.ts";
import { readTlsSecret, secretFor, type TlsSecret } from "./tls-secret.ts";

const CONCURRENCY = 4;

export const certificatesPart: ControllerPart = {
  name: "certificates",
  customResources: () => [certificateResource()],
  rules: () => [
    { apiGroups: [API_GROUP], resources: ["certificates"], verbs: ["get", "list", "watch"] },
    { apiGroups: [API_GROUP], resources: ["certificates/status"], verbs: ["patch"] },
    { apiGroups: [""], resources: ["secrets"], verbs: ["get", "list", "watch", "create", "patch"] },
    { apiGroups: [""], resources: ["events"], verbs: ["create"] },
  ],
  start,
};

async function start(term: Term, { namespace }: ControllerSettings): Promise<void> {
  const queue = term.queue("certificates", CONCURRENCY, (key) => reconciler.reconcile(key));
  const wake = (key: string): void => queue.add(key.slice(0, key.indexOf("/")));
  const certificates = term.cache(CERTIFICATES, { namespace, keep: whole, changed: wake });
  const secrets = DataIndex.of(term, "secret", namespace);
  const reconciler: CertificateReconciler = new CertificateReconciler(
    term,
    certificates,
    secrets.reader(readTlsSecret),
  );
  secrets.onChange((key) => certificates.get(key) && wake(key));
  const timeGauge = (metric: string, help: string, field: "notAfter" | "renewalTime"): void =>
    term.gauge(metric, help, ["namespace", "name"], (set) => {
      for (const { metadata, status } of certificates.values())
        if (status?.[field])
          set({ namespace: metadata.namespace ?? "", name: metadata.name }, Date.parse(status[field]) / 1000);
    });
  timeGauge(
    "lightfoot_certificate_expiry_timestamp_seconds",
    "When each Certificate's Secret expires.",
    "notAfter",
  );
  timeGauge(
    "lightfoot_certificate_renewal_timestamp_seconds",
    "When each Certificate is due.",
    "renewalTime",
  );
  await Promise.all([certificates.synced, secrets.synced]);
  queue.start();
}

const FIRST_RETRY_MS = 1000;
/** Timers do not follow the clock when it is set, or when the machine sleeps. */
const LONGEST_WAIT_MS = 60_000;

interface NamespaceState extends Issuable {
  certificates: Certificate[];
  secrets: Map<string, TlsSecret>;
  moment: Moment;
  due: Due[];
}

/** Keeps the Secrets of one namespace's Certificates. They are judged together, since issuers are among them. */
export class CertificateReconciler {
  readonly #term: Term;
  readonly #certificates: Cache<Certificate>;
  readonly #readSecret: CacheReader<TlsSecret>;
  /** By namespace: how many turns in a row have failed to issue something. */
  readonly #failedTurns = new Map<string, number>();

  constructor(term: Term, certificates: Cache<Certificate>, readSecret: CacheReader<TlsSecret>) {
    this.#term = term;
    this.#certificates = certificates;
    this.#readSecret = readSecret;
  }

  async reconcile(namespace: string): Promise<number | undefined> {
    let state = await this.#look(namespace, { isFresh: false });
    // A watch may be behind, so everything is read again before signing: the CA or its leaves may have come or gone.
    if (state.due.length > 0) state = await this.#look(namespace, { isFresh: true });
    const { stored, failures } = await this.#issueDue(namespace, state);
    for (const certificate of state.certificates) {
      const { name } = certificate.metadata;
      const record =
        state.secrets.get(name)?.state === "edited" ? undefined : storedCertificate(stored, name);
      await this.#report(certificate, record, failures.get(name) ?? state.obstacles.get(name));
    }
    const retryMs = this.#retryMs(namespace, { hasFailed: failures.size > 0 });
    if (state.certificates.length === 0) return undefined;
    // What failed is still due, and must not make us spin. The others are renewed on time.
    const sound = state.specs.filter(({ name }) => !failures.has(name));
    const dueMs = (nextDueAt(sound, stored) ?? Infinity) - Date.now();
    return Math.max(0, Math.min(retryMs, dueMs, LONGEST_WAIT_MS));
  }

  /** The queue's own backoff would hold up every other Certificate of the namespace. */
  #retryMs(namespace: string, { hasFailed = false }): number {
    if (!hasFailed) {
      this.#failedTurns.delete(namespace);
      return Infinity;
    }
    const turns = (this.#failedTurns.get(namespace) ?? 0) + 1;
    this.#failedTurns.set(namespace, turns);
    return backoffMs(turns, FIRST_RETRY_MS, LONGEST_WAIT_MS);
  }

  async #look(namespace: string, options: { isFresh: boolean }): Promise<NamespaceState> {
    const certificates = this.#certificates
      .values()
      .filter(({ metadata }) => metadata.namespace === namespace);
    const secrets = new Map<string, TlsSecret>();
    for (const { metadata } of certificates) {
      const secret = await this.#readSecret(metadata, options);
      if (secret) secrets.set(metadata.name, secret);
    }
    const issuable = findIssuable(certificates, secrets);
    // No root is rotated here, so nothing waits for a delivery.
    const moment = { now: Date.now(), delivered: () => false };
    const due = dueWork(issuable.specs, issuable.stored, moment);
    return { ...issuable, certificates, secrets, moment, due };
  }

  /** Each is issued separately, so a failed write holds up only the certificates that it would sign. */
  async #issueDue(
    namespace: string,
    state: NamespaceState,
  ): Promise<{ stored: Stored; failures: Map<string, NotReady> }> {
    const failures = new Map<string, NotReady>();
    let { stored } = state;
    for (const spec of state.specs) {
      const due = state.due.find(({ name }) => name === spec.name);
      if (due === undefined) continue;
      const ancestors = ancestorsOf(spec, state.family);
      const failed = ancestors.find(({ name }) => failures.has(name));
      const save = (record: GeneratedSecret): Promise<void> =>
        this.#save(namespace, record as CertificateRecord, due, state);
      try {
        if (failed) failures.set(spec.name, behindIssuer({ ...spec, issuer: failed.name }, failures)!);
        else stored = await mintDue([spec, ...ancestors], stored, state.moment, { randomBytes, save });
      } catch (error) {
        // Someone else wrote first, so all must be judged again.
        if (hasCode(error, 409) || this.#term.signal.aborted) throw error;
        failures.set(spec.name, {
          reason: "IssueFailed",
          message: `The Secret cannot be written: ${troubleOf(error).message}`,
        });
      }
    }
    return { stored, failures };
  }

  /** One write, which is refused if the Secret has appeared or changed since it was read. */
  async #save(
    namespace: string,
    record: CertificateRecord,
    { because, keys }: Due,
    state: NamespaceState,
  ): Promise<void> {
    const secret = secretFor(namespace, record);
    const { resourceVersion } = state.secrets.get(record.name) ?? {};
    const { kube } = this.#term;
    if (resourceVersion === undefined) await kube.create(SECRETS, secret);
    else
      await kube.patch(SECRETS, secret.metadata, {
        ...secret,
        metadata: { ...secret.metadata, resourceVersion },
      });
    const certificate = state.certificates.find(({ metadata }) => metadata.name === record.name)!;
    const message = `Wrote ${keys.join(", ")}, since ${because}. It is valid until ${timestampOf(record.current.notAfter)}.`;
    if (keys.length > 0)
      await this.#term.event(CERTIFICATES, certificate, { type: "Normal", reason: "Issued", message });
  }

  async #report(
    certificate: Certificate,
    record: CertificateRecord | undefined,
    obstacle: NotReady | undefined,
  ): Promise<void> {
    const status = statusOf(certificate, record, obstacle, Date.now());
    if (sameValue(status, certificate.status)) return;
    const replacement = [
      { op: "test", path: "/metadata/uid", value: certificate.metadata.uid },
      { op: "add", path: "/status", value: status },
    ];
    // It may have been deleted meanwhile, or made anew.
    const answer = await this.#term.kube
      .patch(CERTIFICATES, certificate.metadata, replacement, "status")
      .catch(ignoring(404, 422));
    if (answer === undefined) return this.#certificates.reread(certificate.metadata);
    this.#certificates.put(answer);
    if (obstacle && obstacle.message !== certificate.status?.conditions?.[0]?.message)
      await this.#term.event(CERTIFICATES, certificate, { type: "Warning", ...obstacle });
  }
}
