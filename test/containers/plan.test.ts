import { describe, expect, test } from "vitest";
import { bytesOfText } from "../../src/model/bytes.ts";
import { VOLUMES_LABEL, type Mount } from "../../src/model/container.ts";
import { formerOf, lostSettings, mountsAfter } from "../../src/machine/primitives/container/adoption.ts";
import {
  restorable,
  runtimeBlast,
  wokenByRestart,
  type RuntimeAction,
} from "../../src/machine/primitives/container/blast.ts";
import {
  declaredFields,
  differences,
  settingsOf,
} from "../../src/machine/primitives/container/differences.ts";
import { environmentOf } from "../../src/machine/primitives/container/environment.ts";
import { guestsOf } from "../../src/machine/primitives/container/guests.ts";
import { inspected } from "./inspected.ts";
import { specOf } from "./lowering.ts";

const volume = (source: string, target: string): Mount => ({
  type: "volume",
  source,
  target,
  readOnly: false,
});
const port = (hostIp: string, published: string) => ({ hostIp, published, target: 80, protocol: "tcp" });

describe("differences", () => {
  test("spelling, order and what is not declared make none", () => {
    const spec = specOf({ ports: ["81:80", "82:80"], cap_add: ["cap_kill", "chown"], volumes: ["/data"] });
    const container = inspected("web", {
      image: "docker.io/library/nginx:latest",
      ports: [port("0.0.0.0", "82"), port("", "81")],
      capAdd: ["CHOWN", "KILL"],
      volumes: [volume("anonymous", "/data"), volume("other", "/other")],
      environment: { PATH: "/bin", A: "1" },
      restart: "always",
    });
    expect(differences(spec, { A: "1" }, container)).toEqual([]);
  });

  test("each declared field that differs is named, with no value", () => {
    const spec = specOf({
      image: "nginx:2",
      ports: ["127.0.0.1:81:80"],
      volumes: ["db:/data:ro"],
      networks: { back: { aliases: ["www"] } },
      logging: { options: { "max-file": 1 } },
      cpus: 1,
    });
    const container = inspected("web", { ports: [port("", "81")], volumes: [volume("db", "/data")] });
    const fields = [
      "image",
      "environment.A",
      "ports",
      "volumes./data",
      "networks",
      "networks.back.aliases.www",
      "logging.options.max-file",
      "cpus",
    ];
    expect(differences(spec, { A: "hunter2" }, container)).toEqual(fields);
    expect(declaredFields(spec, { A: "hunter2" })).toEqual(fields);
  });

  test("settings follow docker update, and not a restart", () => {
    const settings = settingsOf(inspected("web"));
    expect(settingsOf(inspected("web", {}, { pid: 9, startedAt: "later" }))).toEqual(settings);
    expect(settingsOf(inspected("web", {}, { limits: { "--pids-limit": 5 } }))).not.toEqual(settings);
  });
});

describe("adoption", () => {
  test("volumes are carried over, unless the declaration names another for the place", () => {
    const inherited = [volume("anonymous", "/a"), volume("named", "/b"), volume("old", "/c")];
    expect(mountsAfter(specOf({ volumes: ["/a", "new:/c"] }), inherited)).toEqual([
      volume("anonymous", "/a"),
      volume("named", "/b"),
      volume("new", "/c"),
    ]);
  });

  test("a volume that was mounted only because it was declared is not carried over", () => {
    const volumes = [volume("anonymous", "/data"), volume("db", "/data/db")];
    const ours = inspected("web", { volumes, labels: { [VOLUMES_LABEL]: '["/data/db"]' } });
    expect(formerOf(ours).volumes).toEqual([volume("anonymous", "/data")]);
  });

  test("what would be lost is named, but not what the image gave or what is declared", () => {
    const image = {
      ...inspected("image", { command: ["serve"], environment: { PATH: "/bin" } }).config,
      id: "sha256:0",
      extras: {},
    };
    const found = inspected(
      "web",
      {
        command: ["serve"],
        environment: { PATH: "/bin", KEPT: "old", TOKEN: "hunter2" },
        volumes: [volume("kept", "/a"), volume("old", "/b"), { ...volume("/srv", "/c"), type: "bind" }],
        ports: [port("", "81")],
        restart: "always",
      },
      { extras: { "--privileged": true } },
    );
    expect(lostSettings(specOf({ environment: { KEPT: "new" }, volumes: ["new:/b"] }), found, image)).toEqual(
      ["environment.TOKEN", "ports.81:80/tcp", "volumes./b", "volumes./c", "restart", "--privileged"],
    );
  });
});

