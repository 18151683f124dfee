import { provideApt } from "../simulator/host/apt.ts";
import { LOCK } from "../simulator/host/dpkg.ts";
import { Process } from "../simulator/host/process.ts";
import { someoneIn, write } from "../simulator/host/tool.ts";
import { World } from "../simulator/host/world.ts";
import { ACCOUNT_CASES, accountsOn } from "./accounts-contract.ts";
import { observeCases } from "./cases.ts";
import { CONTRACT_PACKAGES, PACKAGE_CASES, packagesOn } from "./packages-contract.ts";
import { systemContracts } from "./system-contract.ts";

const world = new World({ services: { "served.service": { inputs: [] } }, repository: CONTRACT_PACKAGES });
const someone = someoneIn(world);
provideApt(someone);
write(someone, "/etc/passwd", "root:x:0:0::/root:/bin/sh\n");
world.startUp();
const host = new Process(world).host();
const holdLock = () => write(someone, LOCK, String(world.now + 2000));

systemContracts("simulated", {
  packages: () => observeCases(PACKAGE_CASES, packagesOn(host, holdLock)),
  accounts: () => observeCases(ACCOUNT_CASES, accountsOn(host)),
});
