import { whole } from "../../client/cache.ts";
import { API_GROUP } from "../../object.ts";
import { DataIndex } from "../data-index.ts";
import type { ControllerPart, ControllerSettings } from "../part.ts";
import type { Term } from "../term.ts";
import { CertificateReconciler } from "./keeper.ts";
import { certificateResource, CERTIFICATES } from "./resource.ts";
import { readTlsSecret } from "./tls-secret.ts";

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
