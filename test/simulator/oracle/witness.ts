import { FORCE_FILE, STATE_FOLDER } from "../../../src/model/paths.ts";
import { differing, valuesOf } from "../host/services.ts";
import { machineFiles } from "./state.ts";

const LEVELS = ["none", "reload", "restart", "cutover"];
const SECRET = /^secret (\S+)=(\w+)/gm;
const SIGNER = / by (\w+)$/gm;

const union = (list, items) => [...new Set([...list, ...items])];

/**
 * What really happened, as seen from outside Lightfoot. No crash erases any of it. Fields are replaced and
 * never changed, so a fork shares them.
 */
export class Witness {
  /** The files as Lightfoot found them, and the paths that others or `release --keep` have had a say in since. */
  first = {};
  touched = [];
  /** The authorized keys that a `release --keep` gave up, which no later version has a duty to revoke. */
  keptKeys = [];
  /** What others wrote and have not removed. A mark is `covered` while an override that saw it is in force. */
  marks = [];
  /** The modules that have a reason to be Drifted or Held. */
  meddled = [];
  /** By secret: the values that have left the state folder, and how many rotations were asked for. */
  handedOut = {};
  rotations = {};
  /** By `service input`: values that Lightfoot has no duty to make the service load. */
  excused = {};
  /** The services with an input that Lightfoot has changed. */
  rewritten = [];
  /** The readings that services made of a file that a loss of power may have torn. */
  tornReadings = [];
  usedApproval = undefined;

  constructor() {
    this.sawCommandGiven();
  }

  /** These last from a command's first try until it and its recovery have ended. */
  sawCommandGiven() {
    this.level = 0;
    this.named = [];
    this.disturbed = [];
    /** Whether a validator, a start or a probe has met a flaw, after which Lightfoot has something to undo. */
    this.hasMetFlaw = false;
    /** What the simulator's command faults were aimed at: all of them, and those that came after a flaw. */
    this.faulted = [];
    this.faultedInUndo = [];
    this.faultedStatus = false;
    /** A boot counts among those who start a service. */
    this.startedByOthers = [];
    this.stoppedByOthers = [];
    this.restartedByScripts = [];
    this.wasInterrupted = false;
    /** Others' edits, each with a service that reads the path, and the boot in which it was made. */
    this.edited = [];
    /** By service: who was the first to start it. */
    this.firstStarts = {};
    /** By service: whose start it died of, unless it has run since. */
    this.fatalStarts = {};
    this.toRemove = [];
    this.tornPaths = [];
    /** The jobs that may run once more for something that the simulator did. */
    this.mayRepeat = [];
  }

  fork() {
    return Object.assign(new Witness(), this);
  }

  sawFirst(world) {
    this.first = machineFiles(world);
    this.touched = [];
  }

  sawAllowed(level) {
    this.level = Math.max(this.level, LEVELS.indexOf(level));
  }

  /** An override covers what is there now. */
  sawOverride(world, modules) {
    const isCovered = ({ module, spot, mark }) =>
      modules.includes(module) && !spot.isTheirs && world.disk.at(spot.path)?.bytes.includes(mark);
    this.marks = this.marks.map((each) => (isCovered(each) ? { ...each, covered: true } : each));
  }

  sawRotation(name) {
    this.rotations = { ...this.rotations, [name]: (this.rotations[name] ?? 0) + 1 };
  }

  /** What was released with `--keep` is given up: its originals go, and what stays is found the next time. */
  sawForgotten(world, module) {
    const isThere = ({ spot, mark }) => world.disk.at(spot.path)?.bytes.includes(mark);
    this.marks = this.marks.filter((each) => each.module !== module || isThere(each));
    this.touched = union(this.touched, ["/"]);
    const keys = module === "staff" ? world.disk.text("/home/deploy/.ssh/authorized_keys") : undefined;
    this.keptKeys = union(this.keptKeys, keys?.match(/^ssh-.*/gm) ?? []);
  }

  sawWritten(path, bytes) {
    if (path.startsWith(STATE_FOLDER)) {
      if (bytes.includes('"stages":')) this.#sawIntent(JSON.parse(bytes).body);
      return;
    }
    const keys = Array.from(bytes.matchAll(SECRET), ([, name, value]) => [name, value]);
    for (const [name, value] of [...keys, ...Array.from(bytes.matchAll(SIGNER), ([, id]) => ["ca", id])])
      this.handedOut = { ...this.handedOut, [name]: union(this.handedOut[name] ?? [], [value]) };
  }

