// A no-op over 100 units and 50 containers, on a lab host. Needs root.
import { dirname } from "node:path";
import { loadLab } from "./lab.js";
import { median, PROGRAM, ROUNDS } from "./measure.js";

const UNITS = 100;
const CONTAINERS = 50;
const COUNTING_SYSTEMCTL = '#!/bin/sh\necho >>/run/calls\nexec /usr/bin/systemctl "$@"\n';

function moduleOf(image) {
  const services = Array.from({ length: UNITS }, (_, index) => ({
    name: `unit${index}`,
    unit: "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n",
    enabled: true,
    state: "running",
  }));
  const containers = Array.from({ length: CONTAINERS }, (_, index) => ({
    name: `box${index}`,
    image,
    command: ["sleep", "infinity"],
    environment: { INDEX: index },
    network_mode: "none",
  }));
  return {
    apiVersion: "lightfoot.dev/v1",
    kind: "Module",
    metadata: { name: "many" },
    spec: { services, containers },
  };
}

export async function run() {
  const lab = await (await loadLab()).startLab({ dist: dirname(PROGRAM) });
  try {
    const host = await lab.host();
    await host.write("/root/many.json", JSON.stringify(moduleOf(await host.importBusybox())));
    const apply = "lightfoot apply -f /root/many.json";
    const seconds = async () =>
      Number(await host.run(`TIMEFORMAT=%R; { time ${apply} >/dev/null 2>&1; } 2>&1`));
    const first = await seconds();
    const noOps = [];
    while (noOps.length < ROUNDS) noOps.push(await seconds());
    await host.write("/run/counting/systemctl", COUNTING_SYSTEMCTL, 0o755);
    const { changes, disruptions } = JSON.parse(await host.run(`PATH=/run/counting:$PATH ${apply} --json`));
    if (changes.length + disruptions.length > 0) throw new Error("the no-op changed something");
    const calls = Number(await host.run("wc -l </run/calls"));
    console.table([
      {
        units: UNITS,
        containers: CONTAINERS,
        "first apply, s": first,
        "no-op, s": median(noOps),
        "systemctl calls": calls,
      },
    ]);
  } finally {
    await lab.stop();
  }
}
