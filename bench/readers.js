// What discovery and clients add to a plan that changes a file, with 100 running units on a lab host. Needs root.
import { dirname } from "node:path";
import { loadLab } from "./lab.js";
import { median, PROGRAM, ROUNDS } from "./measure.js";

/** Beside ten of Debian's daemons, and the host's own. */
const UNITS = 90;
const CONNECTIONS = 100;
const TARGET_MS = 150;

const SETUP = `
  printf '[Service]\\nExecStart=/bin/sleep infinity\\n' >/etc/systemd/system/spare.service
  for n in $(seq ${UNITS}); do
    mkdir -p /etc/app$n/conf.d
    printf '# App %s.\\ninclude conf.d/*.conf\\n' $n >/etc/app$n/app.conf
    echo 'workers 4' >/etc/app$n/conf.d/a.conf
    printf '[Service]\\nExecStart=/bin/busybox nc -ll -p %s -e /bin/tail -c 1 - %s\\n' $((9000 + n)) /etc/app$n/app.conf >/etc/systemd/system/app$n.service
  done
  systemctl daemon-reload
  systemctl start $(seq -f app%g ${UNITS})
  systemd-run --unit client bash -c 'for n in $$(seq ${CONNECTIONS}); do exec {fd}<>/dev/tcp/127.0.0.1/11211; done; exec sleep infinity'`;

/** Both plans survey all that is running. To start a service changes no file and stops nothing, so that is all it does. */
const SPECS = {
  start: { services: [{ name: "spare", state: "running" }] },
  change: { edits: [{ path: "/etc/memcached.conf", format: "text", lines: ["-t 2"] }] },
};

export async function run() {
  const [{ startLab }, { PACKAGES, startDaemons }] = [await loadLab(), await loadLab("daemons.ts")];
  const lab = await startLab({ dist: dirname(PROGRAM) });
  try {
    const host = await lab.host({ packages: PACKAGES });
    await startDaemons(host);
    await host.run(SETUP);
    for (const [name, spec] of Object.entries(SPECS)) {
      const document = { apiVersion: "lightfoot.dev/v1", kind: "Module", metadata: { name }, spec };
      await host.write(`/root/${name}.json`, JSON.stringify(document));
    }
    const times = { start: [], change: [] };
    for (let round = 0; round < ROUNDS; round++) {
      for (const name of Object.keys(SPECS)) {
        const plan = `lightfoot plan -f /root/${name}.json >/dev/null`;
        const [wall, user, system] = (await host.run(`TIMEFORMAT='%R %U %S'; { time ${plan}; } 2>&1`)).split(
          " ",
        );
        times[name].push({ wall: wall * 1000, processor: user * 1000 + system * 1000 });
      }
    }
    const { disruptions } = JSON.parse(await host.run("lightfoot plan -f /root/change.json --json"));
    if (!disruptions[0]?.undeclared || disruptions[0].clients[0]?.connections !== CONNECTIONS)
      throw new Error(`the reader or its clients were not found: ${JSON.stringify(disruptions)}`);
    const units = Number(
      await host.run("systemctl list-units --type=service --state=running --no-legend | wc -l"),
    );
    const rowOf = (clock) => {
      const [start, change] = Object.values(times).map((own) =>
        Math.round(median(own.map((each) => each[clock]))),
      );
      return {
        units,
        "no file changes, ms": start,
        "a file changes, ms": change,
        "added, ms": change - start,
      };
    };
    console.table({ wall: { ...rowOf("wall"), "target, ms": TARGET_MS }, processor: rowOf("processor") });
  } finally {
    await lab.stop();
  }
}
