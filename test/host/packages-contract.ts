// What the simulator takes apt and dpkg to do. Each case goes through the real driver, and gives what it saw.
// The lab runs this file on a host, so it imports nothing of the test runner's.
import { apt } from "../../src/machine/primitives/setting/driver/packages/apt.ts";

const BREAK = "/run/contract-break";
const SERVICE = "/usr/lib/systemd/system/served.service";
/** A script that kills the dpkg which runs it leaves what a loss of power would. */
const KILL_DPKG = `test ! -e ${BREAK} || kill -9 $PPID`;

const versions = (name, of) => ["1", "2"].map((version) => ({ name, version, ...of(version) }));

export const CONTRACT_PACKAGES = [
  ...["late", "needed", "plain", "bottom", "patient"].map((name) => ({ name })),
  ...versions("library", () => ({})),
  ...versions("user", (version) => ({ fields: `Depends: library (>= ${version})` })),
  { name: "needy", fields: "Depends: needed", beforeInstall: "grep -q needed /var/lib/apt/extended_states" },
  { name: "top", fields: "Depends: bottom", files: { "/etc/top.conf": "top\n", "/usr/share/top": "top\n" } },
  ...versions("conf", (version) => ({
    files: Object.fromEntries(
      ["found", "edited", "removed", "untouched"].map((name) => [`/etc/conf-${name}`, version]),
    ),
  })),
  ...versions("served", () => ({
    files: { [SERVICE]: "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n" },
    afterInstall: [
      "grep -q ^served: /etc/passwd || useradd --system served",
      ...["daemon-reload", "enable served.service", "restart served.service"].map(
        (words) => `systemctl ${words}`,
      ),
    ].join("\n"),
    beforeRemoval: "systemctl stop served.service",
  })),
  { name: "failing", afterInstall: `test ! -e ${BREAK}` },
  { name: "cut", afterInstall: KILL_DPKG },
  ...versions("torn", () => ({ beforeInstall: KILL_DPKG })),
].map((each) => ({ version: "1", ...each }));

/** The driver in few words. `holdLock()` has another program take dpkg's lock for a second or two. */
export function packagesOn(host, holdLock) {
  const { files } = host;
  const wishesOf = (text) =>
    text.split(" ").map((word) => {
      const [name, version] = word.replace(/-$/, "").split("=");
      return { name, version, isAbsent: word.endsWith("-") };
    });
  const reasonOf = (work) =>
    work.then(
      (value) => value ?? "done",
      ({ reason }) => reason,
    );
  const remove = (path) => files.stat(path) && files.remove(path);
  return {
    host,
    holdLock,
    remove,
    text: (path) => files.stat(path) && files.read(path, 100_000),
    write: (path, text) => (remove(path), files.create(path, text, { mode: 0o644 })),
    apply: (text, onWait) => reasonOf(apt.apply({ host, onWait }, wishesOf(text))),
    repair: () => reasonOf(apt.repair({ host })),
    foresee: (text) =>
      reasonOf(
        apt.simulate(host, wishesOf(text)).then((all) =>
          all
            .map(({ action, name }) => `${action} ${name}`)
            .toSorted()
            .join(", "),
        ),
      ),
    async state(name) {
      const {
        versions: [version] = ["absent"],
        unsettled,
        automatic,
      } = (await apt.installed(host)).get(name) ?? {};
      return [version, unsettled && "unsettled", automatic && "automatic"].filter(Boolean).join(" ");
    },
  };
}

