import { expect, test } from "vitest";
import { loadSimulator } from "./bundle.js";
import { PINNED_CONTAINERS, PLANTED_IN_CONTAINERS } from "./pinned-containers.js";

const present = await loadSimulator();

test.for(PINNED_CONTAINERS)("no promise is broken when $when (seed $seed)", async ({ machine, steps }) => {
  const violation = await present.explore({ machine, steps, share: 0 });
  expect(violation?.message, violation?.trace).toBeUndefined();
});

test.for(PLANTED_IN_CONTAINERS)("it is caught when $bug", async ({ patches, history, promise }) => {
  const { explore } = await loadSimulator(patches);
  expect(await present.explore(history)).toBeUndefined();
  expect((await explore(history))?.promise).toBe(promise);
});
