// Each tool's `prepare(folder, root, files)` declares the files in its own language, and gives the run to time.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { lightfoot, timed } from "../measure.js";
import { foldersOf, MODE } from "./work.js";

/** A peer gets namespaces of its own, so that it can reach no network and signal no process. */
const APART = ["unshare", ...(process.getuid() === 0 ? [] : ["-r"]), "-n", "-m", "-p", "-f", "--mount-proc"];

function put(folder, name, text) {
  const path = join(folder, name);
  fs.mkdirSync(join(path, ".."), { recursive: true });
  fs.writeFileSync(path, text, { mode: 0o600 });
  return path;
}

export function moduleOf(files) {
  const entries = files.map(
    ({ path, content }) =>
      `    - path: ${path}\n      mode: "${MODE}"\n      content: |\n${content.replaceAll(/^(?=.)/gm, "        ")}`,
  );
  return `apiVersion: lightfoot.dev/v1\nkind: Module\nmetadata: {name: bench}\nspec:\n  files:\n${entries.join("")}`;
}

export const ours = {
  name: "Lightfoot",
  prepare(folder, root, files) {
    const documents = put(folder, "bench.yaml", moduleOf(files));
    return () => lightfoot("apply", "-f", documents, "--root", root);
  },
};

const floor = {
  name: "bare Node",
  prepare(folder, root, files) {
    const list = JSON.stringify({ folders: foldersOf(files), files, mode: Number.parseInt(MODE, 8) });
    const argv = [
      process.execPath,
      join(import.meta.dirname, "floor.cjs"),
      put(folder, "files.json", list),
      root,
    ];
    return () => timed(argv);
  },
};

export const cfengine = {
  name: "CFEngine",
  program: "cf-agent",
  maxFiles: 10_000,
  prepare(folder, root, files) {
    const promises = files.map(
      ({ path, content }) => `  "${root}${path}" create => "true", content => "${content}", perms => m;\n`,
    );
    const bodies = `body common control { bundlesequence => { "bench" }; }\nbody perms m { mode => "${MODE}"; rxdirs => "false"; }\n`;
    const policy = put(
      folder,
      "policy.cf",
      `${bodies}bundle agent bench {\n files:\n${promises.join("")}}\n`,
    );
    const work = join(folder, "work");
    if (fs.mkdirSync(join(work, "bin"), { recursive: true })) {
      const checker = execFileSync("sh", ["-c", "command -v cf-promises"], { encoding: "utf8" }).trim();
      fs.symlinkSync(checker, join(work, "bin/cf-promises"));
    }
    const env = { CFENGINE_TEST_OVERRIDE_WORKDIR: work };
    return () => timed(["cf-agent", "-K", "-f", policy], { env, wrapper: APART });
  },
};

const puppet = {
  name: "Puppet",
  program: "puppet",
  maxFiles: 10_000,
  isSlow: true,
  prepare(folder, root, files) {
    const resources = [
      ...foldersOf(files).map((path) => `file { '${root}${path}': ensure => directory }\n`),
      ...files.map(
        ({ path, content }) => `file { '${root}${path}': content => '${content}', mode => '${MODE}' }\n`,
      ),
    ];
    const manifest = put(folder, "bench.pp", resources.join(""));
    // Facter would ask for a cloud's metadata, and takes its settings only from /etc. Only Puppet sees this layer.
    for (const name of ["facter/facter.conf", "puppetlabs/facter/facter.conf"])
      put(folder, `etc/${name}`, 'facts: { blocklist: ["EC2", "GCE", "gce", "az_metadata", "cloud"] }\n');
    const layer = [
      "sh",
      "-c",
      'mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"',
      join(folder, "etc"),
    ];
    const own = ["confdir", "vardir", "codedir", "logdir", "rundir", "ssldir", "publicdir"].map(
      (setting) => `--${setting}=${join(folder, "puppet", setting)}`,
    );
    fs.mkdirSync(join(folder, "puppet"), { recursive: true });
    return () =>
      timed(["puppet", "apply", "--no-report", ...own, manifest], { wrapper: [...APART, ...layer] });
  },
};

const ansible = {
  name: "Ansible",
  program: "ansible-playbook",
  maxFiles: 100,
  isSlow: true,
  prepare(folder, root, files) {
    const tasks = [
      ...foldersOf(files).map((path) => ({ file: { path: root + path, state: "directory" } })),
      ...files.map(({ path, content }) => ({ copy: { dest: root + path, content, mode: MODE } })),
    ];
    const playbook = put(
      folder,
      "bench.json",
      JSON.stringify([{ hosts: "all", gather_facts: false, tasks }]),
    );
    const env = {
      HOME: folder,
      LC_ALL: "C.UTF-8",
      ANSIBLE_PIPELINING: "1",
      ANSIBLE_PYTHON_INTERPRETER: "auto_silent",
      ANSIBLE_REMOTE_TEMP: join(folder, "ansible"),
    };
    const argv = ["ansible-playbook", "-i", "localhost,", "-c", "local", playbook];
    return () => timed(argv, { env, wrapper: APART });
  },
};

export const TOOLS = [ours, floor, cfengine, puppet, ansible];
