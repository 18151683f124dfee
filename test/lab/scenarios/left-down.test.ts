// What Lightfoot itself took down is never blamed on someone else, and never forgotten.
import { expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { livedInHost, unitProperty } from "../support/lived-in.ts";
import { exited, expectSettled, succeeded } from "../support/operator.ts";
import { installUnits, SLEEPER } from "../support/systemd.ts";

const site = livedInHost();

const state = (unit: string) => unitProperty(site.host, unit, "ActiveState");

test("what a failed undo left down is no drift, keeps its module from Ready, and is started later", async () => {
  const { host, operator } = site;
  await installUnits(host, {
    "base.service": `${SLEEPER}ExecStartPre=/usr/bin/test ! -e /run/broken\n`,
    "top.service": `[Unit]\nRequires=base.service\nAfter=base.service\n${SLEEPER}`,
    "theirs.service": `[Unit]\nRequires=base.service\nAfter=base.service\n${SLEEPER}`,
  });
  await host.run("systemctl start top theirs");
  const base = (content: string) =>
    module("base", {
      files: [{ path: "/etc/base.conf", content }],
      services: [{ name: "base", reads: [{ path: "/etc/base.conf" }] }],
    });
  const top = module("top", { services: [{ name: "top", state: "running" }] });
  await operator.converge([base("1"), top], "--allow", "cutover");

  await host.run("touch /run/broken");
  expect(exited(1, await operator.apply(base("2"), "--allow", "cutover")).why("base")).toContain(
    "went wrong too",
  );
  expect(await state("top")).toBe("inactive");
  expect(exited(1, await operator.run("status")).states).toEqual({ base: "Failed", top: "Failed" });
  expect(exited(1, await operator.apply(base("1"))).states.base).toBe("Failed");

  await host.run("rm /run/broken");
  succeeded(await operator.run("apply"));
  expect(await host.run("systemctl is-active base top theirs")).toBe("active\nactive\nactive");
  await host.run("systemctl stop theirs");
  await expectSettled(operator);
});

test("a service that an approved change stopped for good is blocked by name, until it is forced", async () => {
  const { host, operator } = site;
  await installUnits(host, {
    "store.service": SLEEPER,
    "shop.service": `[Unit]\nPartOf=store.service\n${SLEEPER}`,
  });
  const declared = (name: string, wanted: string) => module(name, { services: [{ name, state: wanted }] });
  await operator.converge([declared("store", "running"), declared("shop", "running")]);
  await operator.apply(declared("store", "stopped"), "--allow", "cutover");
  expect(exited(3, await operator.run("apply")).why("shop")).toMatch(
    /^StoppedAlong: .*because store\.service stops/,
  );
  expect(await state("shop")).toBe("inactive");
  succeeded(await operator.run("force", "shop"));
  expect([await state("shop"), await state("store")]).toEqual(["active", "inactive"]);
});

test("a masked unit that runs is held, not stopped, where the ledger is from before a mask implied a stop", async () => {
  const { host, operator } = site;
  await host.write("/usr/lib/systemd/system/old.service", SLEEPER);
  await host.run("systemctl daemon-reload");
  await operator.converge(module("old", { onFound: "take", services: [{ name: "old", masked: true }] }));
  await host.run("systemctl unmask old; systemctl start old; systemctl mask old");
  await host.evaluate(`
    import { realHost } from "./src/machine/host/real-host.ts";
    import { readLedger, writeLedger } from "./src/machine/store/ledger.ts";
    const { files } = realHost(undefined);
    const ledger = readLedger(files);
    export default ledger.claims.delete("run:old.service");
    await writeLedger(files, ledger);`);
  expect(exited(3, await operator.run("apply")).states).toEqual({ old: "Held" });
  expect(await state("old")).toBe("active");
  succeeded(await operator.run("take", "old"));
  expect(await state("old")).toBe("inactive");
});
