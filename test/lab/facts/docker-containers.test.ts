import { afterAll, beforeAll, expect, test } from "vitest";
import { formerOf, lostSettings } from "../../../src/machine/primitives/container/adoption.ts";
import {
  declaredFields,
  differences,
  settingsOf,
} from "../../../src/machine/primitives/container/differences.ts";
import { IDLE, inspect, onHost, stepFor } from "../../containers/lab-docker.ts";
import { specOf } from "../../containers/lowering.ts";
import { startLab, waitUntil, type Host, type Lab } from "../support/lab.ts";

const IMAGE = "lab.test/db:1";

let lab: Lab;
let host: Host;

beforeAll(async () => {
  lab = await startLab();
  host = await lab.host();
  await host.importBusybox(IMAGE, ["VOLUME /data", "LABEL maker=lab", `CMD ${JSON.stringify(IDLE)}`]);
});
afterAll(() => lab.stop());

const declare = (name: string, fields: object = {}) => specOf({ name, image: IMAGE, ...fields });
const runByHand = async (name: string, flags: string) => {
  await host.run(`docker run -d --name ${name} ${flags} ${IMAGE}`);
  return inspect(host, name);
};

test("a container made with every field but the limits differs in none, also after a restart", async () => {
  await host.run(
    "mkdir -p /srv/conf; docker network create --subnet 172.30.0.0/24 --ipv6 --subnet fd00:30::/64 fixed",
  );
  const spec = declare("every", {
    entrypoint: "sh -c",
    command: [IDLE[2]],
    environment: { NUMBER: 1, TEXT: 'a=b "ü"\n', EMPTY: "" },
    ports: ["8080:80", "127.0.0.1:8081:80", "9000-9001:90-91/udp", "8100-8110:81", 82],
    volumes: [
      "/srv/conf:/conf:ro",
      "/srv/made/:/made:z,rslave",
      "named:/named:nocopy",
      "/anonymous",
      { type: "bind", source: "/etc/hostname", target: "/name", read_only: true },
      { type: "tmpfs", target: "/scratch", tmpfs: { size: "1m" } },
    ],
    networks: {
      front: { aliases: ["www", "every"] },
      fixed: { ipv4_address: "172.30.0.9", ipv6_address: "fd00:30::9" },
      bridge: null,
    },
    restart: "on-failure:3",
    user: "1000:1000",
    working_dir: "/tmp/",
    labels: ["team=a", "bare"],
    cap_add: ["cap_net_admin"],
    cap_drop: ["MKNOD"],
    devices: ["/dev/zero:/dev/nothing:r"],
    extra_hosts: ["db=10.9.0.2", "six=[fd00::1]", "gateway:host-gateway"],
    logging: { driver: "json-file", options: { "max-file": 1, "max-size": "1m" } },
    stop_grace_period: "7s",
  });
  const step = stepFor(spec);
  expect(await onHost(host, "drive", step, "replace", "finish")).toBe("done");
  const made = await inspect(host, "every");
  expect(made.running).toBe(true);
  expect(differences(spec, step.environment, made)).toEqual([]);
  expect(lostSettings(spec, made, await onHost(host, "image", made.imageId))).toEqual([]);

  await onHost(host, "restart", made.id);
  const restarted = await inspect(host, "every");
  expect(restarted.startedAt).not.toBe(made.startedAt);
  expect(differences(spec, step.environment, restarted)).toEqual([]);
  expect(settingsOf(restarted)).toEqual(settingsOf(made));

  const plain = await runByHand("plain", "--log-driver none");
  const allButImage = declaredFields(spec, step.environment).filter((field) => field !== "image");
  expect(differences(spec, step.environment, plain)).toEqual(allButImage);
});

test.each([
  { network_mode: "host", entrypoint: [], command: IDLE, ports: [], mem_limit: 0, stop_grace_period: "0s" },
  {
    network_mode: "bridge",
    entrypoint: IDLE,
    command: [],
    restart: "no",
    logging: { options: { "max-size": "1m" } },
  },
])("empty and default values make no difference either (%#)", async (fields) => {
  const spec = declare(`empty-${fields.network_mode}`, fields);
  expect(await onHost(host, "drive", stepFor(spec), "replace")).toBe("done");
  expect(differences(spec, {}, await inspect(host, spec.name))).toEqual([]);
});

// Whether a host has the cgroup controllers depends on the machine under the lab.
test.each([
  ["MemoryLimit", { mem_limit: "64m" }, /^SettingUnsupported: .* without its mem_limit/],
  ["CPUCfsQuota", { cpus: 0.5 }, /^DockerRefused: NanoCPUs can not be set/],
])("%s: a limit is in force, or else is refused before anything stops", async (support, fields, refusal) => {
  const isSupported = (await host.run(`docker info --format '{{.${support}}}'`)) === "true";
  const found = await runByHand(support, "--network none");
  const spec = declare(support, fields);
  expect(await onHost(host, "drive", stepFor(spec, found), "replace")).toMatch(
    isSupported ? "done" : refusal,
  );
  expect((await inspect(host, found.id)).running).toBe(!isSupported);
});

test("a volume's subpath is mounted, and refused where Docker would mount the whole volume", async () => {
  await host.run(`docker run --rm -v parts:/all ${IMAGE} sh -c 'mkdir /all/one; echo inside >/all/one/a'`);
  const volumes = [{ type: "volume", source: "parts", target: "/part", volume: { subpath: "one" } }];
  const ending = await onHost(host, "drive", stepFor(declare("part", { volumes })), "replace");
  if (host.suite === "bookworm")
    expect(ending).toMatch(/^SettingUnsupported: .* without its volumes\.\/part/);
  else expect(await host.run("docker exec part cat /part/a")).toBe("inside");
});

