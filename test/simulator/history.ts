// A history is plain data: a machine, and what people then do to it.
import { withContainers } from "./containers.ts";
import { FLAWS, GENERATED, MODULES } from "./modules.ts";
import { Random } from "./random.ts";
import { MOUNT_POINTS, SPOTS } from "./site.ts";
import { systemMachineOf } from "./system.ts";

const WITHOUT_SYSTEMD = ["web", "legacy", "cache", "tls"];
/** One history in so many is broken in every way. The others, for variety's sake, in only a share of the ways. */
const THOROUGH_EVERY = 20;
const SAMPLED_SHARE = 0.03;
/** The share of histories that have packages, users and commands. */
const SYSTEM_SHARE = 1 / 3;
const STEP_WEIGHTS = {
  apply: 8,
  edit: 5,
  service: 2,
  take: 2,
  force: 2,
  forceFile: 2,
  approve: 2,
  approveAgain: 1,
  release: 2,
  rollback: 2,
  rotate: 2,
  wait: 1,
};

export function historyOf(seed) {
  const random = new Random(seed);
  const system = new Random(seed, 2);
  const drawn = machineOf(random, system.chance(SYSTEM_SHARE) ? systemMachineOf(system) : {});
  const machine = withContainers(drawn, new Random(seed, 1));
  const first = { type: "apply", variants: machine.modules.map((name) => variantOf(name, random)) };
  const steps = [{ ...first, take: random.chance(0.6), allow: allowOf(random) }];
  for (let left = 4 + random.below(8); left > 0; left--) steps.push(...stepsOf(machine, random));
  const share = seed % THOROUGH_EVERY === 0 ? 1 : SAMPLED_SHARE;
  return { seed, machine, share, steps: steps.map((step) => ({ ...step, seed: random.seed() })) };
}

function machineOf(random, given) {
  const underRoot = !given.system && random.chance(0.2);
  const choices = underRoot ? WITHOUT_SYSTEMD : MODULES;
  const partners = { legacy: "cache", cache: "web", app: "db" };
  const drawn = Array.from({ length: 1 + random.below(2) }, () => random.pick(choices));
  const modules = given.modules ?? [
    ...new Set([...drawn, ...random.some([partners[drawn[0]] ?? drawn[0]], 0.7)]),
  ];
  const spots = modules.flatMap((module) => SPOTS[module].map((_, spot) => ({ module, spot })));
  return {
    ...given,
    modules,
    underRoot,
    handStarted: random.chance(0.4),
    insistent: random.some(modules, 0.1),
    found: random.some(spots, random.pick([0, 0.4, 0.8])),
    mounted: random.some(MOUNT_POINTS, 0.25),
  };
}

function variantOf(name, random) {
  const flaw = random.chance(0.25) ? random.pick(FLAWS[name]) : "sound";
  return { name, version: 1 + random.below(3), flaw, has: [0, 1, 2].map(() => random.chance(0.5)) };
}

const allowOf = (random) => random.weighted({ restart: 5, cutover: 5, reload: 1 });

export function editOf({ modules }, random, module = random.pick(modules)) {
  const how = random.weighted({ write: 4, delete: 1 });
  return { type: "edit", module, spot: random.below(SPOTS[module].length), how };
}

export function serviceStepOf(random) {
  return { type: "service", which: random.seed(), verb: random.weighted({ restart: 3, stop: 1, start: 2 }) };
}

function stepsOf(machine, random) {
  const type = random.weighted(STEP_WEIGHTS);
  const module = random.pick(machine.modules);
  const allow = allowOf(random);
  const others = random.some(machine.modules, 0.4);
  const variants = [...new Set([module, ...others])].map((name) => variantOf(name, random));
  const generated = machine.modules.flatMap((name) => GENERATED[name] ?? []);
  // An override is idle unless there is something to override.
  const drift = random.some([editOf(machine, random, module)], 0.7);
  const sameAgain = random.chance(0.5) ? [...drift, { type: "apply", variants: [], allow }] : [];
  const steps = {
    apply: () => [{ type, variants, allow, take: random.chance(0.3), prune: random.chance(0.1) }],
    edit: () => [editOf(machine, random)],
    service: () => [serviceStepOf(random)],
    take: () => [{ type, module, allow }],
    force: () => [...drift, { type, module, allow }, ...sameAgain],
    forceFile: () => [...drift, { type, allow }, ...sameAgain],
    approve: () => [{ type, variants, allow: random.pick(["restart", "none"]) }],
    approveAgain: () => [{ type, variants, allow: "none" }],
    release: () => [{ type, module, allow, keep: random.chance(0.15) }],
    rollback: () => [{ type, back: 1 + random.below(3), allow }],
    rotate: () => (generated.length > 0 ? [{ type, name: random.pick(generated), allow }] : []),
    wait: () => [
      { type, days: 70 },
      { type: "apply", variants: [], allow },
    ],
  };
  return steps[type]();
}
