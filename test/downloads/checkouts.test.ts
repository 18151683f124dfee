import { execFileSync, spawn } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { asText, loggingService, module } from "../support/documents.ts";
import { traced } from "../support/faults.ts";
import { Machine, scratchFolder, STATE } from "../support/machine.ts";
import { lastSaved, serve, statusOf, treeAt } from "./support.ts";

const git = (folder, ...words) =>
  execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.org", "-C", folder, ...words], {
    encoding: "utf8",
    stdio: "pipe",
  }).trim();

/** A repository behind git's own HTTP backend. With a `login`, it asks for that. */
async function origin(login?) {
  const folder = scratchFolder();
  git(folder, "init", "-q", "-b", "main");
  const server = await serve({
    "*"(request, response) {
      if (login && request.headers.authorization !== `Basic ${btoa(login)}`)
        return response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
      const [PATH_INFO, QUERY_STRING = ""] = request.url.split("?");
      const { method: REQUEST_METHOD, headers } = request;
      const env = {
        PATH: process.env.PATH,
        GIT_PROJECT_ROOT: folder,
        GIT_HTTP_EXPORT_ALL: "1",
        PATH_INFO,
        QUERY_STRING,
        REQUEST_METHOD,
      };
      const backend = spawn("git", ["http-backend"], {
        env: { ...env, CONTENT_TYPE: headers["content-type"], GIT_PROTOCOL: headers["git-protocol"] },
      });
      request.pipe(backend.stdin.on("error", () => undefined));
      response.socket.write("HTTP/1.1 200 OK\r\nConnection: close\r\n");
      backend.stdout.pipe(response.socket);
    },
  });
  const commit = (files) => {
    for (const [name, text] of Object.entries(files)) {
      fs.mkdirSync(dirname(join(folder, name)), { recursive: true });
      fs.writeFileSync(join(folder, name), text);
    }
    git(folder, "add", "-A");
    git(folder, "commit", "-q", "-m", "change");
    return git(folder, "rev-parse", "HEAD");
  };
  const repository = `${server.origin}/.git`;
  const app = (fields, beside = {}) =>
    module("app", { checkouts: [{ path: "/srv/app", repository, ...fields }], ...beside });
  return { folder, server, commit, repository, app };
}

const headOf = (machine) => git(machine.path("/srv/app"), "rev-parse", "HEAD");

test("a branch moves at an apply and at no other time, and a build runs only when its sources change", async () => {
  const { server, commit, repository, app } = await origin();
  const first = commit({ "src/main": "1", README: "a" });
  const build = {
    name: "build",
    run: ["sh", "-c", "mkdir -p out; cp src/main out; echo build >> ../../log"],
    cwd: "/srv/app",
    reads: [{ path: "/srv/app/src" }],
    writes: ["/srv/app/out"],
  };
  const document = app(
    { ref: "main" },
    { commands: [build], services: [loggingService("app", ["/srv/app/out"])] },
  );
  const machine = new Machine();
  expect(statusOf(await machine.apply(document))).toBe("Ready AsDeclared");
  expect([headOf(machine), machine.takeLog()]).toEqual([first, ["build", "restart app"]]);
  expect(git(machine.path("/srv/app"), "status", "--short")).toBe("?? out/");
  expect(git(machine.path("/srv/app"), "remote", "get-url", "origin")).toBe(repository);

  const second = commit({ README: "b" });
  server.requests.length = 0;
  expect((await machine.json("status")).json).toMatchObject({ modules: [{ state: "Ready" }], warnings: [] });
  expect([server.requests, headOf(machine)]).toEqual([[], first]);
  expect((await machine.run("plan")).stdout).toContain(
    `main ${first.slice(0, 12)} -> ${second.slice(0, 12)}`,
  );
  await machine.run("apply");
  expect([treeAt(machine, "/srv/app"), machine.takeLog()]).toEqual([
    { "src/main": "1", README: "b", "out/main": "1" },
    [],
  ]);

  commit({ "src/main": "2" });
  await machine.run("apply");
  expect([machine.read("/srv/app/out/main"), machine.takeLog()]).toEqual(["2", ["build", "restart app"]]);
  server.stop();
  expect(statusOf(await machine.json("apply"))).toBe("Blocked CheckoutFailed");
  expect((await machine.run("rollback")).code).toBe(0);
  expect([headOf(machine), machine.read("/srv/app/out/main")]).toEqual([second, "1"]);
});

test("a tag, a commit and the default branch are checked out, and a tag is not asked for again", async () => {
  const { folder, server, commit, repository } = await origin();
  const first = commit({ a: "1" });
  git(folder, "tag", "-a", "-m", "one", "v1");
  const second = commit({ a: "2" });
  commit({ a: "3" });
  const refs = { tag: "v1", whole: second, short: first.slice(0, 9), head: undefined, unknown: "v9" };
  const documents = Object.entries(refs).map(([name, ref]) =>
    module(name, { checkouts: [{ path: `/srv/${name}`, repository, ref }] }),
  );
  const machine = new Machine();
  const { json } = await machine.apply([
    ...documents,
    module("local", { checkouts: [{ path: "/srv/local", repository: folder, ref: "v1" }] }),
  ]);
  expect([...Object.keys(refs), "local"].map((name) => machine.read(`/srv/${name}/a`))).toEqual([
    "1",
    "2",
    "1",
    "3",
    undefined,
    "1",
  ]);
  expect(json.modules.find(({ name }) => name === "unknown")).toMatchObject({
    state: "Failed",
    reason: "UnknownRef",
  });
  expect(git(machine.path("/srv/tag"), "describe")).toBe("v1");
  server.requests.length = 0;
  await machine.apply(documents.slice(0, 3));
  expect(server.requests).toEqual([]);
});

