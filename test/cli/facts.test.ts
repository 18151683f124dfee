import * as os from "node:os";
import { describe, expect, test } from "vitest";
import { SettledFacts } from "../../src/apps/agent/settled-facts.ts";
import { lastingAddresses, roundedUpMemory } from "../../src/machine/host/real-facts.ts";
import { systemOf } from "../../src/model/facts.ts";
import { lightfoot } from "../support/cli.ts";
import { asText, loggingService, module } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const ROCKY = 'NAME="Rocky Linux"\nID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="9.4"\n';

const machineNamed = (name, spec, labels = {}) => ({
  ...module(name, spec),
  kind: "Machine",
  metadata: { name, labels },
});
const pool = (name, vars, matchLabels = {}) => ({
  ...module(name, { moduleSelector: {}, machineSelector: { matchLabels }, vars }),
  kind: "Pool",
});
const printing = (content, more = {}) =>
  module("m", { files: [{ path: "/etc/out", template: true, content }], ...more });

test.each([
  ['ID=debian\nVERSION_ID="12"\nVERSION_CODENAME=bookworm\n', "debian debian 12 bookworm"],
  [
    'PRETTY_NAME="Debian GNU/Linux trixie/sid"\nVERSION_CODENAME=trixie\nID=debian\n',
    "debian debian  trixie",
  ],
  ['VERSION_ID="22.04"\nVERSION_CODENAME=jammy\nID=ubuntu\nID_LIKE=debian\n', "ubuntu debian 22.04 jammy"],
  ['ID=linuxmint\nID_LIKE="ubuntu debian"\nVERSION_ID="22"\n', "linuxmint debian 22 "],
  [ROCKY, "rocky redhat 9.4 "],
  ['ID="rhel"\nID_LIKE="fedora"\nVERSION_ID="8.10"\n', "rhel redhat 8.10 "],
  ['ID="amzn"\nID_LIKE="fedora"\nVERSION_ID="2023"\n', "amzn redhat 2023 "],
  ['ID=fedora\nVERSION_ID=40\nVERSION_CODENAME=""\nVARIANT_ID=server\n', "fedora redhat 40 "],
  ['ID="opensuse-leap"\nID_LIKE="suse opensuse"\nVERSION_ID="15.6"\n', "opensuse-leap suse 15.6 "],
  ['ID="sles"\nVERSION_ID="12.3"\n', "sles suse 12.3 "],
  ["ID=arch\nBUILD_ID=rolling\n", "arch arch  "],
  ["ID=alpine\nVERSION_ID=3.20.3\n", "alpine alpine 3.20.3 "],
  ["\uFEFFID='gentoo' \r\n# ID=debian\r\nVERSION_ID='2.15'", "gentoo gentoo 2.15 "],
])("os-release %j gives %j", (text, expected) => {
  expect(Object.values(systemOf(text)).join(" ")).toBe(expected);
});

test("usable memory is rounded up to what is installed", () => {
  const usable = [457, 481, 937, 976, 3790, 3919, 7751, 15_610, 15_995, 24_102, 64_180, 2048];
  expect(usable.map(roundedUpMemory)).toEqual([
    512, 512, 1024, 1024, 4096, 4096, 8192, 16_384, 16_384, 24_576, 65_536, 2048,
  ]);
});

test("addresses leave out those of guests, and those that come and go", () => {
  const v4 = (...cidrs) =>
    cidrs.map((cidr) => ({ cidr, address: cidr.split("/")[0], family: "IPv4", internal: false }));
  const interfaces = {
    lo: v4("127.0.0.1/8", "192.0.2.80/32"),
    eth0: v4("10.0.0.20/24", "10.0.0.100/24", "203.0.113.9/32", "169.254.3.3/16"),
    "eth0:vip": v4("10.0.0.101/24"),
    eth1: v4("198.51.100.7/32", "198.51.100.99/32"),
    br0: v4("9.9.0.2/24"),
    docker0: v4("172.17.0.1/16"),
    "br-0123456789ab": v4("172.18.0.1/16"),
    shop: v4("172.19.0.1/16"),
  };
  const inet6 = [
    "20010db8000000000000000000000020 02 40 00 80     eth0",
    "20010db8000000000000000000000003 02 40 00 c0     eth0",
    "20010db800000000aaaabbbbccccdddd 02 40 00 01     eth0",
    "20010db8000000000000000000000100 02 80 00 82     eth0",
    "fe800000000000000000000000000001 02 40 20 80     eth0",
    "fd000000000000000000000000000001 05 40 00 82  docker0",
    "00000000000000000000000000000001 01 80 10 80       lo",
    "",
  ].join("\n");
  const ports = (name) => ({ br0: ["eth2", "vnet0"], shop: ["veth1a2b3c"] })[name];
  expect(lastingAddresses(interfaces, inet6, ports)).toEqual([
    "9.9.0.2",
    "10.0.0.20",
    "198.51.100.7",
    "2001:db8::3",
    "2001:db8::20",
  ]);
});

