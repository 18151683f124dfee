import { afterAll, beforeAll } from "vitest";
import { CONTRACT_PACKAGES } from "../../host/packages-contract.ts";
import { systemContracts } from "../../host/system-contract.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";
import { publishDebs } from "../support/packages.ts";

let lab: Lab;
let host: Host;

beforeAll(async () => {
  lab = await startLab();
  host = await lab.host();
  await host.run("rm -rf /var/lib/apt/lists/*; : >/etc/apt/sources.list");
  await publishDebs(host, [
    ...CONTRACT_PACKAGES,
    { name: "slow", afterInstall: "touch /run/locked; sleep 1.5" },
  ]);
});
afterAll(() => lab.stop());

const HOLD_LOCK =
  "dpkg -i /srv/debs/slow_1.0.deb >/dev/null 2>&1 & until [ -e /run/locked ]; do sleep 0.05; done";

const play = (cases: string, driver: string) => () =>
  host.evaluate(`
    import { realHost } from "./src/machine/host/real-host.ts";
    import { ACCOUNT_CASES, accountsOn } from "./test/host/accounts-contract.ts";
    import { observeCases } from "./test/host/cases.ts";
    import { PACKAGE_CASES, packagesOn } from "./test/host/packages-contract.ts";
    const host = realHost(undefined);
    const holdLock = () => host.commands.run(["sh", "-c", "${HOLD_LOCK}"], 60_000);
    export default await observeCases(${cases}, ${driver});`);

systemContracts("real", {
  packages: play("PACKAGE_CASES", "packagesOn(host, holdLock)"),
  accounts: play("ACCOUNT_CASES", "accountsOn(host)"),
});
