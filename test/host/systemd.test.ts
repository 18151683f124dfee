import { Process } from "../simulator/host/process.ts";
import { World } from "../simulator/host/world.ts";
import { configOf, CONTRACT_UNITS, systemdContract } from "./systemd-contract.ts";

systemdContract("the simulated systemd", () => {
  const services = CONTRACT_UNITS.map((name) => [
    name,
    { inputs: [{ path: configOf(name), reloads: true }] },
  ]);
  const world = new World({ services: Object.fromEntries(services) });
  world.startUp();
  const { systemd } = new Process(world).host().system;
  return {
    systemd,
    write: (path, bytes) => world.disk.put(path, { type: "file", bytes }, world.now),
    link: (path, bytes) => world.disk.put(path, { type: "link", bytes }, world.now),
    reboot: () => world.reboot(),
    idle: () => undefined,
  };
});
