import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { restorable, runtimeBlast, wokenByRestart } from "../../../src/machine/primitives/container/blast.ts";
import { IDLE, onHost } from "../../containers/lab-docker.ts";
import { reloadDocker, restartDocker } from "../support/docker.ts";
import { startLab, type Host, type Lab } from "../support/lab.ts";

let lab: Lab;

beforeAll(async () => {
  lab = await startLab();
});
afterAll(() => lab.stop());

const runningOn = async (host: Host) => {
  const running = (await onHost(host, "containers")).filter((container) => container.running);
  return Object.fromEntries(running.map(({ name, pid, startedAt }) => [name, `${pid} ${startedAt}`]));
};
const namesOf = (running: object) => Object.keys(running).toSorted();

/** A host with a running and a stopped container of each restart policy, and the odd cases. */
async function busyHost() {
  const host = await lab.host();
  const image = await host.importBusybox("lab.test/idle:1", [`CMD ${JSON.stringify(IDLE)}`]);
  await host.run(`
    run() { name=$1; shift; docker run -d --name "$name" --network none "$@"; }
    for policy in no always unless-stopped on-failure; do
      run $policy-asleep --restart $policy ${image}
      run $policy --restart $policy ${image}
      docker stop $policy-asleep
    done
    run failing --restart on-failure ${image} sh -c "trap 'exit 1' TERM; sleep 1000 & wait"
    run rm --rm ${image}
    docker run -d --name guest --restart always --network container:no ${image}
    docker create --name unborn --restart always ${image}`);
  return host;
}

/** Disturbs Docker, and holds what happens to the containers against the plan. Gives those that we restored. */
async function expectAsPlanned(host: Host, action: "restart" | "reboot") {
  const [daemon, all, before] = await Promise.all([
    onHost(host, "info"),
    onHost(host, "containers"),
    runningOn(host),
  ]);
  const blast = runtimeBlast(daemon, all, action, daemon.liveRestore, "");
  const fated = (...fates: unknown[]) =>
    blast
      .filter(({ returns }) => fates.includes(returns))
      .map(({ target }) => target.replace("container:", ""));

  await (action === "reboot" ? host.reboot() : restartDocker(host));
  const restored = await onHost(host, "restore", restorable(all));
  const after = await runningOn(host);

  expect(namesOf(before).filter((name) => after[name] !== before[name])).toEqual(
    fated("itself", "restored", "never"),
  );
  expect(namesOf(before).filter((name) => !(name in after))).toEqual(fated("never"));
  expect(namesOf(after).filter((name) => !(name in before))).toEqual(wokenByRestart(all));
  expect(fated("restored")).toEqual(expect.arrayContaining(restored));
  return restored.toSorted();
}

describe.concurrent("the daemon", () => {
  test("with live-restore off, a restart does to each container what the plan says", async () => {
    const host = await busyHost();
    expect(await expectAsPlanned(host, "restart")).toEqual(["guest", "no", "on-failure"]);
    expect(await onHost(host, "containers", ["rm"])).toEqual([]);

    // Until a reload, live-restore in the file spares nothing.
    await host.write("/etc/docker/daemon.json", '{"live-restore": true}');
    expect(await expectAsPlanned(host, "restart")).toContain("no");
  });

  test("with live-restore on, so do a restart and a reboot", async () => {
    const host = await busyHost();
    await reloadDocker(host, { "live-restore": true });
    expect(await expectAsPlanned(host, "restart")).toEqual([]);
    expect(await expectAsPlanned(host, "reboot")).toContain("no");

    // Turned off with no reload, it costs even the containers that would return by themselves.
    await host.write("/etc/docker/daemon.json", '{"live-restore": false}');
    await restartDocker(host);
    expect(await runningOn(host)).not.toHaveProperty("unless-stopped");
  });

  test("one that is hung or stopped is unavailable to every sort of call, and its unit has a start limit", async () => {
    const host = await lab.host();
    const pid = await host.run("systemctl show --value --property MainPID docker");
    await host.run(`kill -STOP ${pid}`);
    const hung = expect.stringMatching(/^DockerUnavailable: Docker did not answer within 10s/);
    expect(await onHost(host, "callEveryWay")).toEqual([hung, hung, hung, hung]);
    await host.run(`kill -CONT ${pid}`);

    await host.run("systemctl reset-failed docker; for _ in 1 2 3; do systemctl restart docker; done");
    expect((await host.attempt("systemctl restart docker")).code).not.toBe(0);
    expect((await host.attempt("systemctl is-active docker")).stdout).toBe("failed\n");
    const down = expect.stringMatching(/^DockerUnavailable/);
    expect(await onHost(host, "callEveryWay")).toEqual([down, down, down, down]);
    await restartDocker(host);
    expect((await onHost(host, "info")).version).toMatch(/^\d+\./);
  });
});
