// The files and command lines of etcd, the API server, the controller manager and the scheduler.
import { generateKeyPairSync, randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execute, outputOf } from "./processes.ts";

/** Each has every right. They differ so that the audit log tells them apart. */
const USERS = ["admin", "control-plane", "kubelet"] as const;

/** etcd takes these for sockets in its working folder, so it needs no port. */
const ETCD_CLIENTS = "unix://etcd:1";
const ETCD_PEERS = "unix://etcd:2";

const AUDIT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [
    { level: "None", users: ["system:apiserver"] },
    { level: "Metadata", verbs: ["create", "update", "patch", "delete", "deletecollection"] },
  ],
};

export interface Credentials {
  /** The API server's, in PEM. It signs itself, and covers 127.0.0.1 and 10.77.0.1. */
  cert: string;
  key: string;
  tokens: Record<(typeof USERS)[number], string>;
}

/** Writes what the programs below expect to find in their working folder. */
export async function prepareFolder(folder: string): Promise<Credentials> {
  const selfSign = `
    cd "$1"
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=lab \\
      -addext subjectAltName=IP:127.0.0.1,IP:10.77.0.1 -keyout tls.key -out tls.crt`;
  outputOf(selfSign, await execute(["sh", "-ec", selfSign, "sign", folder]));
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  writeFileSync(join(folder, "accounts.key"), privateKey.export({ type: "sec1", format: "pem" }));
  const tokens = USERS.map((user) => [user, randomBytes(16).toString("hex")]);
  const rows = tokens.map(([user, token]) => `${token},${user},${user},system:masters\n`);
  writeFileSync(join(folder, "tokens.csv"), rows.join(""));
  writeFileSync(join(folder, "audit-policy.json"), JSON.stringify(AUDIT_POLICY));
  const read = (name: string) => readFileSync(join(folder, name), "utf8");
  return { cert: read("tls.crt"), key: read("tls.key"), tokens: Object.fromEntries(tokens) };
}

export function kubeconfigText(server: string, cert: string, token: string): string {
  const cluster = { server, "certificate-authority-data": Buffer.from(cert).toString("base64") };
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    "current-context": "lab",
    clusters: [{ name: "lab", cluster }],
    users: [{ name: "lab", user: { token } }],
    contexts: [{ name: "lab", context: { cluster: "lab", user: "lab" } }],
  });
}

export const ETCD = [
  "etcd",
  "--data-dir=etcd",
  `--listen-client-urls=${ETCD_CLIENTS}`,
  `--advertise-client-urls=${ETCD_CLIENTS}`,
  `--listen-peer-urls=${ETCD_PEERS}`,
  `--initial-advertise-peer-urls=${ETCD_PEERS}`,
  `--initial-cluster=default=${ETCD_PEERS}`,
  "--election-timeout=100",
  "--heartbeat-interval=20",
  "--unsafe-no-fsync",
  "--log-level=warn",
];

export const apiServer = (address: string, port: number) => [
  "kube-apiserver",
  `--etcd-servers=${ETCD_CLIENTS}`,
  `--bind-address=${address}`,
  `--advertise-address=${address}`,
  `--secure-port=${port}`,
  "--endpoint-reconciler-type=none",
  "--service-cluster-ip-range=10.78.0.0/24",
  "--tls-cert-file=tls.crt",
  "--tls-private-key-file=tls.key",
  "--token-auth-file=tokens.csv",
  "--authorization-mode=Node,RBAC",
  "--service-account-issuer=https://kubernetes.default.svc",
  "--service-account-key-file=accounts.key",
  "--service-account-signing-key-file=accounts.key",
  "--kubelet-preferred-address-types=InternalIP",
  "--audit-policy-file=audit-policy.json",
  "--audit-log-path=audit.log",
  "--audit-log-maxsize=1000",
];

const AS_ONLY_INSTANCE = ["--kubeconfig=control-plane.kubeconfig", "--leader-elect=false", "--secure-port=0"];

export const controllerManager = (controllers: readonly string[]) => [
  "kube-controller-manager",
  ...AS_ONLY_INSTANCE,
  `--controllers=${controllers.join(",")}`,
  "--service-account-private-key-file=accounts.key",
  "--root-ca-file=tls.crt",
  "--flex-volume-plugin-dir=flex",
  "--kube-api-qps=200",
  "--kube-api-burst=400",
];

export const SCHEDULER = ["kube-scheduler", ...AS_ONLY_INSTANCE];
