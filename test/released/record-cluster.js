// Usage: node test/released/record-cluster.js PROGRAM >test/released/COMMIT-cluster.json
// Records what a released controller renders from, and the IDs that it gives the revisions and the rollout.
import { execFileSync, spawn } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { loadLab } from "../../bench/lab.js";

const { startCluster, waitUntil } = await loadLab("cluster.ts");
const cluster = await startCluster();
const words = (...args) => [process.argv[2], ...args, "--kubeconfig", cluster.kubeconfig];
const run = (args, input) => execFileSync(process.execPath, words(...args), { input, stdio: "pipe" });
const ours = (kind, name, spec) => ({ apiVersion: "lightfoot.dev/v1", kind, metadata: { name }, spec });
const printing = (path, content) => ({ path, template: true, content });
const documents = [
  ours("Pool", "all", { moduleSelector: {}, machineSelector: {} }),
  ours("Machine", "a", { address: "10.0.0.1", vars: { port: 80 } }),
  ours("Machine", "b", { address: "10.0.0.2", vars: { port: 81 }, adopted: true }),
  ours("Module", "peers", {
    certificates: [
      { name: "ca", isCA: true },
      { name: "tls", issuer: "ca", template: true, ipAddresses: ["{{ machine.address }}"] },
    ],
    files: [
      printing("/etc/z.json", "{{ machine | json }} {{ machines | json }}"),
      printing("/etc/tls.crt", '{{ secrets.tls["tls.crt"] }}'),
    ],
    edits: [
      {
        path: "/etc/peers.json",
        template: true,
        set: { peers: "{{ machines }}", port: "{{ machine.vars.port }}" },
      },
    ],
    packages: [{ name: "rsync" }],
    sysctl: { "vm.swappiness": 10, "net.ipv4.ip_forward": 1 },
    kernelArguments: ["quiet"],
    commands: [{ name: "once", run: ["true"] }],
    directories: [],
  }),
];
const site = fs.readFileSync(join(import.meta.dirname, "site.yaml"), "utf8");

run(["install"]);
run(["apply", "-f", "-"], [site, ...documents.map((each) => JSON.stringify(each))].join("\n---\n"));
const controller = spawn(process.execPath, words("controller", "--listen", "off"), { stdio: "ignore" });
const list = async (path) => (await cluster.request("GET", path)).items;
const revisions = await waitUntil("both machines have a revision", async () => {
  const orders = (await list("/api/v1/namespaces/lightfoot-machines/secrets")).flatMap(({ metadata }) => {
    const text = metadata.annotations?.["lightfoot.dev/orders"];
    return text ? [[metadata.name.replace("machine-", ""), JSON.parse(text).revision]] : [];
  });
  return orders.length === 2 && Object.fromEntries(orders);
});
const objects = { secrets: await list("/api/v1/namespaces/lightfoot-system/secrets") };
for (const plural of ["pools", "modules", "machines"])
  objects[plural] = await list(`/apis/lightfoot.dev/v1/${plural}`);
controller.kill();
await cluster.stop();
console.log(JSON.stringify({ time: Date.now(), revisions, ...objects }));
