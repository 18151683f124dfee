import {
  createContainer,
  EMPTY_DOCKER,
  findContainer,
  isUp,
  startContainer,
  writeData,
} from "../simulator/host/containers.ts";
import { Process } from "../simulator/host/process.ts";
import { World } from "../simulator/host/world.ts";
import { Random } from "../simulator/random.ts";
import { dockerContract } from "./docker-contract.ts";

dockerContract("the simulated Docker", () => {
  const world = Object.assign(new World(), { docker: EMPTY_DOCKER });
  world.startUp();
  const { system, clock } = new Process(world).host();
  const imageOf = (tag) => `registry.test/app:${tag}`;
  return {
    docker: system.docker,
    imageOf,
    isMounted: (path) => system.mountedPlaces()(path),
    listeningPorts: () => system.listeningPorts(),
    write: (path, bytes) => world.disk.put(path, { type: "file", bytes }, world.now),
    remove: (path) => world.disk.put(path, undefined, world.now),
    runByHand(name, { rm, networkOf }) {
      const volumes = [{ type: "volume", target: "/data", readOnly: false }];
      const spec = { name, image: imageOf("1"), volumes, autoRemove: rm };
      const id = createContainer(
        world,
        { ...spec, networkMode: networkOf && `container:${networkOf}` },
        "others",
      );
      startContainer(world, id, "others");
    },
    writeData: () => writeData(world),
    dataIn(name) {
      const { source } = findContainer(world, name).config.volumes.find(({ target }) => target === "/data");
      return world.docker.volumes[source].join().replace(" /data", "");
    },
    isConnected: (name) => isUp(world, findContainer(world, name)),
    reboot() {
      world.isRebooting = true;
      world.reboot();
    },
    losePower: () => world.losePower(new Random(1)),
    pause: () => clock.sleep(100),
  };
});
