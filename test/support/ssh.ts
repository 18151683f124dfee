import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll } from "vitest";
import { Machine, scratchFolder } from "./machine.ts";

// Takes the place of ssh, and runs the command on this computer. LIGHTFOOT_SSH_ROOT makes a folder the machine.
const STAND_IN = String.raw`#!/bin/sh
place=$(dirname "$0")/..
words=$(printf '%s\t' "$@")
printf '%s\n' "$words" >>"$place/calls"
while [ "$1" != -- ]; do shift || exit 255; done
host=$place/hosts/$2
if [ ! -e "$host/root" ] || [ -e "$host/down" ]; then
  echo "ssh: connect to host $2 port 22: Connection refused" >&2
  exit 255
fi
echo $$ >>"$host/pids"
export LIGHTFOOT_SSH_ROOT="$host/root" LIGHTFOOT_SSH_CACHE="$STAND_IN_CACHE"
login_shell=/bin/sh
[ ! -e "$host/profile" ] || . "$host/profile"
exec $login_shell -c "$3"
`;

// The machines of a test file share a cache, so the program is unpacked once.
const sharedCache = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "lightfoot-cache-")));
afterAll(() => fs.rmSync(sharedCache, { recursive: true, force: true, maxRetries: 5 }));

/** A stand-in for ssh, for one test. Give `env` to the program. A host exists once `machine` or `root` has named it. */
export function standInSsh({ cache = sharedCache } = {}) {
  const place = scratchFolder();
  const fileOf = (host, name) => join(place, "hosts", host, name);
  const linesOf = (path) =>
    fs.existsSync(path) ? fs.readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
  fs.mkdirSync(join(place, "bin"));
  fs.writeFileSync(join(place, "bin/ssh"), STAND_IN, { mode: 0o755 });
  const machines = new Map();

  const machine = (host, files = {}) => {
    if (!machines.has(host)) {
      machines.set(host, new Machine(files));
      fs.mkdirSync(fileOf(host, ""), { recursive: true });
      fs.symlinkSync(machines.get(host).root, fileOf(host, "root"));
    }
    return machines.get(host);
  };
  return {
    cache,
    env: { PATH: `${place}/bin:${dirname(process.execPath)}:${process.env.PATH}`, STAND_IN_CACHE: cache },
    /** The host as a `Machine`, with someone else's files on it. */
    machine,
    root: (host) => machine(host).root,
    setDown(host, isDown = true) {
      machine(host);
      if (isDown) fs.writeFileSync(fileOf(host, "down"), "");
      else fs.rmSync(fileOf(host, "down"), { force: true });
    },
    /** Shell text that runs at each login, as a profile does. It may set `login_shell`. */
    setProfile(host, text) {
      machine(host);
      fs.writeFileSync(fileOf(host, "profile"), text);
    },
    /** Drops the host's latest connection, which must be open. What runs there goes on. */
    cut: (host) => process.kill(Number(linesOf(fileOf(host, "pids")).at(-1)), "SIGKILL"),
    /** The arguments of each run of ssh. */
    calls: () => linesOf(join(place, "calls")).map((line) => line.split("\t").slice(0, -1)),
  };
}
