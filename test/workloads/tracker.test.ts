import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Tracker } from "../../src/kubernetes/controller/workloads/tracker.ts";

const QUIET_MS = 2000;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("a roll that has waited long still gets a quiet period when its keys change again", () => {
  const tracker = new Tracker("seal");
  tracker.quietMsLeft("a key is missing", QUIET_MS);
  vi.advanceTimersByTime(3_600_000);
  expect(tracker.quietMsLeft("a key is missing", QUIET_MS)).toBeLessThan(0);
  expect(tracker.quietMsLeft("it is back", QUIET_MS)).toBe(QUIET_MS);
});

test("keys that never stop changing roll after 30 quiet periods", () => {
  const tracker = new Tracker("seal");
  let seconds = 0;
  for (; seconds < 100 && tracker.quietMsLeft(`value ${seconds}`, QUIET_MS) > 0; seconds++)
    vi.advanceTimersByTime(1000);
  expect(seconds).toBe(60);
});
