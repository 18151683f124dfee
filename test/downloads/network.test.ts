import * as fs from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lightfoot } from "../support/cli.ts";
import { asText, loggingService, module } from "../support/documents.ts";
import { Machine, scratchFolder, STATE } from "../support/machine.ts";
import { madeBy, namesIn, serve, sha256 } from "./support.ts";

const tool = (fields, name = "tool") => module(name, { downloads: [{ path: `/srv/${name}`, ...fields }] });
const applyWith = (machine, documents, env) =>
  machine.start(["apply", "-f", "-", "--json"], { input: asText(documents), env }).result;
const redirect = (location) => (_, response) => response.writeHead(302, { location }).end();

test("a wrong checksum, a 404 and a stalled or cut connection change nothing, and stop nothing", async () => {
  const server = await serve({
    "/other": "something else",
    "/mute": () => undefined,
    "/stalls": (_, response) => response.writeHead(200).write("ne"),
    "/cut": (_, response) =>
      response.writeHead(200, { "content-length": 3 }).write("ne", () => response.destroy()),
    "/loop": redirect("/loop"),
    "/file": redirect("file:///etc/motd"),
    "/large": (_, response) => response.writeHead(200).write("x".repeat(2000)),
  });
  const outcomes = {
    other: /^Failed ChecksumMismatch .*has the sha256 f41f3fa6/,
    missing: /^Failed DownloadFailed .*answered 404/,
    mute: /^Blocked DownloadFailed .*silent for 0.3s/,
    stalls: /^Blocked DownloadFailed .*silent for 0.3s/,
    cut: /^Blocked DownloadFailed .*was cut/,
    loop: /^Failed DownloadFailed .*more than 10 times/,
    file: /^Failed DownloadFailed .*no http or https URL/,
    large: /^Failed DownloadFailed .*larger than 1 KiB/,
  };
  const modules = (fieldsOf, content) =>
    Object.keys(outcomes).map((name) =>
      module(name, {
        downloads: [{ path: `/srv/${name}`, ...fieldsOf(name) }],
        files: [{ path: `/etc/${name}.conf`, content }],
        services: [loggingService(name, [`/srv/${name}`, `/etc/${name}.conf`])],
      }),
    );
  const machine = new Machine();
  await machine.apply(modules(() => server.offer("old"), "old"));
  machine.takeLog();
  const before = machine.snapshot();
  const patience = (name) => (name === "mute" || name === "stalls" ? { timeout: "300ms" } : {});
  const { json, code } = await machine.apply(
    modules(
      (name) => ({
        url: `${server.origin}/${name}`,
        sha256: sha256("new"),
        maxSize: "1k",
        ...patience(name),
      }),
      "new",
    ),
  );
  for (const { name, state, reason, message } of json.modules)
    expect.soft(`${state} ${reason} ${message}`).toMatch(outcomes[name]);
  expect([code, machine.snapshot(), machine.takeLog()]).toEqual([1, before, []]);
  expect(server.requests.filter((path) => path === "/other")).toHaveLength(1);
  expect(namesIn(machine, `${STATE}/content/files`)).toEqual([sha256("old")]);
});

test("a login and headers reach only their own server, and are never shown", async () => {
  const heard = {};
  const noting = (name, then) => (request, response) => {
    heard[name] = [request.headers.authorization, request.headers["x-token"]];
    then(request, response);
  };
  const mirror = await serve({ "/file": noting("mirror", (_, response) => response.end("bytes")) });
  const server = await serve({ "/a": redirect("b"), "/b": noting("own", redirect(`${mirror.origin}/file`)) });
  const fields = (path, bytes) => ({
    url: `${server.origin.replace("//", "//user:hunter%402@")}${path}?key=hunter3`,
    headers: { "X-Token": "hunter4" },
    sha256: sha256(bytes),
  });
  const machine = new Machine();
  const documents = [tool(fields("/a", "bytes")), tool(fields("/missing", "other"), "other")];
  const runs = [
    await machine.given("plan", documents, "-v"),
    await machine.apply(documents),
    await machine.json("history"),
  ];
  expect(machine.read("/srv/tool")).toBe("bytes");
  expect(heard).toEqual({
    own: [`Basic ${btoa("user:hunter@2")}`, "hunter4"],
    mirror: [undefined, undefined],
  });
  expect(runs[0].stdout).toContain(`(from ${server.origin}/a)`);
  expect(runs.map(({ output }) => output).join() + machine.read(`${STATE}/ledger.json`)).not.toContain(
    "hunter",
  );
});