test("local work is drift, and a force saves it; a clone of the same commit is adopted", async () => {
  const { folder, commit, app } = await origin();
  const first = commit({ a: "1" });
  const machine = new Machine();
  git(machine.root, "clone", "-q", folder, "srv/app");
  const found = machine.snapshot();
  const second = commit({ a: "2" });
  expect(statusOf(await machine.apply(app({ ref: second })))).toBe("Held Found");
  expect(statusOf(await machine.apply(app({ ref: first })))).toBe("Ready AsDeclared");
  expect(machine.snapshot()).toEqual(found);
  await machine.apply(app({ ref: second }));

  machine.write("/srv/app/a", "mine");
  git(machine.path("/srv/app"), "stash");
  expect((await machine.run("plan")).stdout).toContain(".git: it has a local branch or a stash");
  machine.write("/srv/app/a", "hotfix");
  git(machine.path("/srv/app"), "commit", "-qam", "hotfix");
  expect(statusOf(await machine.json("status"))).toBe("Drifted Drift");
  await machine.run("force", "app");
  expect([headOf(machine), machine.read("/srv/app/a")]).toEqual([second, "2"]);
  const saved = machine.path(await lastSaved(machine));
  expect([git(saved, "show", "HEAD:a"), git(saved, "show", "stash:a")]).toEqual(["hotfix", "mine"]);
  await machine.run("release", "app");
  expect(machine.snapshot()).toEqual(found);
});

test("local work in a found clone holds its module, and a branch that is only behind does not", async () => {
  const { folder, commit, app } = await origin();
  const first = commit({ a: "1" });
  git(folder, "tag", "v1");
  commit({ a: "2" });
  const machine = new Machine();
  git(machine.root, "clone", "-q", folder, "srv/app");
  const inClone = (...words) => git(machine.path("/srv/app"), ...words);
  const last = commit({ a: "3" });
  git(folder, "tag", "v2");
  inClone("fetch", "-q");
  inClone("checkout", "-q", "-b", "fix/it", "v1");
  inClone("commit", "-q", "--allow-empty", "-m", "mine");
  inClone("checkout", "-q", "v1");
  inClone("remote", "add", "fork", "/elsewhere");
  machine.write("/srv/app/.git/hooks/post-merge", "#!/bin/sh");
  const held = await machine.given("apply", app({ ref: "v1" }));
  expect(held.stdout).toMatch(
    /Held[^]*it has the unpushed branch fix\/it, the remote fork, the hook post-merge/,
  );

  inClone("branch", "-D", "fix/it");
  inClone("remote", "remove", "fork");
  machine.remove("/srv/app/.git/hooks/post-merge");
  expect(statusOf(await machine.apply(app({ ref: "v1" })))).toBe("Ready AsDeclared");
  inClone("branch", "later", inClone("commit-tree", "-m", "mine", "HEAD^{tree}"));
  const drifted = await machine.given("apply", app({ ref: "v2" }));
  expect(drifted.stdout).toMatch(/Drifted[^]*it has the unpushed branch later/);
  expect(drifted.stdout).toContain(`  ${first.slice(0, 12)} -> v2 ${last.slice(0, 12)}`);
  expect(headOf(machine)).toBe(first);
});

test("a login is on no command line and in no clone, and nothing prompts or runs a hook", async () => {
  const { folder, commit, repository, app } = await origin("deploy:hunter@2");
  const id = commit({ a: "1\n", ".gitmodules": '[submodule "lib"]\npath = lib\nurl = ../lib\n' });
  git(folder, "update-index", "--add", "--cacheinfo", `160000,${id},lib`);
  git(folder, "commit", "-qm", "a submodule");
  const machine = new Machine();
  machine.write("/home/hooks/post-checkout", `#!/bin/sh\ntouch ${machine.path("/hooked")}\n`, 0o755);
  machine.write("/home/.gitconfig", `[core]\nhooksPath = ${machine.path("/home/hooks")}\nautocrlf = true\n`);
  const env = { HOME: machine.path("/home"), GIT_DIR: join(folder, ".git") };
  const withLogin = (password) => app({ repository: repository.replace("//", `//deploy:${password}@`) });
  const refused = await machine.start(["apply", "-f", "-", "--json"], {
    input: asText(withLogin("hunter1")),
    env,
  }).result;
  expect(statusOf(refused)).toBe("Blocked CheckoutFailed");
  const { result, steps } = await traced(machine, ["apply"], withLogin("hunter%402"), { env });
  expect([
    machine.read("/srv/app/a"),
    fs.readdirSync(machine.path("/srv/app/lib")),
    machine.has("/hooked"),
  ]).toEqual(["1\n", [], false]);
  const everything = [
    refused.output,
    result.output,
    ...steps,
    machine.read("/srv/app/.git/config"),
    machine.read(`${STATE}/ledger.json`),
  ];
  expect(everything.join()).not.toContain("hunter");
});