describe("on one machine", () => {
  test("facts come from the root, and only one that is read restarts anything", async () => {
    const machine = new Machine({ "/usr/lib/os-release": ROCKY });
    machine.link("/etc/os-release", "/usr/lib/os-release");
    const documents = printing("{{ machine.facts.family }} {{ machine.facts.cpus }}", {
      services: [loggingService("app", ["/etc/out"])],
    });
    expect((await machine.apply(documents)).code).toBe(0);
    expect(machine.read("/etc/out")).toBe(`redhat ${os.cpus().length}`);
    expect((await machine.json("facts")).json.facts).toMatchObject({ os: "rocky", version: "9.4" });
    machine.takeLog();

    machine.write("/usr/lib/os-release", ROCKY.replace("9.4", "9.5"));
    await machine.run("apply");
    expect(machine.takeLog()).toEqual([]);
    machine.write("/usr/lib/os-release", "ID=debian\n");
    await machine.run("apply");
    expect(machine.takeLog()).toEqual(["restart app"]);
  });

  test("a Pool's vars are defaults, which are kept until the Pool drops them", async () => {
    const machine = new Machine();
    const name = os.hostname().toLowerCase();
    const template = [
      "{{ machine.vars | json }} {{ machine.groups | json }} {{ machine.facts.os }}",
      '{% assign db = machines | find_exp: "m", "m.groups contains \'db\'" %}{{ db.vars.port }}',
    ].join("\n");
    const documents = [
      printing(template),
      machineNamed(
        name,
        { groups: ["web", "eu"], vars: { tls: { on: true } }, facts: { os: "pinned" } },
        { role: "web" },
      ),
      machineNamed("zz-db", { groups: ["db"] }, { role: "db" }),
      pool("web", { port: 80, tls: { on: false, days: 9 } }, { role: "web" }),
      pool("db", { port: 5432 }, { role: "db" }),
    ];
    await machine.apply(documents);
    expect(machine.read("/etc/out")).toBe('{"port":80,"tls":{"on":true}} ["eu","web"] pinned\n5432');
    expect((await machine.run("status")).code).toBe(0);
    await machine.apply(pool("web", undefined, { role: "web" }));
    expect(machine.read("/etc/out")).toMatch(/^\{"tls":\{"on":true\}\} /);
  });

  test("a whole machine prints without its facts, and the others without their vars", async () => {
    const machine = new Machine();
    await machine.apply([
      printing("{{ machine | json }} {{ machines | json }} {{ machine.groups.size }}"),
      machineNamed("a", { vars: { x: 1 } }),
    ]);
    expect(machine.read("/etc/out")).toBe(
      '{"name":"a","labels":{},"vars":{"x":1}} [{"name":"a","labels":{}}] 0',
    );
  });
});

test("validate does not take this computer's facts for another Machine's", async () => {
  const branching = printing('{% if machine.facts.family == "debian" %}apt{% endif %}');
  const validate = async (...documents) =>
    (await lightfoot(["validate", "-f", "-"], { input: asText([branching, ...documents]) })).stdout;
  const [alone, elsewhere, declared, beside] = await Promise.all([
    validate(),
    validate(machineNamed("far-away", {})),
    validate(machineNamed("far-away", { facts: { family: "suse" } })),
    validate(
      machineNamed(os.hostname(), {}),
      machineNamed("far-away", {}, { role: "web" }),
      pool("web", {}, { role: "web" }),
    ),
  ]);
  expect(alone).toBe("1 document, no errors.\n");
  expect(elsewhere).toMatch(/needs machine.facts.family, which only that machine knows.*spec\.facts/);
  expect(beside).toContain("which only that machine knows");
  expect(declared).toBe("2 documents, no errors.\n");
});

test("the agent takes the addresses as known once they have settled", () => {
  const seen = (...readings) => {
    const settled = new SettledFacts();
    return readings.map(([seconds, ...addresses]) =>
      settled.of({ addresses }, seconds * 1000).addresses?.join(),
    );
  };
  expect(seen([10, "a"], [25, "a", "b"], [50, "a", "b"], [60, "a", "b"])).toEqual([
    undefined,
    undefined,
    undefined,
    "a,b",
  ]);
  expect(seen([900, "a"], [910, "b"], [920, "a"], [960, "a"])).toEqual(["a", undefined, undefined, "a"]);
});
