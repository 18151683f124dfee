import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { lightfoot, start } from "./cli.ts";
import { asText } from "./documents.ts";

/** No test machine is empty. */
const SOMEONE_ELSES = {
  "/etc/hosts": "127.0.0.1\tlocalhost\n10.0.0.5\tbackup.lan backup  # the NAS\n",
  "/etc/docker/daemon.json":
    '{\n    "log-driver": "json-file",\n    "insecure-registries": ["old.lan:5000"]\n}\n',
  "/etc/motd": "Welcome\n",
};

export const STATE = "/var/lib/lightfoot";

export function scratchFolder() {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "lightfoot-test-")));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A folder to give to `--root`, inside a scratch folder of its own. */
export class Machine {
  constructor(files = {}) {
    this.outside = scratchFolder();
    this.root = join(this.outside, "root");
    for (const [path, content] of Object.entries({ ...SOMEONE_ELSES, ...files })) this.write(path, content);
  }

  path = (path) => join(this.root, path);
  read = (path, encoding = "utf8") =>
    this.has(path) ? fs.readFileSync(this.path(path), encoding) : undefined;
  stat = (path) => fs.lstatSync(this.path(path), { throwIfNoEntry: false });
  has = (path) => this.stat(path) !== undefined;
  mode = (path) => this.stat(path).mode & 0o7777;
  remove = (path) => fs.rmSync(this.path(path), { recursive: true, force: true });

  write(path, content, mode) {
    fs.mkdirSync(dirname(this.path(path)), { recursive: true });
    const isNew = !this.has(path);
    fs.writeFileSync(this.path(path), content);
    if (isNew || mode !== undefined) fs.chmodSync(this.path(path), mode ?? 0o644);
  }

  link(path, target) {
    fs.mkdirSync(dirname(this.path(path)), { recursive: true });
    fs.rmSync(this.path(path), { force: true });
    fs.symlinkSync(target, this.path(path));
  }

  /** What the logging services were told since the last call. */
  takeLog() {
    const lines = (this.read("/log") ?? "").split("\n").filter(Boolean);
    this.remove("/log");
    return lines;
  }

  start = (args, options = {}) => start([...args, "--root", this.root], options);
  run = (...args) => lightfoot([...args, "--root", this.root]);
  json = (...args) => this.run(...args, "--json");
  given = (command, documents, ...args) =>
    this.start([command, "-f", "-", ...args], { input: asText(documents) }).result;
  apply = (documents, ...args) => this.given("apply", documents, "--json", ...args);
  plan = (documents, ...args) => this.given("plan", documents, "--json", ...args);

  /** Every path with its mode and contents. `withState` adds the state folder, and each file's inode and times. */
  snapshot({ withState = false } = {}) {
    const entries = {};
    const visit = (path) => {
      const stat = this.stat(path);
      if (!withState && (path === "/var" || path === "/log")) return;
      const what = stat.isSymbolicLink()
        ? `-> ${fs.readlinkSync(this.path(path))}`
        : stat.isFile()
          ? this.read(path, "latin1")
          : "/";
      entries[path] =
        `${(stat.mode & 0o7777).toString(8)} ${withState ? `${stat.ino} ${stat.ctimeMs} ` : ""}${what}`;
      if (stat.isDirectory()) for (const name of fs.readdirSync(this.path(path))) visit(join(path, name));
    };
    visit("/");
    return entries;
  }

  copy() {
    const twin = new Machine();
    fs.rmSync(twin.root, { recursive: true });
    fs.cpSync(this.root, twin.root, { recursive: true, verbatimSymlinks: true });
    return twin;
  }
}