/** In order, on one machine, which has no lists of packages at first. */
export const PACKAGE_CASES = {
  "refuses what its lists lack, and changes nothing": {
    async *observe({ host, foresee, apply, state }) {
      yield foresee("late");
      await apt.refresh({ host });
      yield* [await foresee("late"), await apply("late=9"), await apply("late unknown"), await state("late")];
    },
    expected: ["PackagesUnavailable", "install late", "PackagesUnavailable", "PackagesUnavailable", "absent"],
  },
  "marks a dependency before dpkg runs, and until it is marked as wanted": {
    async *observe({ host, foresee, apply, state }) {
      yield* [await foresee("needy"), await apply("needy"), await state("needy"), await state("needed")];
      yield* [await apply("needed"), await state("needed")];
      await apt.markManual(host, "needed");
      yield state("needed");
    },
    expected: ["install needed, install needy", "done", "1", "1 automatic", "done", "1 automatic", "1"],
  },
  "takes the latest version, goes back to one that is named, and upgrades only what is needed": {
    async *observe({ foresee, apply, state }) {
      await apply("library=1 user=1");
      yield* [await state("library"), await foresee("user"), await apply("user"), await state("library")];
      yield* [await foresee("user=1"), await apply("user=1"), await state("user"), await state("library")];
    },
    expected: ["1", "upgrade library, upgrade user", "done", "2", "upgrade user", "done", "1", "2"],
  },
  "removes what depends on a package, and leaves configuration files": {
    async *observe({ foresee, apply, state, text }) {
      await apply("top");
      yield* [await foresee("bottom-"), await apply("bottom-"), await state("top"), await state("bottom")];
      yield* [text("/etc/top.conf"), text("/usr/share/top")];
    },
    expected: ["remove bottom, remove top", "done", "absent", "absent", "top\n", undefined],
  },
  "replaces only the configuration files that nobody changed, and tells which those are": {
    async *observe({ host, apply, text, write, remove }) {
      write("/etc/conf-found", "found");
      await apply("conf=1");
      write("/etc/conf-edited", "edited");
      remove("/etc/conf-removed");
      await apply("conf=2");
      for (const name of ["found", "edited", "removed", "untouched"])
        yield [text(`/etc/conf-${name}`), text(`/etc/conf-${name}.dpkg-dist`)];
      yield (await apt.contentsOf(host, ["conf"])).altered.toSorted();
    },
    expected: [
      ["found", "2"],
      ["edited", "2"],
      [undefined, "2"],
      ["2", undefined],
      ["/etc/conf-edited", "/etc/conf-found"],
    ],
  },
  "runs the scripts that make an account, and start, restart and stop a unit": {
    async *observe({ host, apply, text }) {
      const unit = async () => (await host.system.systemd.show(["served.service"])).get("served.service");
      await apply("served=1");
      const first = await unit();
      yield* [first.activeState, first.enablement, /^served:x:9\d\d:/m.test(text("/etc/passwd"))];
      yield (await apt.filesOf(host, "served")).includes(SERVICE);
      yield (await apt.contentsOf(host, ["served"])).scripts.includes("useradd --system served");
      await apply("served=2");
      yield* [(await unit()).activeState, (await unit()).invocationId === first.invocationId];
      await apply("served-");
      yield (await unit()).activeState;
    },
    expected: ["active", "enabled", true, true, true, "active", false, "inactive"],
  },
  "leaves half configured a package whose script fails, and tries it again with every other": {
    async *observe({ foresee, apply, repair, state, write, remove }) {
      write(BREAK, "");
      yield* [await apply("failing"), await state("failing"), await foresee("plain")];
      yield* [await apply("plain"), await state("plain")];
      remove(BREAK);
      yield* [await repair(), await state("failing")];
    },
    expected: [
      "PackagesFailed",
      "1 unsettled",
      "configure failing, install plain",
      "PackagesFailed",
      "1",
      "done",
      "1",
    ],
  },
  "refuses all work after a dpkg that was killed, until it is repaired": {
    async *observe({ foresee, apply, repair, state, write, remove }) {
      write(BREAK, "");
      yield* [await apply("cut"), await state("cut")];
      remove(BREAK);
      yield* [await foresee("late"), await apply("late"), await repair(), await state("cut")];
    },
    expected: [
      "PackagesFailed",
      "1 unsettled",
      "configure cut, install late",
      "PackagesUnavailable",
      "done",
      "1",
    ],
  },
  "repairs a package that was killed amid its unpacking, to the version that it had": {
    async *observe({ foresee, apply, repair, state, write, remove }) {
      for (const wish of ["torn=1", "torn=2"]) {
        write(BREAK, "");
        await apply(wish);
        remove(BREAK);
        yield* [await state("torn"), await foresee("late"), await repair(), await state("torn")];
      }
    },
    expected: [1, 2].flatMap(() => ["1 unsettled", "configure torn, install late", "done", "1"]),
  },
  "is waited for while another program has the lock": {
    async *observe({ apply, state, holdLock }) {
      const holders = [];
      await holdLock();
      yield* [await apply("patient", (holder) => holders.push(holder)), await state("patient")];
      yield holders.map((holder) => holder.replace(/\d+/, "N"));
    },
    expected: ["done", "1", ["process N"]],
  },
};