describe("the blast of the runtime", () => {
  const stopped = { running: false };
  const all = [
    inspected("always", { restart: "always" }),
    inspected("no"),
    inspected("on-failure", { restart: "on-failure:3" }),
    inspected("rm", {}, { autoRemove: true }),
    inspected("needs-no", { restart: "always", networkMode: "container:no" }, { dependsOn: ["no"] }),
    inspected("needs-rm", { restart: "always" }, { dependsOn: ["rm"] }),
    inspected("pod", { labels: { "io.kubernetes.pod.uid": "1" } }),
    inspected("asleep", { restart: "always" }, stopped),
    inspected("unborn", { restart: "always" }, { ...stopped, startedAt: undefined }),
  ];
  const fates = (action: RuntimeAction, liveRestore: boolean, swarm = false, version = "26.1.5+dfsg1") =>
    runtimeBlast({ swarm, version }, all, action, liveRestore, "why").map(
      ({ target, returns }) => `${target} ${returns}`,
    );

  test("each running container has a fate, which follows those that it depends on", () => {
    expect(fates("restart", false)).toEqual([
      "container:always itself",
      "container:needs-no restored",
      "container:needs-rm never",
      "container:no restored",
      "container:on-failure restored",
      "container:pod itself",
      "container:rm never",
    ]);
    expect(fates("stop", false).filter((fate) => fate.endsWith("never"))).toHaveLength(7);
  });

  test("live-restore spares them all, except in a swarm or a reboot", () => {
    expect(fates("restart", true)).toEqual([]);
    expect(fates("restart", true, true)).toEqual(fates("restart", false));
    expect(fates("reboot", true)).toEqual(fates("restart", false));
  });

  test.each([
    ["20.10.24+dfsg1", ["container:rm never"]],
    ["24.0.7", ["container:rm never"]],
    ["dev", ["container:rm never"]],
    ["24.0.8", []],
    ["25.0.0-rc.1", []],
  ])("with live-restore, a restart of Docker %s loses %j", (version, lost) => {
    expect(fates("restart", true, false, version)).toEqual(lost);
  });

  test("we restore neither an orchestrator's containers nor the lost", () => {
    const ids = restorable(all);
    expect(all.filter(({ id }) => ids.includes(id)).map(({ name }) => name)).toEqual([
      "always",
      "no",
      "on-failure",
      "needs-no",
    ]);
  });

  test("a restart wakes a stopped container with the policy always, if it ever ran", () => {
    expect(wokenByRestart(all)).toEqual(["asleep"]);
  });

  test("a container's guests are those in its network", () => {
    expect(guestsOf("no", all, "restart").map(({ container }) => container.name)).toEqual(["needs-no"]);
  });
});

describe("the environment", () => {
  const files = new Map([
    ["/a.env", '\uFEFF# note\r\nA=1\r\nB=1\r\nQUOTED="x y"\r\nBARE\r\n'],
    ["/b.env", "B=2\nC=2"],
  ]);
  const variablesOf = (fields: object) =>
    environmentOf(specOf(fields), (path) =>
      files.has(path) ? bytesOfText(files.get(path) ?? "") : undefined,
    );

  test("each env file is over the one before, and declared variables are over all", () => {
    const env_file = ["/a.env", "/b.env", { path: "/none.env", required: false }];
    expect(variablesOf({ env_file, environment: { C: 3 } })).toEqual({
      A: "1",
      B: "2",
      C: "3",
      QUOTED: '"x y"',
    });
  });

  test("a missing env file is named", () => {
    expect(() => variablesOf({ env_file: "/none.env" })).toThrow("/none.env, an env_file of container web");
  });
});
