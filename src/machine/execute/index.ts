// The one loop that carries out an intent. A group that fails is inverted, and its inverse goes through the same loop.
import { decidedGroup } from "#model/decided.ts";
import {
  hasEndedWrites,
  modulesOfGroup,
  nameOfGroup,
  type Group,
  type Leftover,
  type Progress,
} from "#model/intent.ts";
import { PHASES, type Phase } from "../primitives/driver/driver.ts";
import { Pass, SETTLE_MS } from "../primitives/driver/pass.ts";
import { Stale, type Run } from "../primitives/driver/run.ts";
import { observeDisk } from "../primitives/path/driver/disk.ts";
import { DRIVERS, invert } from "./drivers.ts";

/** Takes every group of an open intent to its end, done or undone. */
export async function execute(run: Run, { isResumed }: { isResumed: boolean }): Promise<void> {
  if (isResumed) await runPhases(run, [], ["recover"]);
  for (const [stage, groups] of run.intent.stages.entries()) {
    await skipNeedy(run, groups);
    const passes = groups.map((group) => new Pass(run, stage, group));
    const open = passes.filter(({ group }) => !run.isClosed(group));
    await change(run, open);
    // A reboot ends the run, so the others are done with first.
    const reboots = ({ jobs }: Pass): boolean => jobs.some(({ verb }) => verb === "reboot");
    await load(
      run,
      open.filter((pass) => !reboots(pass)),
    );
    await load(run, open.filter(reboots));
    await runPhases(run, passes, ["clean"]);
  }
}

async function skipNeedy(run: Run, groups: readonly Group[]): Promise<void> {
  const failed = new Set(
    run.intent.stages.flat().flatMap((group) => (run.hasFailed(group) ? modulesOfGroup(group) : [])),
  );
  for (const group of groups) {
    const need = group.needs.find((name) => failed.has(name));
    if (need === undefined || run.isClosed(group)) continue;
    run.fail(group, new Stale(`needs module ${need}, which was not applied`));
    await run.record({ event: "closed", group: nameOfGroup(group) });
  }
}

/** `isReversed` takes the drivers and the jobs last to first, as an undo does with the changes. */
async function runPhases(
  run: Run,
  passes: readonly Pass[],
  phases: readonly Phase[],
  { isReversed = false } = {},
): Promise<void> {
  const inOrder = <T>(items: readonly T[]): readonly T[] => (isReversed ? items.toReversed() : items);
  for (const phase of phases) {
    for (const { apply } of inOrder(DRIVERS)) await apply?.[phase]?.(passes, run);
    const acts = DRIVERS.flatMap(({ act }) => act?.[phase] ?? []);
    for (const pass of passes)
      for (const job of inOrder(pass.jobs)) for (const act of acts) await pass.attempt(() => act(pass, job));
  }
}

/** The first half: changes the machine, and notes who was running by then. The passes are a stage's, or one undo. */
async function change(run: Run, passes: readonly Pass[]): Promise<void> {
  const [first] = passes;
  if (first === undefined || first.written) return;
  if (first.undoing) await changeBack(run, first);
  else await runPhases(run, passes, PHASES.forward.change);
  await runPhases(run, passes, ["endWrites"]);
}

/** What stays taken is what the machine shows afterwards, whatever the undo believes that it did. */
async function changeBack(run: Run, pass: Pass): Promise<void> {
  const { group } = pass;
  const mayHaveWritten = run.hadFailed(group) || hasEndedWrites(run.events, pass.stage, group);
  const idle = (!mayHaveWritten && (await look(pass)).kept.length === 0) || undefined;
  await runPhases(run, [pass], PHASES.back.change, { isReversed: true });
  const seen = await look(pass);
  await run.record({
    event: "undone",
    group: nameOfGroup(group),
    ...seen,
    troubles: [...pass.troubles],
    idle,
  });
}

async function look(pass: Pass): Promise<{ kept: string[]; left: Leftover[] }> {
  const kept: string[] = [];
  const left: Leftover[] = [];
  for (const driver of DRIVERS)
    await pass.attempt(async () => {
      const seen = await driver.look(pass);
      kept.push(...seen.taken);
      left.push(...(seen.left ?? []));
    });
  return { kept, left };
}

/** The second half: has the readers load the changes, sees that they stay up, and closes the groups. */
async function load(run: Run, passes: readonly Pass[]): Promise<void> {
  const loaded: Pass[] = [];
  // The writes of a group that has failed must be gone before any service loads them.
  for (const pass of passes.toSorted((a, b) => Number(a.isLive) - Number(b.isLive))) {
    await runPhases(
      run,
      [pass],
      [...PHASES[pass.undoing ? "back" : "forward"].load, "verify", "afterServices"],
    );
    if (pass.isLive) loaded.push(pass);
    else await undo(pass);
  }
  const wait = passes.reduce((latest, pass) => Math.max(latest, pass.settledAt), 0) - run.host.clock.now();
  if (wait > 0) {
    run.listener.progress("Checking that it stays up");
    await run.host.clock.sleep(Math.min(wait, SETTLE_MS));
  }
  for (const pass of loaded) {
    await runPhases(run, [pass], ["confirm", "owe"]);
    if (!pass.isLive) await undo(pass);
  }
  await run.record(...loaded.filter(({ isLive }) => isLive).map(closingOf));
}

async function undo({ run, stage, group }: Pass): Promise<void> {
  run.listener.progress(`Undoing ${modulesOfGroup(group).join(", ")}`);
  // The failure must be durable before any write is taken back.
  await run.record();
  const { events, ledger, host } = run;
  const disk = observeDisk(host.files, host.user.uid);
  const pass = new Pass(
    run,
    stage,
    group,
    invert(decidedGroup(group, events), { events, ledger, disk, hasBooted: run.hasBooted() }),
  );
  await change(run, [pass]);
  await load(run, [pass]);
}

function closingOf(pass: Pass): Progress {
  const group = nameOfGroup(pass.group);
  if (!pass.undoing) return { event: "closed", group };
  const { undone } = pass;
  const troubles = new Set([...undone.flatMap((event) => event.troubles), ...pass.troubles]);
  return {
    event: "closed",
    group,
    kept: undone.at(-1)?.kept,
    left: undone.at(-1)?.left,
    trouble: troubles.size > 0 ? `Undoing it went wrong too: ${[...troubles].join("\n")}` : undefined,
  };
}