test("proxies and the system's CAs are honoured", async () => {
  const pem = madeBy(
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout - 2>/dev/null",
  );
  const SSL_CERT_FILE = join(scratchFolder(), "bundle.pem");
  fs.writeFileSync(SSL_CERT_FILE, pem);
  const [plain, secure] = [await serve(), await serve({}, { key: pem, cert: pem })];
  const seen: string[] = [];
  const note = ({ method, url, headers }) => seen.push(`${method} ${url} ${headers["proxy-authorization"]}`);
  const proxy = await serve({ "*": (request, response) => (note(request), response.end("plain")) });
  proxy.server.on("connect", (request, client) => {
    note(request);
    const onward = connect(secure.server.address().port, "127.0.0.1", () =>
      client.write("HTTP/1.1 200 OK\r\n\r\n"),
    );
    client
      .on("error", () => undefined)
      .pipe(onward)
      .on("error", () => undefined)
      .pipe(client);
  });
  const documents = [tool(plain.offer("plain", "/a"), "plain"), tool(secure.offer("secure"), "secure")];
  const untrusting = await applyWith(new Machine(), documents.slice(1), {});
  expect(untrusting.json.modules[0].message).toContain("its certificate is not trusted");

  const address = proxy.origin.replace("//", "//me:pw@");
  const env = { SSL_CERT_FILE, http_proxy: address, HTTPS_PROXY: address.replace("http://", "") };
  expect((await applyWith(new Machine(), documents, env)).code).toBe(0);
  const login = `Basic ${btoa("me:pw")}`;
  expect(seen.splice(0)).toEqual([
    `GET ${plain.origin}/a ${login}`,
    `CONNECT ${new URL(secure.origin).host} ${login}`,
  ]);
  expect((await applyWith(new Machine(), documents, { ...env, no_proxy: "127.0.0.1" })).code).toBe(0);
  expect([seen, plain.requests]).toEqual([[], ["/a"]]);
});

test("a download waits for the module that brings its server up", async () => {
  const machine = new Machine();
  const server = await serve({
    "/tool": (_, response) => response.writeHead(machine.has("/etc/up") ? 200 : 503).end("bytes"),
  });
  const document = tool({ url: `${server.origin}/tool`, sha256: sha256("bytes") });
  document.spec.needs = ["server"];
  expect(
    (await machine.apply([document, module("server", { files: [{ path: "/etc/up", content: "" }] })])).code,
  ).toBe(0);
  expect(machine.read("/srv/tool")).toBe("bytes");
});

test("bad entries are refused with their place, and `plan --from` shows a new version", async () => {
  const good = { path: "/opt/app", url: "https://example.org/a", sha256: "a".repeat(64) };
  const repository = "https://example.org/a.git";
  const bad = module("bad", {
    downloads: [
      { ...good, url: "ftp://user:hunter2@example.org/a" },
      { ...good, sha256: "abc" },
      { ...good, keep: ["logs"] },
      { ...good, extract: true, keep: ["../etc"] },
      { ...good, headers: { A: "b\r\nC: d" } },
      { ...good, extract: { strip: -1 } },
    ],
    checkouts: [
      { path: "/a", repository: "--upload-pack=x" },
      { path: "/a", repository: "ext::true" },
      { path: "/a", repository: "ssh://-oX=y/a" },
      { path: "/a", repository, ref: "--orphan" },
    ],
  });
  const machine = new Machine();
  const { code, stderr } = await machine.given("apply", bad);
  const places = stderr.match(/(downloads|checkouts)\[\d\]\.\w+/g);
  expect([code, places.map((place) => place.split(".")[1]).join(" ")]).toEqual([
    2,
    "url sha256 keep keep headers extract repository repository repository ref",
  ]);
  expect(stderr).not.toContain("hunter2");

  const version = (digit) =>
    asText(
      module("app", {
        downloads: [{ ...good, sha256: digit.repeat(64), extract: true }],
        checkouts: [{ path: "/srv/a", repository }],
        services: [loggingService("app", ["/opt/app/bin"])],
      }),
    );
  machine.write("/old.yaml", version("a"));
  const compared = await lightfoot(["plan", "-f", "-", "--from", machine.path("/old.yaml")], {
    input: version("b"),
  });
  expect(compared.stdout).toMatch(/~ \/opt\/app\/ +sha256 a{12} -> b{12}[^]*restart app/);
  expect(compared.stdout).not.toContain("/srv/a");
});