test("taking a database keeps its volumes, from any point, and a release brings the original back", async () => {
  const found = await runByHand("db", "--restart always -v wal:/wal -p 5432:5432 -e TOKEN=x --shm-size 1m");
  await host.run("docker exec db sh -c 'echo rows >/data/a; echo log >/wal/a'");
  const contents = () => host.run("docker exec db cat /data/a /wal/a");
  const spec = declare("db", { ports: ["5432:5432"], restart: "unless-stopped", networks: ["one", "two"] });
  const lost = lostSettings(spec, found, await onHost(host, "image", found.imageId));
  expect(lost).toEqual(["environment.TOKEN", "networks.bridge", "--shm-size"]);

  const take = stepFor(spec, found, true);
  expect(await onHost(host, "undoFromEachPoint", take)).toEqual(
    Array(7).fill("before named running always bridge"),
  );
  const taken = "before aside stopped no bridge, made named running unless-stopped one+two";
  expect(await onHost(host, "stumble", "replace", take)).toEqual({ runs: 6, outline: taken });
  expect((await onHost(host, "stumble", "finish", take)).outline).toBe(taken);
  expect(await contents()).toBe("rows\nlog");

  const update = stepFor(declare("db", { environment: { A: 1 } }), await inspect(host, "db"));
  await onHost(host, "stumble", "replace", update);
  expect((await onHost(host, "stumble", "finish", update)).outline).toBe(
    "made aside stopped no bridge, made named running no bridge",
  );
  await host.run("docker exec db sh -c 'echo more >>/data/a'");

  const release = { ...stepFor(spec, await inspect(host, "db")), spec: undefined, original: formerOf(found) };
  expect(await onHost(host, "undoFromEachPoint", release)).toEqual(
    Array(6).fill("before named running no bridge, original aside stopped no bridge"),
  );
  await onHost(host, "stumble", "replace", release);
  expect((await onHost(host, "stumble", "finish", release)).outline).toBe(
    "original named running always bridge",
  );
  expect(await contents()).toBe("rows\nmore\nlog");
});

test("the anonymous volume of a --rm container outlives it when it is taken", async () => {
  const found = await runByHand("fleeting", "--rm");
  await host.run("docker exec fleeting sh -c 'echo rows >/data/a'");
  const take = stepFor(declare("fleeting", { restart: "always" }), found, true);
  expect(await onHost(host, "drive", take, "replace", "replace", "finish")).toBe("done");
  await waitUntil(
    "the original is gone",
    async () => (await host.attempt(["docker", "inspect", found.id])).code,
  );
  expect(await host.run("docker exec fleeting cat /data/a")).toBe("rows");
});

test("a spec that Docker refuses stops nothing, one that cannot start is undone, and a stranger is left alone", async () => {
  await host.run("docker network create --subnet 172.31.0.0/24 inner");
  const found = await runByHand("web", "--network inner --network-alias www --ip 172.31.0.9");
  const refused = stepFor(declare("web", { logging: { options: { "unheard-of": 1 } } }), found);
  expect(await onHost(host, "drive", refused, "replace")).toMatch(/^DockerRefused: .*unheard-of/);
  expect(await onHost(host, "drive", refused, "undo")).toBe("done");
  expect(await inspect(host, "web")).toEqual(found);
  const lookUp = `docker run --rm --network inner ${IMAGE} sh -c 'for n in web www; do ping -c 1 $n | grep from; done'`;
  expect((await host.run(lookUp)).match(/172\.31\.0\.9/g)).toHaveLength(2);

  const networks = { inner: { ipv4_address: "172.31.0.9" } };
  const broken = stepFor(declare("web", { command: ["/nothing"], networks }), found);
  expect(await onHost(host, "drive", broken, "replace")).toMatch(/^DockerRefused: .*\/nothing/);
  expect(await onHost(host, "drive", broken, "undo")).toBe("done");
  expect(await inspect(host, "web")).toMatchObject({ id: found.id, running: true, config: found.config });
  expect((await host.run(lookUp)).match(/172\.31\.0\.9/g)).toHaveLength(2);

  expect(await onHost(host, "drive", stepFor(declare("web")), "replace")).toMatch(/^NameTaken/);
});

test("a name is never taken for the start of an id", async () => {
  const { id } = await runByHand("prefixed", "--network none");
  expect(await onHost(host, "containers", [id.slice(0, 2), id.slice(0, 1), "absent"])).toEqual([]);
});

test("a reload is a SIGHUP, after which the restart policy still holds", async () => {
  const command = ["sh", "-c", "trap 'echo hup >&2' HUP; echo up; while :; do sleep 1 & wait; done"];
  await onHost(host, "drive", stepFor(declare("hup", { command, restart: "unless-stopped" })), "replace");
  const { pid } = await inspect(host, "hup");
  await onHost(host, "hangUp", "hup");
  await waitUntil(
    "it logs the signal",
    async () => (await onHost(host, "logs", "hup")) === "up\nhup",
    20_000,
  );
  await host.run(`kill -KILL ${pid}`);
  await waitUntil(
    "Docker starts it again",
    async () => (await inspect(host, "hup")).restartCount === 1,
    20_000,
  );
});

test("a container that mounts one file reads the old one after a rename, until it is restarted", async () => {
  await host.write("/srv/single.conf", "old");
  await runByHand("single", "--network none -v /srv/single.conf:/file -v /srv:/folder");
  await host.run("printf new >/srv/next; mv /srv/next /srv/single.conf");
  const seen = () => host.run("docker exec single cat /file /folder/single.conf");
  expect(await seen()).toBe("oldnew");
  await onHost(host, "restart", "single");
  expect(await seen()).toBe("newnew");
});
