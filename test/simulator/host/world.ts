import { Witness } from "../oracle/witness.ts";
import { bootDocker } from "./containers.ts";
import { Disk } from "./disk.ts";
import { start, STOPPED } from "./services.ts";
import { isEnabled, readUnitFiles, startUnit } from "./systemd.ts";

const FOLDER = { type: "directory", mode: 0o755 };

/** All that outlives a process. Its parts are replaced and never changed, so a fork copies little. */
export class World {
  /** The machine's services and other fixed facts. */
  site;
  disk = new Disk();
  now = Date.UTC(2030, 0, 1);
  /** Behind every id and random byte. No crash turns it back, so what is made twice differs. */
  serial = 0;
  boot = 0;
  isRebooting = false;
  services = {};
  /** By unit: its file as systemd last read it. */
  unitFiles = {};
  /** Docker's containers, volumes and images, on a machine that has it. */
  docker = undefined;
  witness = new Witness();
  /** What has happened, latest first, as a list whose tail the forks share. */
  trace = undefined;
  /** Those of processes that are alive, which no fork has. */
  locks = new Set();

  constructor(site = { services: {} }) {
    this.site = site;
  }

  /** The world as a kill at this moment would leave it. */
  fork() {
    const own = { disk: this.disk.fork(), services: { ...this.services }, witness: this.witness.fork() };
    return Object.assign(new World(), this, own, { locks: new Set() });
  }

  note(line) {
    this.trace = { line, earlier: this.trace };
  }

  losePower(random) {
    this.witness.sawPowerLost(this);
    this.disk.losePower(random);
    this.isRebooting = false;
    this.startUp();
  }

  reboot() {
    this.disk.syncAll();
    this.startUp();
  }

  startUp() {
    const { services, underRoot } = this.site;
    this.note("boot");
    this.boot++;
    this.now += 30_000;
    // Under --root, /run is a folder like any other.
    if (!underRoot) {
      this.disk.put("/run", FOLDER, this.now);
      this.disk.put("/run/systemd/system", FOLDER, this.now);
    }
    readUnitFiles(this);
    if (this.docker) bootDocker(this, this.isRebooting ? "reboot" : "power loss");
    for (const name of Object.keys(services)) {
      const { running, downBy = "nobody" } = this.services[name] ?? {};
      const cause = this.isRebooting ? "a reboot" : "a loss of power";
      this.services[name] = { ...STOPPED, downBy: running || !this.isRebooting ? cause : downBy };
    }
    this.isRebooting = false;
    for (const name of Object.keys(services)) {
      if (!name.endsWith(".service")) start(this, name, "boot");
      else if (isEnabled(this, name)) startUnit(this, name, "boot");
    }
  }
}
