import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { containers } from "../../src/config/kinds/containers.ts";
import { lower, specOf } from "./lowering.ts";

const port = (published: string, target: number, hostIp = "", protocol = "tcp") => ({
  hostIp,
  published,
  target,
  protocol,
});
const consumerOf = (fields: object, sensitive = false) =>
  lower(containers, { name: "web", image: "nginx", ...fields }, sensitive).consumers[0];

test("a field that is not declared is not in the spec", () => {
  expect(specOf({ networks: [] })).toStrictEqual({ name: "web", image: "nginx" });
});

describe("Compose's spellings", () => {
  test.each([
    [80, [port("", 80)]],
    ["8080:80", [port("8080", 80)]],
    ["0:80", [port("", 80)]],
    ["53:53/UDP", [port("53", 53, "", "udp")]],
    ["127.0.0.1::80", [port("", 80, "127.0.0.1")]],
    ["[::1]:81:80", [port("81", 80, "::1")]],
    ["::1:81:80", [port("81", 80, "::1")]],
    ["8000-8010:80", [port("8000-8010", 80)]],
    ["90-91:80-81", [port("90", 80), port("91", 81)]],
    ["80-81", [port("", 80), port("", 81)]],
    [
      { target: 80, published: 81, host_ip: "10.0.0.1", protocol: "udp" },
      [port("81", 80, "10.0.0.1", "udp")],
    ],
  ])("port %j", (written, ports) => {
    expect(specOf({ ports: [written] }).ports).toEqual(ports);
  });

  test.each([
    ["/data", { type: "volume", target: "/data", readOnly: false }],
    ["db:/data/:ro,nocopy", { type: "volume", source: "db", target: "/data", readOnly: true, noCopy: true }],
    [
      "/srv//a/:/a:Z,rslave,cached",
      {
        type: "bind",
        source: "/srv/a",
        target: "/a",
        readOnly: false,
        createSource: true,
        selinux: "Z",
        propagation: "rslave",
      },
    ],
    [
      { type: "bind", source: "/a:b", target: "/a", read_only: true },
      { type: "bind", source: "/a:b", target: "/a", readOnly: true },
    ],
    [
      { type: "tmpfs", target: "/t", tmpfs: { size: "1m" } },
      { type: "tmpfs", target: "/t", readOnly: false, tmpfsBytes: 2 ** 20 },
    ],
  ])("volume %j", (written, mount) => {
    expect(specOf({ volumes: [written] }).volumes).toEqual([mount]);
  });

  test.each([
    [
      { command: `sh  -c 'a; b' "x \\"y\\" \\n" a\\ b '' $HOME\n` },
      { command: ["sh", "-c", "a; b", 'x "y" \\n', "a b", "", "$HOME"] },
    ],
    [{ command: "serve \\\n  --port=80" }, { command: ["serve", "--port=80"] }],
    [
      { command: ["sleep", 5], entrypoint: "" },
      { command: ["sleep", "5"], entrypoint: [] },
    ],
    [{ environment: { A: 1, B: true, C: "" } }, { environment: { A: "1", B: "true", C: "" } }],
    [{ environment: ["A=0", "A=x=y", "B="] }, { environment: { A: "x=y", B: "" } }],
    [{ labels: ["a=b", "bare"] }, { labels: { a: "b", bare: "" } }],
    [{ env_file: "/a.env" }, { envFiles: [{ path: "/a.env", required: true }] }],
    [
      { env_file: [{ path: "/a.env", required: false }] },
      { envFiles: [{ path: "/a.env", required: false }] },
    ],
    [{ ports: ["81:80", "81:80/tcp"] }, { ports: [port("81", 80)] }],
    [{ networks: ["a", "a"] }, { networks: [{ name: "a", aliases: [] }] }],
    [
      { networks: { a: null, b: { aliases: ["db"], ipv4_address: "10.1.0.2" } } },
      {
        networks: [
          { name: "a", aliases: [] },
          { name: "b", aliases: ["db"], ipv4: "10.1.0.2" },
        ],
      },
    ],
    [
      { restart: false, user: 1000 },
      { restart: "no", user: "1000" },
    ],
    [{ restart: "on-failure:3" }, { restart: "on-failure:3" }],
    [{ restart: "on-failure:0" }, { restart: "on-failure" }],
    [
      { cap_add: ["cap_net_admin"], cap_drop: ["all"] },
      { capAdd: ["NET_ADMIN"], capDrop: ["ALL"] },
    ],
    [{ devices: ["/dev/a:r"] }, { devices: [{ source: "/dev/a", target: "/dev/a", permissions: "r" }] }],
    [
      { devices: ["/dev/a:/dev/b"] },
      { devices: [{ source: "/dev/a", target: "/dev/b", permissions: "rwm" }] },
    ],
    [{ extra_hosts: ["a:10.0.0.1", "b=[::1]", "c:::2"] }, { extraHosts: ["a:10.0.0.1", "b:::1", "c:::2"] }],
    [
      { extra_hosts: { a: ["10.0.0.1", "::1"], b: "host-gateway" } },
      { extraHosts: ["a:10.0.0.1", "a:::1", "b:host-gateway"] },
    ],
    [{ logging: { options: { "max-file": 1 } } }, { logging: { options: { "max-file": "1" } } }],
    [
      { mem_limit: "1.5GB", cpus: "0.29" },
      { memoryBytes: 1.5 * 2 ** 30, nanoCpus: 290_000_000 },
    ],
    [
      { mem_limit: 0, cpus: 0, stop_grace_period: "0s" },
      { memoryBytes: 0, nanoCpus: 0, stopSeconds: 0 },
    ],
    [{ stop_grace_period: "1m500ms" }, { stopSeconds: 61 }],
  ])("%j", (written, expected) => {
    expect(specOf(written)).toEqual({ name: "web", image: "nginx", ...expected });
  });

  test("any words come back from a command that quotes them as a shell needs", () => {
    const quoted = (text: string) => `'${text.replaceAll("'", String.raw`'\''`)}'`;
    const property = fc.property(fc.array(fc.string(), { minLength: 1 }), (words) => {
      expect(specOf({ command: words.map(quoted).join(" ") }).command).toEqual(words);
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });
});

test.each([
  [{ name: "x" }, "2 to 200 letters"],
  [{ name: "hunter2.lightfoot-original" }, "sets aside"],
  [{ image: "https://hunter2/web" }, "must be an image's name"],
  [{ image: "Hunter2" }, "must be an image's name"],
  [{ image: "a".repeat(64) }, "an id cannot be pulled"],
  [{ image: `${"a-".repeat(100_000)}!` }, "must be an image's name"],
  [{ command: "echo 'hunter2" }, "unclosed quote"],
  [{ command: "hunter2 && serve" }, "only a shell understands"],
  [{ command: [] }, "only beside an entrypoint"],
  [{ entrypoint: [] }, "only beside a command"],
  [{ environment: ["hunter2"] }, "no value"],
  [{ environment: { A: null } }, "no value"],
  [{ environment: ["A =hunter2"] }, "has a name that is empty, or holds a space"],
  [{ env_file: "hunter2.env" }, "absolute path"],
  [{ labels: { "dev.lightfoot.step": "hunter2" } }, "marks the containers"],
  [{ ports: ["hunter2:80:80"] }, "IP address"],
  [{ ports: ["80:65536"] }, "1 to 65535"],
  [{ ports: ["80:80/hunter2"] }, "tcp, udp or sctp"],
  [{ ports: ["80:80-81"] }, "same length"],
  [{ ports: [80], network_mode: "host" }, "cannot be published"],
  [{ volumes: ["./hunter2:/a"] }, "absolute path on the machine"],
  [{ volumes: ["hunter2"] }, "absolute path in the container"],
  [{ volumes: ["/a:/a:hunter2"] }, "may end only in"],
  [{ volumes: ["/a:/a:ro,rw"] }, "both ro and rw"],
  [{ volumes: ["hunter2/a:/a"] }, "must name its volume"],
  [{ volumes: ["/a:/x", "db:/x/"] }, "volumes.1 has the same target"],
  [{ volumes: [{ type: "volume", target: "/a", bind: {} }] }, "its type must be bind"],
  [{ networks: ["host"] }, "cannot hold host or none"],
  [{ networks: { bridge: { aliases: ["hunter2"] } } }, "on bridge"],
  [{ networks: ["a"], network_mode: "host" }, "together with networks"],
  [{ restart: "hunter2" }, "must be no, always"],
  [{ user: "" }, "must be a user"],
  [{ devices: ["/dev/a:/dev/b:hunter2"] }, "some of r, w and m"],
  [{ extra_hosts: ["db=hunter2"] }, "an IP address or host-gateway"],
  [{ mem_limit: 512 }, "at least 6m"],
  [{ mem_limit: "hunter2" }, "must be a size"],
  [{ cpus: -1 }, "number of CPUs"],
  [{ stop_grace_period: 10 }, "with its unit"],
])("bad input %# is refused without being quoted", (written, words) => {
  expect(() => specOf(written)).toThrow(words);
  expect(() => specOf(written)).not.toThrow(/hunter2/i);
});

describe("the consumer", () => {
  test("reads its bind mounts, but no socket, kernel folder, volume or env file", () => {
    const unread = ["/run/docker.sock:/s", "/proc:/p", "/sys/fs:/y", "/dev/shm:/d", "/:/host:ro", "db:/db"];
    const volumes = ["/etc/a.conf:/a:ro", "/etc/a.conf:/b:ro", "/system:/data", ...unread];
    expect(consumerOf({ volumes, env_file: "/a.env" })?.reads).toEqual([
      { path: "/etc/a.conf", onChange: "restart", mounted: true },
      { path: "/system", onChange: "restart", mounted: true },
    ]);
  });

  test("lets its own read of a mounted path decide, and remembers that the path is mounted", () => {
    const reads = [{ path: "/etc/a/", onChange: "reload" }, { path: "/etc/b" }];
    expect(consumerOf({ volumes: ["/etc/a:/a"], reads })?.reads).toEqual([
      { path: "/etc/a", onChange: "reload", mounted: true, isNamed: true },
      { path: "/etc/b", onChange: "restart" },
    ]);
  });

  test("is sensitive, with its health check, when its entry read a secret", () => {
    expect(consumerOf({ health: { tcp: 80 } }, true)).toMatchObject({
      type: "container",
      name: "web",
      modules: ["app"],
      sensitive: true,
      health: [{ probe: { tcp: { port: 80 } }, sensitive: true }],
    });
  });
});

test.each([
  ["nginx:1.27", "docker.io"],
  ["team/web", "docker.io"],
  ["index.docker.io/team/web", "docker.io"],
  ["localhost/web", "localhost"],
  [`registry.mesh:5000/a/b:1@sha256:${"0".repeat(64)}`, "registry.mesh:5000"],
])("%s uses the registry %s", (image, host) => {
  expect(lower(containers, { name: "web", image }).uses).toEqual([`registry ${host}`]);
});
