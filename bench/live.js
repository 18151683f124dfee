// A no-op over 100 units and 50 containers, on a lab host. Needs root.
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { median, PROGRAM, ROUNDS } from "./measure.js";

const UNITS = 100;
const CONTAINERS = 50;
const SUPPORT = join(import.meta.dirname, "../test/lab/support");
const COUNTING_SYSTEMCTL = '#!/bin/sh\necho >>/run/calls\nexec /usr/bin/systemctl "$@"\n';

/** The lab is TypeScript, which Node 20 cannot import. */
async function loadLab() {
  const folder = mkdtempSync(join(tmpdir(), "lightfoot-bench-"));
  try {
    await build({
      entryPoints: [join(SUPPORT, "lab.ts")],
      outfile: join(folder, "lab.cjs"),
      bundle: true,
      platform: "node",
      external: ["vitest", "esbuild"],
      define: { "import.meta.url": JSON.stringify(pathToFileURL(join(SUPPORT, "machine.ts")).href) },
      banner: { js: `require = require("node:module").createRequire(${JSON.stringify(import.meta.url)});` },
    });
    return createRequire(import.meta.url)(join(folder, "lab.cjs"));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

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
