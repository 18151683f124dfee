// Usage: node test/released/record-programs.js DIST >test/released/COMMIT-programs.json
// Records a lab host on which a released build has edited the files of programs, most of which it did not know.
import { loadLab } from "../../bench/lab.js";

const { startLab } = await loadLab();
const { frontend, HAPROXY_CFG, hostWithPrograms, POSTGRESQL, startUpgraded, UPGRADED } =
  await loadLab("programs.ts");

const conf = `${POSTGRESQL.folder}/postgresql.conf`;
const specs = {
  postgresql: {
    edits: [{ path: conf, format: "ini", set: { work_mem: "8MB" } }],
    services: [{ name: POSTGRESQL.unit, reads: [{ path: conf, onChange: "reload" }] }],
  },
  buffers: {
    files: [{ path: `${POSTGRESQL.folder}/conf.d/buffers.conf`, content: "shared_buffers = 48MB\n" }],
  },
  redis: { edits: [{ path: "/etc/redis/redis.conf", format: "text", lines: ["maxmemory 50mb"] }] },
  mariadb: {
    edits: [{ path: "/etc/mysql/mariadb.conf.d/50-server.cnf", set: { mysqld: { max_connections: 60 } } }],
  },
  haproxy: { edits: [{ path: HAPROXY_CFG, format: "text", block: frontend("old") }] },
  rsyslog: { files: [{ path: "/etc/rsyslog.d/lab.conf", content: "local3.* /var/log/lab.log\n" }] },
  sudo: { files: [{ path: "/etc/sudoers.d/lab", content: "nobody ALL=(root) /usr/bin/id\n", mode: "0440" }] },
  nginx: { files: [{ path: "/etc/nginx/conf.d/lab.conf", content: "server { listen 8104; }\n" }] },
  docker: { edits: [{ path: "/etc/docker/daemon.json", set: { labels: ["rack=7"] } }] },
  sshd: { edits: [{ path: "/etc/ssh/sshd_config", set: { MaxAuthTries: 4 } }] },
};
const documents = Object.entries(specs).map(([name, spec]) => ({
  apiVersion: "lightfoot.dev/v1",
  kind: "Module",
  metadata: { name },
  spec,
}));

const lab = await startLab({ dist: process.argv[2] });
try {
  const host = await hostWithPrograms(lab);
  await startUpgraded(host);
  await host.run("lightfoot apply -f -", documents.map((each) => JSON.stringify(each)).join("\n---\n"));
  const written = Object.values(specs).flatMap(({ files = [], edits = [] }) => [...files, ...edits]);
  const stored = (await host.run("find /var/lib/lightfoot -type f ! -name lock")).split("\n");
  const files = {};
  for (const path of [...written.map((each) => each.path), ...stored])
    files[path] = { mode: await host.run(["stat", "-c", "%a", path]), content: await host.read(path) };
  const instances = {};
  for (const unit of [...UPGRADED.units, ...UPGRADED.alreadyUp])
    instances[unit] = await host.run(["systemctl", "show", "--value", "--property=InvocationID", unit]);
  console.log(JSON.stringify({ documents, instances, files }, undefined, 2));
} finally {
  await lab.stop();
}