  #sawIntent({ stages }) {
    this.named = union(this.named, namedIn(stages.flat()));
    this.toRemove = union(this.toRemove, removalsIn(stages.flat()));
  }

  /** Whether others removed an input just as Lightfoot was about to, which it cannot tell from its own work. */
  wasForestalled(service) {
    return this.edited.some(
      ({ name, path, isRemoved }) => name === service && isRemoved && this.toRemove.includes(path),
    );
  }

  sawDisturbed(name, action, collateral) {
    const level = action === "reload" ? 1 : collateral || action === "reboot" ? 3 : 2;
    this.disturbed = [...this.disturbed, { name, action, collateral, level }];
  }

  sawFlaw() {
    this.hasMetFlaw = true;
  }

  sawFault(subject, verb) {
    this.faulted = union(this.faulted, [subject]);
    if (this.hasMetFlaw) this.faultedInUndo = union(this.faultedInUndo, [subject]);
    this.faultedStatus ||= verb === "status";
  }

  sawPowerLost({ disk }) {
    // A write in place is not atomic, so whatever starts at the boot may read half of one.
    const paths = [];
    disk.walk("/etc", (path, { mounted, synced }) => void (mounted && synced && paths.push(path)));
    this.tornPaths = union(this.tornPaths, paths);
  }

  sawStarted(name, by, dies) {
    if (dies) this.sawFlaw();
    this.fatalStarts = { ...this.fatalStarts, [name]: dies ? (this.fatalStarts[name] ?? by) : undefined };
    this.firstStarts = { [name]: by, ...this.firstStarts };
    if (by !== "lightfoot") this.startedByOthers = union(this.startedByOthers, [name]);
  }

  sawScriptRestart(name) {
    this.restartedByScripts = union(this.restartedByScripts, [name]);
  }

  sawStoppedByOthers(name) {
    this.stoppedByOthers = union(this.stoppedByOthers, [name]);
  }

  /** Lightfoot cannot see others restart a `commands` service, and trusts it to hold what it held before. */
  sawLoaded(world, name, by, isReloaded) {
    const isSeen =
      by === "lightfoot" || name.endsWith(".service") || (by === "boot" && !world.site.underRoot);
    const excused = { ...this.excused };
    for (const [index, input] of world.site.services[name].inputs.entries()) {
      const own = [{ values: world.services[name].loaded[index] }];
      if (by !== "lightfoot" && this.tornPaths.includes(input.path))
        this.tornReadings = [...this.tornReadings, own[0].values];
      if (isSeen && isReloaded(input)) excused[`${name} ${index}`] = own;
      else excused[`${name} ${index}`] ??= own;
    }
    this.excused = excused;
  }

  isExcused(name, index, file, value) {
    return this.excused[`${name} ${index}`].some(
      ({ values, files }) => values[file] === value && (files?.includes(file) ?? true),
    );
  }

  /** Lightfoot changes a path. */
  watchChange(world, path, change) {
    if (path.startsWith(STATE_FOLDER) || path === FORCE_FILE) return change();
    const names = readersOf(world, path, change).flatMap(({ name, files }) => (files.length > 0 ? name : []));
    if (names.length > 0) this.rewritten = union(this.rewritten, names);
  }

  /** Someone else changes a path, which makes nothing due. */
  watchOthers(world, module, spot, mark, change) {
    const holds = (each) => world.disk.at(spot.path)?.bytes.includes(each.mark);
    const held = this.marks.filter(holds);
    for (const { name, index, values, files } of readersOf(world, spot.path, change)) {
      // To replace a link that leads nowhere changes no value, and yet makes the value theirs.
      const [id, excuse] = [
        `${name} ${index}`,
        spot.isLink && files.length === 0 ? { values } : { values, files },
      ];
      this.excused = { ...this.excused, [id]: [...(this.excused[id] ?? []), excuse] };
      const isRemoved = !holds({ mark });
      this.edited = [
        ...this.edited,
        { name, path: spot.path, isRemoved, boot: world.boot, isAmidJob: isAmidJob(world) },
      ];
    }
    // Their new value of a key would have replaced their old one, had we not come between the two.
    const isSuperseded = (each) => held.includes(each) || (spot.key && each.spot === spot && each.isThere);
    const left = this.marks.filter((each) => !isSuperseded(each) || holds(each));
    this.marks = [...left, ...[{ module, spot, mark, isThere: true }].filter(holds)];
    this.touched = union(this.touched, [spot.path]);
    if (!spot.isTheirs) this.meddled = union(this.meddled, [module]);
  }
}

/** Makes the change, and gives the inputs that cover the path, each with its new values and the `files` that differ. */
function readersOf({ site, disk }, path, change) {
  const inputs = [];
  for (const [name, service] of Object.entries(site.services)) {
    for (const [index, input] of service.inputs.entries())
      if (path.startsWith(input.path) || input.path.startsWith(`${path}/`))
        inputs.push({ name, index, input, values: valuesOf(disk, input) });
  }
  change();
  return inputs.map((each) => {
    const values = valuesOf(disk, each.input);
    return { ...each, values, files: differing(values, each.values) };
  });
}

/** Whether the journal has a `commands` entry that has begun and not ended. This only narrows an edit's excuse. */
function isAmidJob({ disk, locks }) {
  let journal = "";
  disk.walk(STATE_FOLDER, (path, { bytes }) => void (path.includes("/journal-") && (journal = bytes)));
  const last = journal.match(/(watching|acting|acted)(?=","target":"command:)/g)?.at(-1);
  return last === "acting" || (last === "watching" && locks.size > 0);
}

function removalsIn(groups) {
  const operations = groups.flatMap(({ steps }) => steps.flatMap(({ operation }) => operation ?? []));
  return operations
    .filter(
      ({ type, before, after }) =>
        (type === "path" && before.type !== "absent" && after.type === "absent") ||
        (type === "part" && after === undefined),
    )
    .map(({ path }) => path);
}

function namedIn(groups) {
  const actions = groups.flatMap((group) => group.actions);
  const disruptions = actions.flatMap((each) => each.disruptions);
  return disruptions.map(({ action, target }) => `${action} ${target.replace("service:", "")}`);
}
