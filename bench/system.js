// What 200 packages and 50 users add to a no-op, on a lab host. Needs root.
import { dirname } from "node:path";
import { loadLab } from "./lab.js";
import { median, PROGRAM, ROUNDS } from "./measure.js";

const PACKAGES = 200;
const USERS = 50;
const TOOLS = ["dpkg-query", "dpkg", "apt-get", "getent"];

const moduleOf = (spec) =>
  JSON.stringify({
    apiVersion: "lightfoot.dev/v1",
    kind: "Module",
    metadata: { name: "server" },
    spec: { files: [{ path: "/etc/bench.conf", content: "bench\n" }], ...spec },
  });

async function wholeServer(host) {
  const { publishDebs } = await loadLab("packages.ts");
  const added = Array.from({ length: PACKAGES }, (_, index) => ({ name: `package${index}` }));
  await host.run("rm -rf /var/lib/apt/lists/*; : >/etc/apt/sources.list");
  await publishDebs(host, added);
  const users = Array.from({ length: USERS }, (_, index) => ({
    name: `user${index}`,
    shell: "/bin/bash",
    groups: ["adm"],
    sshAuthorizedKeys: [`ssh-ed25519 ${"A".repeat(68)} user${index}`],
  }));
  return { packages: added, users };
}

/** Each has a state folder of its own, so that the two can be timed in turn. */
const switchTo = (name) => `ln -sfn /var/lib/state-${name} /var/lib/lightfoot`;
const apply = (name) => `lightfoot apply -f /root/${name}.json`;

async function milliseconds(host, name) {
  return (
    1000 *
    Number(await host.run(`${switchTo(name)}; TIMEFORMAT=%R; { time ${apply(name)} >/dev/null 2>&1; } 2>&1`))
  );
}

async function toolsAsked(host) {
  for (const tool of TOOLS)
    await host.write(
      `/run/counting/${tool}`,
      `#!/bin/sh\necho ${tool} >>/run/asked\nexec /usr/bin/${tool} "$@"\n`,
      0o755,
    );
  const { changes } = JSON.parse(
    await host.run(`PATH=/run/counting:$PATH; ${switchTo("whole")}; ${apply("whole")} --json`),
  );
  if (changes.length > 0) throw new Error("the no-op changed something");
  return host.run("xargs </run/asked");
}

export async function run() {
  const lab = await (await loadLab()).startLab({ dist: dirname(PROGRAM) });
  try {
    const host = await lab.host();
    for (const [name, spec] of Object.entries({ bare: {}, whole: await wholeServer(host) })) {
      await host.write(`/root/${name}.json`, moduleOf(spec));
      await host.run(`mkdir -m 700 /var/lib/state-${name}; ${switchTo(name)}; ${apply(name)}`);
    }
    if ((await host.run("cat /home/user*/.ssh/authorized_keys | wc -l")) !== String(USERS))
      throw new Error("the users were not made");
    const [bare, whole] = [[], []];
    while (whole.length < ROUNDS) {
      bare.push(await milliseconds(host, "bare"));
      whole.push(await milliseconds(host, "whole"));
    }
    console.table([
      {
        packages: PACKAGES,
        users: USERS,
        "no-op without, ms": Math.round(median(bare)),
        "no-op with, ms": Math.round(median(whole)),
        "added, ms": Math.round(median(whole) - median(bare)),
        "programs run": await toolsAsked(host),
      },
    ]);
  } finally {
    await lab.stop();
  }
}
