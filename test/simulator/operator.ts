// The person at the keyboard, who gives the commands that the CLI would make of a step.
import { converge, resume } from "../../src/machine/converge.ts";
import { preview, statusOf } from "../../src/machine/preview.ts";
import { StoreError } from "../../src/machine/store/private-files.ts";
import { Failure, InputError } from "../../src/model/diagnostic.ts";
import { withUnhealthy } from "../../src/model/outcome.ts";
import { FORCE_FILE } from "../../src/model/paths.ts";
import { Process } from "./host/process.ts";
import { isEnabled } from "./host/systemd.ts";
import { documentsOf } from "./modules.ts";
import { Violation } from "./oracle/promises.ts";
import { generatedValues, historyEntries } from "./oracle/state.ts";
import { file } from "./site.ts";

const MAX_BOOTS = 6;
const APPLY = { command: "apply", retry: true, forceFile: true };

const REQUESTS = {
  apply: ({ variants, take, prune }, machine) => ({
    ...APPLY,
    documents: documentsOf(variants, machine),
    take: take ? variants.map(({ name }) => name) : [],
    prune,
  }),
  approve: ({ variants }, machine) => ({ ...APPLY, documents: documentsOf(variants, machine) }),
  approveAgain: (step, machine, { witness }) => ({
    ...REQUESTS.approve(step, machine),
    approve: witness.usedApproval,
  }),
  take: ({ module }) => ({ command: `take ${module}`, take: [module] }),
  force: ({ module }) => ({ command: `force ${module}`, force: [module] }),
  forceFile: () => APPLY,
  release: ({ module, keep }) => ({ command: `release ${module}`, release: [module], keep }),
  releaseAll: () => ({ ...APPLY, documents: [], prune: true }),
  rollback: ({ back }, _, world) => ({
    command: "rollback",
    rollback: historyEntries(world).at(-1 - back)?.number ?? 1,
    retry: true,
  }),
  rotate: ({ name }) => ({ command: `secret rotate ${name}`, rotate: { name, keys: [] } }),
};

/** One step's command, which can be given in any fork of the world that it was made for. */
export class Command {
  step;
  request;
  #machine;
  #secretBefore;

  constructor(step, machine, world) {
    this.step = step;
    this.request = { ...REQUESTS[step.type](step, machine, world), allow: step.allow };
    this.#machine = machine;
    this.#secretBefore = this.#secretIn(world);
    if (step.type === "rotate") world.witness.sawRotation(step.name);
    if (step.keep) world.witness.sawForgotten(world, step.module);
  }

  /** Gives the last outcome, or nothing where the command was refused or went on after a boot. */
  async give(world, hooks) {
    const { step, request } = this;
    if (step.type === "approve") return this.#approve(world, hooks);
    this.prepare(world);
    // The boot of a leftover reboot clears the force file, so they make it again.
    return run(world, request, hooks, () => this.give(world, hooks));
  }

  /** What they do before they type the command. */
  prepare(world) {
    if (this.step.type !== "forceFile") return;
    world.disk.put(FORCE_FILE, file(""), ++world.now);
    world.witness.sawOverride(world, this.#machine.modules);
  }

  /** As after a crash. To ask for a rotation again would be to ask for another, so they look first. */
  async giveAgain(world, hooks) {
    if (this.step.type === "release" && this.#machine.system)
      // A release that is done is refused, but it may have begun another module's packages, which take several rounds.
      return (
        (await this.give(world, hooks)) ?? run(world, { command: "apply", allow: this.step.allow }, hooks)
      );
    if (this.step.type === "forceFile") {
      // An undo that a full disk put off writes the drifted file after the force file was made, which then does not cover it.
      const outcome = await this.give(world, hooks);
      return metFullDisk(outcome, hooks) ? this.give(world, hooks) : outcome;
    }
    if (this.step.type !== "rotate") return this.give(world, hooks);
    const outcome = await this.passBy(world, hooks);
    return this.#secretIn(world) === this.#secretBefore ? this.give(world, hooks) : outcome;
  }

  /** Tries one of the modules that have failed, with what the command allowed for it. */
  retryAlone(world, hooks, module) {
    const [take, force] = [this.request.take, this.request.force].map((all) =>
      all?.filter((name) => name === module),
    );
    const allow = this.step.type === "approve" ? "cutover" : this.step.allow;
    return run(world, { command: "apply", retry: [module], take, force, allow }, hooks);
  }

  /** As when a crash has voided the approval, so that only the modules which need none go ahead. */
  giveUnapproved(world, hooks) {
    return run(world, this.request, hooks);
  }

  /** What the agent would do: no documents, no override and no approval. */
  passBy(world, hooks) {
    const allow = this.step.type === "rotate" || this.step.allow !== "cutover" ? this.step.allow : "restart";
    return run(world, { command: "agent", allow, forceFile: this.request.forceFile }, hooks);
  }

  plan(world) {
    return refusable(() => preview(new Process(world).host(), this.request));
  }

  /** A crash can change what would stop, which voids an ID. They then read the new plan, and approve that. */
  async #approve(world, hooks, triesLeft = 2) {
    const waits = (outcome) => outcome?.modules.some(({ state }) => state === "AwaitingApproval");
    const plan = await this.plan(world);
    const approve = waits(plan) ? plan.approval : undefined;
    if (approve) world.witness.sawAllowed(plan.level);
    const outcome = await run(world, { ...this.request, approve }, hooks);
    if (outcome && !waits(outcome)) world.witness.usedApproval = approve ?? world.witness.usedApproval;
    // A plan gives no ID for a module whose undo a full disk has put off. The next one does.
    return (waits(outcome) || metFullDisk(outcome, hooks)) && triesLeft > 1
      ? this.#approve(world, hooks, triesLeft - 1)
      : outcome;
  }

  #secretIn(world) {
    const { password, "tls.key": key } = (this.step.name && generatedValues(world)[this.step.name]) ?? {};
    return password ?? key;
  }
}

