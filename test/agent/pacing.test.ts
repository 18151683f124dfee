import { expect, onTestFinished, test, vi } from "vitest";
import { Loop } from "../../src/apps/agent/loop.ts";
import { CrashLoops, Retries } from "../../src/apps/agent/retries.ts";

const MINUTE = 60_000;

/** A loop on a simulated clock, whose passes take 100 ms. Gives the causes of each. */
function simulatedLoop() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const passes = [];
  const loop = new Loop(async (causes) => {
    passes.push(causes);
    await new Promise((resolve) => setTimeout(resolve, 100));
    return { waitMs: 60 * MINUTE, isNews: false };
  });
  loop.start();
  return { loop, passes };
}

test("events during a pass bring one more, and none once the loop is stopped", async () => {
  const { loop, passes } = simulatedLoop();
  await vi.advanceTimersByTimeAsync(50);
  for (let count = 0; count < 10_000; count++) loop.wake(count % 2 ? "/b" : "/a");
  await vi.advanceTimersByTimeAsync(MINUTE);
  expect(passes).toEqual([[], ["/a", "/b"]]);
  await loop.stop();
  loop.wake("/a");
  await vi.advanceTimersByTimeAsync(120 * MINUTE);
  expect(passes).toHaveLength(2);
});

test("a path that keeps changing to no effect is slowed down, and holds up no other", async () => {
  const { loop, passes } = simulatedLoop();
  const beBusy = async (ms) => {
    for (let elapsed = 0; elapsed < ms; elapsed += 50) {
      loop.wake("/busy");
      await vi.advanceTimersByTimeAsync(50);
    }
  };
  await beBusy(MINUTE);
  passes.length = 0;
  await beBusy(MINUTE);
  expect(passes).toHaveLength(12);
  loop.wake("/quiet");
  await vi.advanceTimersByTimeAsync(150);
  expect(passes.at(-1)).toContain("/quiet");
});

test("a blocked module is tried ten times, ever more rarely, and afresh with new inputs; a failed one never", () => {
  const records = (inputs) =>
    new Map([
      ["blocked", { failure: { state: "Blocked", inputs } }],
      ["failed", { failure: { state: "Failed", inputs } }],
    ]);
  const retries = new Retries(MINUTE);
  const tries = [];
  for (let minute = 0; minute < 1000; minute++) {
    tries.push(...retries.takeDue(minute * MINUTE).map((name) => `${name} ${minute}`));
    retries.note(records("one"), minute * MINUTE);
  }
  expect(tries).toEqual([1, 3, 7, 15, 31, 63, 123, 183, 243, 303].map((minute) => `blocked ${minute}`));
  retries.note(records("two"), 1000 * MINUTE);
  expect(retries.takeDue(1001 * MINUTE)).toEqual(["blocked"]);
});

test("starts add up however far apart, unless the service is seen to have stayed up", () => {
  const started = {
    steps: [{ operation: { type: "run", target: "service:app", running: true }, done: true }],
  };
  const [looping, recovering] = [new CrashLoops(), new CrashLoops()];
  for (let hour = 0; hour < 5; hour++) {
    for (const loops of [looping, recovering]) loops.note(started, hour * 60 * MINUTE);
    looping.note({ steps: [] }, (hour * 60 + 9) * MINUTE);
    recovering.note({ steps: [] }, (hour * 60 + 10) * MINUTE);
  }
  expect([looping.leaveDown(), recovering.leaveDown()]).toEqual([["service:app"], []]);
});
