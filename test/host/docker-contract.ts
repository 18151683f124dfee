// What the simulator takes Docker to do. It runs against the simulated one here, and against the real one in the lab.
import { beforeAll, describe, expect, test } from "vitest";
import { specOf } from "../containers/lowering.ts";

/** The registry has these tags of one image, and the machine has pulled none of them. */
export const CONTRACT_TAGS = ["1", "2-fatal"];

const reasonOf = (call) =>
  call.then(
    () => "done",
    (error) => error.reason,
  );

/**
 * `machineOf()` gives:
 * - `docker`, `imageOf(tag)`, and `isMounted(path)` and `listeningPorts()` as its `System` would answer;
 * - `write(path, text)`, which writes in place, and `remove(path)`;
 * - `runByHand(name, { rm, networkOf })`, `writeData(name)` and `dataIn(name)`, which tells who wrote to its /data;
 * - `isConnected(name)`, `reboot()`, `losePower()`, and `pause()`, which lets a moment pass.
 */
export function dockerContract(title, machineOf) {
  let machine, docker;
  const inspect = async (name) => (await docker.containers([name]))[0];
  const create = (name, fields) => docker.create(specOf({ name, image: machine.imageOf("1"), ...fields }));
  const run = async (name, fields) => docker.start(await create(name, fields));
  const volumeOf = async (name, place) =>
    (await inspect(name)).config.volumes.find(({ target }) => target === place).source;
  const wasAskedToStop = async (name) => docker.wasAskedToStop(await docker.info(), await inspect(name));
  const until = (read) =>
    expect.poll(async () => (await machine.pause(), read()), { timeout: 20_000, interval: 1 });
  const loadedBy = (name) => until(() => docker.logs(name, 1));

  describe(title, () => {
    beforeAll(async () => {
      machine = machineOf();
      ({ docker } = machine);
    });

    test("has an image only once it is pulled, and refuses one that the registry lacks", async () => {
      expect(await docker.image(machine.imageOf("1"))).toBeUndefined();
      expect(await reasonOf(create("early"))).toBe("DockerRefused");
      for (const tag of CONTRACT_TAGS) await docker.pull(machine.imageOf(tag));
      const { id } = await docker.image(machine.imageOf("1"));
      expect(await docker.image(id)).toMatchObject({ id });
      await expect(docker.pull(machine.imageOf("missing"))).rejects.toThrow(/manifest unknown/);
    });

    test("shows a new container as it was asked for, and not yet started", async () => {
      for (const name of ["front", "back", "back"]) await docker.ensureNetwork(name);
      const id = await create("shown", {
        environment: { MODE: "a" },
        labels: { team: "b" },
        ports: ["8000:80"],
        volumes: ["/srv/shown:/conf:ro", "shown:/data"],
        networks: ["front", "back"],
        restart: "always",
      });
      expect((await inspect(id)).config.networks).toMatchObject([{ name: "front" }]);
      await docker.connect(id, { name: "back", aliases: [] });
      const shown = await inspect("shown");
      expect(shown).toMatchObject({
        id,
        running: false,
        status: "created",
        startedAt: undefined,
        dependsOn: [],
      });
      expect(shown.config).toMatchObject({
        image: machine.imageOf("1"),
        environment: { MODE: "a" },
        labels: { team: "b" },
        ports: [{ hostIp: "", published: "8000", target: 80, protocol: "tcp" }],
        volumes: [
          { type: "volume", target: "/cache", source: expect.stringMatching(/^[0-9a-f]{64}$/) },
          { type: "bind", target: "/conf", source: "/srv/shown", readOnly: true, propagation: "rprivate" },
          { type: "volume", target: "/data", source: "shown", readOnly: false },
        ],
        networks: [{ name: "back" }, { name: "front" }],
        networkMode: "front",
        restart: "always",
      });
      expect(await docker.containers(["sho", id.slice(0, 12), "absent"])).toEqual([]);
    });

    test("gives a name to one container, and renames one without stopping it", async () => {
      await run("first");
      const { id, startedAt } = await inspect("first");
      expect(await reasonOf(create("first"))).toBe("DockerConflict");
      await docker.rename(id, "second");
      expect(await reasonOf(docker.rename(await create("first"), "second"))).toBe("DockerConflict");
      expect(await inspect("second")).toMatchObject({ id, startedAt, running: true });
    });

    test("starts, stops and removes a container once, however often it is asked", async () => {
      await run("plain");
      const { id, startedAt } = await inspect("plain");
      await docker.start(id);
      await docker.setRestartPolicy(id, "always");
      expect(await inspect(id)).toMatchObject({ startedAt, config: { restart: "always" } });
      expect(await reasonOf(docker.remove(id))).toBe("DockerConflict");
      await docker.restart(id);
      const restarted = await inspect(id);
      expect(Date.parse(restarted.startedAt)).toBeGreaterThan(Date.parse(startedAt));
      for (const _ of [1, 2]) await docker.stop(id);
      expect(await inspect(id)).toMatchObject({
        status: "exited",
        exitCode: 0,
        startedAt: restarted.startedAt,
      });
      expect(await wasAskedToStop(id)).toBe(true);
      expect(await reasonOf(docker.signal(id, "SIGHUP"))).toBe("DockerConflict");
      for (const verb of ["remove", "remove", "stop"]) await docker[verb](id);
      expect(await reasonOf(docker.start(id))).toBe("DockerRefused");
    });

    test("keeps a volume's data when its container goes, and makes each anonymous volume anew", async () => {
      await run("writer", { volumes: ["/data"] });
      await machine.writeData("writer");
      const volume = await volumeOf("writer", "/data");
      for (const verb of ["stop", "remove"]) await docker[verb]("writer");
      expect([await docker.hasVolume(volume), await docker.hasVolume("absent")]).toEqual([true, false]);
      await run("heir", { volumes: [`${volume}:/data`] });
      await run("writer", { volumes: ["/data"] });
      expect([await machine.dataIn("heir"), await machine.dataIn("writer")]).toEqual(["writer", ""]);
    });

    test("deletes a --rm container that stops, with the anonymous volumes that no other mounts", async () => {
      await machine.runByHand("fleeting", { rm: true });
      const [data, cache] = [await volumeOf("fleeting", "/data"), await volumeOf("fleeting", "/cache")];
      await create("keeper", { volumes: [`${data}:/data`] });
      await docker.restart("fleeting");
      expect(await inspect("fleeting")).toMatchObject({ autoRemove: true, running: true });
      await docker.stop("fleeting");
      await until(() => inspect("fleeting")).toBeUndefined();
      await until(() => docker.hasVolume(cache)).toBe(false);
      expect(await docker.hasVolume(data)).toBe(true);
    });

    test("gives a port to one running container, and refuses the other only at its start", async () => {
      await run("holder", { ports: ["8001:80"] });
      await create("rival", { ports: ["8001:80"] });
      expect([...(await machine.listeningPorts())]).toContain("8001/tcp");
      await expect(docker.start("rival")).rejects.toThrow(/port is already allocated/);
      expect(await inspect("rival")).toMatchObject({
        status: "created",
        startedAt: undefined,
        exitCode: 128,
      });
      await docker.stop("holder");
      await docker.start("rival");
      expect(await inspect("rival")).toMatchObject({ running: true, startError: undefined });
      expect(await reasonOf(docker.start("holder"))).toBe("DockerRefused");
      expect(await inspect("holder")).toMatchObject({ status: "exited", startError: expect.any(String) });
      expect(await wasAskedToStop("holder")).toBe(false);
    });

    test("shows a container the new files of a folder, and only the old inode of a file", async () => {
      await machine.write("/srv/folder/a", "a1\n");
      await machine.write("/srv/single", "b1\n");
      await run("reader", { volumes: ["/srv/folder:/conf:ro", "/srv/single:/single:ro"] });
      await loadedBy("reader").toMatch(/a1\s+b1/);
      expect([await machine.isMounted("/srv/single"), await machine.isMounted("/srv/folder/a")]).toEqual([
        true,
        false,
      ]);
      const { id, startedAt } = await inspect("reader");
      await machine.write("/srv/single", "b2\n");
      for (const path of ["/srv/single", "/srv/folder/a"]) await machine.remove(path);
      await machine.write("/srv/single", "b3\n");
      await machine.write("/srv/folder/a", "a2\n");
      await loadedBy("reader").toMatch(/a1\s+b1/);
      await docker.signal(id, "SIGHUP");
      await loadedBy("reader").toMatch(/a2\s+b2/);
      expect(await inspect(id)).toMatchObject({ startedAt });
      expect([await wasAskedToStop(id), await machine.isMounted("/srv/single")]).toEqual([false, false]);
      await docker.restart(id);
      await loadedBy("reader").toMatch(/a2\s+b3/);
    });

    test("makes a folder for a missing source of the short form, and refuses one of the long form", async () => {
      await run("maker", { volumes: ["/srv/made:/conf"] });
      expect(await machine.isMounted("/srv/made")).toBe(true);
      const mount = { type: "bind", source: "/srv/absent", target: "/conf" };
      expect(await reasonOf(create("strict", { volumes: [mount] }))).toBe("DockerRefused");
    });

    test("cannot start a container again once a mount's source has changed its type", async () => {
      await machine.write("/srv/was-file", "a\n");
      for (const name of ["was-file", "was-folder"]) await run(name, { volumes: [`/srv/${name}:/single`] });
      for (const name of ["was-file", "was-folder"]) await machine.remove(`/srv/${name}`);
      await machine.write("/srv/was-folder", "a\n");
      for (const name of ["was-file", "was-folder"])
        await expect(docker.restart(name)).rejects.toThrow(/not a directory/);
      await machine.remove("/srv/was-file");
      await machine.write("/srv/was-file", "b\n");
      await docker.start("was-file");
    });

    test("starts a bad release without complaint, and then leaves it to its restart policy", async () => {
      await run("bad", { image: machine.imageOf("2-fatal") });
      await machine.write("/srv/looping/a", "fatal\n");
      await run("looping", { volumes: ["/srv/looping:/conf"], restart: "unless-stopped" });
      await until(() => inspect("bad")).toMatchObject({ status: "exited", running: false, exitCode: 1 });
      expect(await wasAskedToStop("bad")).toBe(false);
      await until(() => inspect("looping")).toMatchObject({
        status: "restarting",
        running: true,
        exitCode: 1,
      });
      expect((await inspect("looping")).restartCount).toBeGreaterThan(0);
      await docker.stop("looping");
      expect(await inspect("looping")).toMatchObject({ status: "exited", running: false });
      await docker.start("looping");
      await until(() => inspect("looping")).toMatchObject({ status: "restarting" });
      await machine.write("/srv/looping/a", "sound\n");
      await loadedBy("looping").toMatch(/sound/);
    });

    test("takes a signal to a container that waits for its restart as a stop by hand", async () => {
      await run("waiting", { image: machine.imageOf("2-fatal"), restart: "always" });
      // By then Docker waits over three seconds between two starts.
      await until(async () => (await inspect("waiting")).restartCount).toBeGreaterThan(5);
      await docker.signal("waiting", "SIGHUP");
      await until(() => inspect("waiting")).toMatchObject({ status: "exited" });
      expect(await wasAskedToStop("waiting")).toBe(true);
    });

    test("gives a health check's verdict a moment after the start", async () => {
      const healthcheck = { test: ["CMD", "probe"], interval: "1s", retries: 1 };
      for (const mode of ["healthy", "unhealthy"]) {
        await run(mode, { healthcheck, environment: { MODE: mode } });
        expect((await inspect(mode)).health).toBe("starting");
      }
      for (const mode of ["healthy", "unhealthy"])
        await until(() => inspect(mode)).toMatchObject({ running: true, health: mode });
    });

    test("ties a container to the one whose network it shares, and cuts it off when that restarts", async () => {
      await run("landlord");
      const { id } = await inspect("landlord");
      await machine.runByHand("tenant", { networkOf: "landlord" });
      expect(await inspect("tenant")).toMatchObject({
        dependsOn: [id],
        config: { networkMode: `container:${id}` },
      });
      await docker.restart(id);
      expect([(await inspect("tenant")).running, await machine.isConnected("tenant")]).toEqual([true, false]);
      await docker.restart("tenant");
      expect(await machine.isConnected("tenant")).toBe(true);
      for (const name of ["tenant", id]) await docker.stop(name);
      await expect(docker.start("tenant")).rejects.toThrow(/non running container|is exited/);
    });

    test("starts at a boot what the restart policies say, also after a loss of power", async () => {
      const policies = ["always", "unless-stopped", "no"];
      await Promise.all(
        (await docker.containers()).map(({ id }) => docker.stop(id).then(() => docker.remove(id))),
      );
      await machine.runByHand("fleeting", { rm: true });
      await create("unstarted", { restart: "always" });
      await Promise.all(
        policies.map(async (restart) => {
          for (const name of [restart, `${restart}.stopped`]) await run(name, { restart });
          await docker.stop(`${restart}.stopped`);
        }),
      );
      for (const [fault, exitCode] of [
        ["reboot", 0],
        ["losePower", 255],
      ]) {
        const before = await inspect("always");
        await machine[fault]();
        const running = (await docker.containers()).filter((each) => each.running).map(({ name }) => name);
        expect(running.toSorted()).toEqual(["always", "always.stopped", "unless-stopped"]);
        expect((await inspect("always")).startedAt).not.toBe(before.startedAt);
        expect(await inspect("fleeting")).toBeUndefined();
        expect(await inspect("no")).toMatchObject({ exitCode });
        expect([await wasAskedToStop("no"), await wasAskedToStop("no.stopped")]).toEqual([false, true]);
        await docker.start("no");
      }
    });
  });
}
