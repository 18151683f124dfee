import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import tar from "tar-stream";
import { onTestFinished } from "vitest";
import { scratchFolder } from "../support/machine.ts";

export const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** A server on loopback. A route is a body, or a handler. `requests` has the path of each request. */
export async function serve(routes = {}, tls?) {
  const requests: string[] = [];
  const handle = (request, response) => {
    requests.push(request.url);
    const route = routes[request.url.replace(/\?.*/, "")] ?? routes["*"];
    if (typeof route === "function") route(request, response);
    else response.writeHead(route === undefined ? 404 : 200).end(route);
  };
  const server = tls ? https.createServer(tls, handle) : http.createServer(handle);
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const stop = () => void server.close().closeAllConnections();
  onTestFinished(stop);
  const origin = `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}`;
  /** Serves the bytes, and gives the fields of an entry for them. */
  const offer = (bytes, path = `/${sha256(bytes).slice(0, 8)}`) => {
    routes[path] = bytes;
    return { url: origin + path, sha256: sha256(bytes) };
  };
  return { origin, routes, requests, offer, stop, server };
}

/** A tar with exactly these members. Each is a file's text, or a header with an optional `text`. */
export function tarOf(members) {
  const pack = tar.pack();
  for (const [name, member] of Array.isArray(members) ? members : Object.entries(members)) {
    const { text, ...header } = typeof member === "string" ? { text: member } : member;
    pack.entry({ name, mtime: new Date(0), ...header }, text);
  }
  pack.finalize();
  return buffer(pack);
}

/** What a shell command prints, when it is run in a folder with these files. */
export function madeBy(command, files = {}) {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, name)), { recursive: true });
    fs.writeFileSync(join(folder, name), text);
  }
  return execFileSync("sh", ["-ec", `umask 022; ${command}`], { cwd: folder, maxBuffer: 2 ** 28 });
}

/** What a program finds in the folder: each file's text, also through links. */
export function treeAt(machine, top) {
  const found = {};
  const visit = (path) => {
    const full = machine.path(join(top, path));
    if (!fs.statSync(full).isDirectory()) found[path] = fs.readFileSync(full, "utf8");
    else for (const name of fs.readdirSync(full)) if (name !== ".git") visit(join(path, name));
  };
  visit("");
  return found;
}

export const namesIn = (machine, folder) => (machine.has(folder) ? fs.readdirSync(machine.path(folder)) : []);

/** Where the history says that the last force saved what it overwrote. */
export const lastSaved = async (machine) =>
  (await machine.json("history")).json.entries.at(-1).overrides[0].saved.slice(machine.root.length);

export const statusOf = ({ json }) => `${json.modules[0].state} ${json.modules[0].reason}`;

/** These tests' own servers are never behind the proxy of whoever runs them. */
for (const name of Object.keys(process.env))
  if (/^(npm_config_)?(https?|all|no)_?proxy$/i.test(name)) delete process.env[name];