/** Whether the outcome tells of a full disk that has room again. */
const metFullDisk = (outcome, hooks) =>
  !hooks?.isFull && outcome?.modules.some(({ message }) => message.includes("disk is full"));

async function run(world, request, hooks, again = () => run(world, request, hooks)) {
  // An override is for what the first plan sees, which lasts until the next effect or the next plan.
  let plans = 0;
  let isFirstPlan = false;
  const cover = () => {
    if (isFirstPlan) world.witness.sawOverride(world, [...(request.take ?? []), ...(request.force ?? [])]);
  };
  const progress = (activity) => {
    isFirstPlan = activity === "Planning" && ++plans === 1;
    cover();
  };
  const process = new Process(world, {
    ...hooks,
    effect(verb, subject) {
      isFirstPlan = false;
      hooks?.effect?.(verb, subject);
    },
    wait() {
      hooks?.wait?.();
      cover();
    },
  });
  world.note(`$ lightfoot ${request.command}`);
  world.witness.sawAllowed(request.allow);
  const options = { issuer: process.issuer(), listener: { progress, notice: () => undefined } };
  const outcome = await refusable(
    () => engineOf(hooks).converge(process.host(), request, options, world),
    hooks,
  );
  if (!world.isRebooting) return outcome;
  await comeUp(world, hooks);
  // A reboot that was left over from an earlier command ends this one before it has begun.
  return outcome ? undefined : again();
}

/** Lets a reboot that is under way happen, and then systemd start the unit that resumes. */
export async function comeUp(world, hooks, hasBooted = false) {
  for (let boots = 0; world.isRebooting || hasBooted; boots++, hasBooted = false) {
    if (boots === MAX_BOOTS) throw new Violation("every crash converges", "the machine keeps rebooting");
    if (world.isRebooting) world.reboot();
    if (isEnabled(world, "lightfoot-resume.service")) await resumeOnce(world, hooks);
  }
}

/** Finishes the open intent, through any reboots, and plans nothing. */
export async function finishIntent(world, hooks, hasBooted) {
  await comeUp(world, hooks, hasBooted);
  await resumeOnce(world, hooks);
  await comeUp(world, hooks);
}

async function resumeOnce(world, hooks) {
  world.note("$ lightfoot resume");
  await refusable(
    () => engineOf(hooks).resume(new Process(world, hooks).host(), undefined, undefined, world),
    hooks,
  );
}

/** A recording of a released engine can stand in for the present one, and it alone takes the world as well. */
const engineOf = (hooks) => hooks?.engine ?? { converge, resume };

async function refusable(work, hooks) {
  try {
    return await work();
  } catch (error) {
    if (error instanceof InputError && /has no /.test(error.message)) return undefined;
    if (error instanceof Failure && error.reason === "Rebooting") return undefined;
    if (error instanceof StoreError && hooks?.isFull && /disk is full/.test(error.message)) return undefined;
    throw error;
  }
}

/** The modules that the machine keeps, by the outcome or else by `status`. */
export async function statusesOf(world, outcome) {
  const { modules } = withUnhealthy(outcome ?? (await statusOf(new Process(world).host())));
  return modules.filter(({ reason }) => reason !== "Released");
}
