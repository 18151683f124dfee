// Recipes, conditions, facts and secrets from commands, in a fleet.
import { execSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, readlinkSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { gunzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { sha256, tarOf } from "../../downloads/support.ts";
import { recipe, secret } from "../../support/documents.ts";
import { waitUntil } from "../support/cluster.ts";
import { API, Machine, PATIENCE_MS, REVISIONS, startFleet, SYSTEM } from "./fleet.ts";

let fleet;
beforeAll(async () => {
  fleet = await startFleet();
});
afterAll(() => fleet.stop());

async function revisionOf({ name }) {
  const { data } = await fleet.cluster.request("GET", `${REVISIONS}/machine-${name}`);
  return data?.revision ? String(gunzipSync(Buffer.from(data.revision, "base64"))) : "";
}
const printing = (path, content, more = {}) => ({ path, template: true, content, ...more });
const patch = (path, body) => fleet.cluster.request("PATCH", `${API}/${path}`, body);

test.concurrent("a recipe rolls and goes back as a module does, and a slip releases nothing", async () => {
  const pool = await fleet.pool("web", 2);
  const [one, two] = pool.machines;
  await one.join("--group", "edge");
  const site = (version) =>
    recipe("site", {
      parameters: { name: { type: "string" } },
      files: [{ path: "/etc/sites/{{ params.name }}", content: version }],
    });
  const modules = [
    pool.module("sites", {
      use: [{ recipe: "site", forEach: "machine.vars.sites", with: { name: "{{ item }}" } }],
      services: pool
        .app("")
        .spec.services.map((service) => ({ ...service, reads: [{ path: "/etc/sites" }] })),
    }),
    pool.module("edge", {
      when: 'machine.groups contains "edge"',
      files: [{ path: "/etc/edge", content: "edge" }],
    }),
  ];
  const withSites = (...sites) => pool.document({ vars: { sites, ratio: 1.5 }, maxUnavailable: 2 });
  const state = () => ["/etc/sites/a", "/etc/sites/b", "/etc/edge"].flatMap((path) => pool.contents(path));
  await fleet.apply([site("v1"), ...modules, withSites("a", "b")]);
  const { revision } = await pool.until("Updated");
  expect(state()).toEqual(["v1", "v1", "v1", "v1", "edge", undefined]);
  const [sent, restarts] = [await revisionOf(two), pool.entries("down").length];
  expect(sent).not.toMatch(/\{\{|recipe|edge/i);

  await fleet.apply([recipe("spare", { files: [{ path: "/etc/spare", content: "" }] }), withSites("b", "a")]);
  expect([(await pool.until("Updated")).revision, await revisionOf(two)]).toEqual([revision, sent]);
  const preview = await fleet.run(["pool", "plan", "web", "-f", "-", "--json"], site("v2"));
  expect(preview.json).toMatchObject({
    level: "restart",
    groups: [{ changes: 2, machines: ["web-1", "web-2"] }],
  });
  expect(pool.entries("down")).toHaveLength(restarts);

  await fleet.cluster.apply([site("v2")]);
  await waitUntil("both machines have the new recipe", () => !state().includes("v1"), PATIENCE_MS);
  await pool.until("Updated", "Updated");
  await pool.command("rollback");
  await pool.until("Updated", "RolledBack", "Recipe/site");
  const before = state();
  expect(before).toEqual(["v1", "v1", "v1", "v1", "edge", undefined]);

  await patch("pools/web", { spec: { vars: { sites: null } } });
  await pool.until("Stalled", "RenderFailed", "machine.vars.sites, which is missing");
  await patch("machines/web-1", { spec: { groups: ["egde"] } });
  const pruned = await fleet.apply([...modules, withSites("a", "b")], "--prune", "--dry-run");
  expect(pruned.stdout.match(/Recipe\/\w+/g)).toEqual(["Recipe/spare"]);
  await fleet.apply(withSites("a", "b"));
  await pool.until("Stalled", "AwaitingApproval", "releases the left-out module web-edge");
  expect(state()).toEqual(before);
  await pool.stop();
});

test.concurrent(
  "a machine waits until it has reported its facts, and gains no secret by lying about them",
  async () => {
    const pool = await fleet.pool("db", 2, { start: false });
    const [honest, liar] = pool.machines;
    for (const machine of pool.machines) machine.write("/etc/os-release", "ID=rocky\nID_LIKE=rhel\n");
    await honest.start();
    const module = pool.module("it", {
      secrets: [
        { name: "db-shared", from: { command: ["echo", '{"password": "shared-pw", "unused": "CANARY"}'] } },
      ],
      files: [
        printing("/etc/db.conf", "{{ machine.facts.family }} {{ secrets.db-shared.password }}"),
        printing("/etc/debian.conf", "{{ secrets.db-debian.password }}", {
          when: 'machine.facts.family == "debian"',
        }),
      ],
    });
    await fleet.apply(
      [module, secret("db-debian", { password: "CANARY" }), pool.document({ maxUnavailable: 2 })],
      "--strict",
    );
    const waiting = await pool.until("Stalled", "AgentUnreachable", "db-2");
    expect([waiting.Degraded.status, honest.read("/etc/db.conf")]).toEqual(["False", "redhat shared-pw"]);
    await liar.start({ flags: ["--interval", "1s"] });
    await pool.until("Updated");
    const sent = await Promise.all(pool.machines.map(revisionOf));

    liar.write("/etc/os-release", "ID=debian\n");
    await pool.until(
      "Stalled",
      "RenderFailed",
      "depends on machine.facts.family, which a machine could lie about",
    );
    expect(await Promise.all(pool.machines.map(revisionOf))).toEqual(sent);
    expect(sent.join()).not.toMatch(/CANARY|echo/);

    await patch("machines/db-2", { spec: { facts: { family: "debian" } } });
    await pool.until("Updated");
    expect([pool.contents("/etc/debian.conf"), await revisionOf(honest)]).toEqual([
      [undefined, "CANARY"],
      sent[0],
    ]);

    const mark = `${honest.root}.ran`;
    await fleet.cluster.apply([
      pool.module("foreign", { secrets: [{ name: "db-other", from: { command: ["touch", mark] } }] }),
    ]);
    await pool.until("Stalled", "RenderFailed", "comes from a command, which only lightfoot apply -f runs");
    expect(existsSync(mark)).toBe(false);
    await fleet.cluster.request("POST", `${SYSTEM}/secrets`, secret("db-other", { value: "given" }));
    await pool.until("Updated");
    await pool.stop();
  },
);

test.concurrent(
  "trees, downloads, checkouts and commands travel in a revision, and one that is too large is refused",
  async () => {
    const pool = await fleet.pool("cdn", 1);
    const [machine] = pool.machines;
    const source = new Machine(fleet, "cdn-source");
    const logo = randomBytes(100);
    source.write("/www/index.html", "{{ as it is }}");
    source.write("/www/img/logo.png", logo);
    symlinkSync("index.html", `${source.root}/www/latest`);
    const archive = await tarOf({ "tool-1/bin": "downloaded" });
    const server = createServer((request, response) =>
      response.writeHead(request.headers["x-token"] === "t0ken" ? 200 : 403).end(archive),
    );
    await once(server.listen(0, "127.0.0.1").unref(), "listening");
    source.write("/repo/app.js", "checked out");
    const commit =
      "git init -q; git add .; git -c user.name=a -c user.email=a@example.org commit -qm one; git tag v1";
    execSync(commit, { cwd: `${source.root}/repo` });
    const module = pool.module("it", {
      directories: [
        { when: "machine.facts.cpus > 0", path: "/srv/www", source: `${source.root}/www`, exclusive: true },
      ],
      files: [{ path: "/etc/hostname", mode: "0600" }],
      downloads: [
        {
          path: "/opt/tool",
          url: `http://127.0.0.1:${server.address().port}/tool.tar`,
          sha256: sha256(archive),
          extract: { strip: 1 },
          template: true,
          headers: { "X-Token": "{{ secrets.cdn.token }}" },
        },
      ],
      checkouts: [{ path: "/srv/app", repository: `${source.root}/repo`, ref: "v1" }],
      commands: [
        {
          name: "mark",
          run: ["sh", "-c", "echo ran >> marked"],
          check: ["test", "-e", "marked"],
          cwd: "/srv",
        },
      ],
      onFound: "take",
    });
    await fleet.apply([module, secret("cdn", { token: "t0ken" }), pool.document()]);
    await pool.until("Updated");
    const at = (path) => machine.root + path;
    expect([
      machine.read("/srv/www/index.html"),
      readFileSync(at("/srv/www/img/logo.png")),
      readlinkSync(at("/srv/www/latest")),
    ]).toEqual(["{{ as it is }}", logo, "index.html"]);
    expect([machine.read("/srv/marked"), statSync(at("/etc/hostname")).mode & 0o777]).toEqual([
      "ran\n",
      0o600,
    ]);
    expect([machine.read("/opt/tool/bin"), machine.read("/srv/app/app.js")]).toEqual([
      "downloaded",
      "checked out",
    ]);
    server.close();

    writeFileSync(`${source.root}/www/film`, randomBytes(1_090_000));
    const unsendable = await fleet.run(["apply", "-f", "-", "--dry-run"], module);
    expect(unsendable.output).toMatch(
      /cdn-1 will get no revision: the modules are over 1 MiB when compressed/,
    );
    writeFileSync(`${source.root}/www/film`, randomBytes(1_500_000));
    const unstorable = await fleet.run(["apply", "-f", "-"], module);
    expect([unstorable.code, unstorable.output]).toEqual([
      2,
      expect.stringMatching(/Module\/cdn-it: .*over the 1.5 MB/),
    ]);
    await pool.stop();
  },
);
