import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const project = (name, test) => ({ test: { name, globalSetup: "test/support/build-once.ts", ...test } });

export default defineConfig({
  test: {
    projects: [
      project("main", {
        include: ["test/**/*.test.ts"],
        exclude: ["test/lab/**"],
        testTimeout: 600_000,
        hookTimeout: 180_000,
      }),
      project("lab", { include: ["test/lab/**/*.test.ts"], testTimeout: 600_000, hookTimeout: 900_000 }),
    ],
    // The tests spend much of their time waiting for other processes, so one worker for each core leaves cores idle.
    maxWorkers: availableParallelism() + 1,
  },
});
