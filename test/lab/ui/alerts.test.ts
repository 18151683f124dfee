import { join } from "node:path";
import { expect, test } from "vitest";
import { CACHE, script } from "../support/machine.ts";
import { execute, outputOf } from "../support/processes.ts";
import { ALERTS } from "./alerts.ts";

const output = async (...argv) => outputOf(argv, await execute(argv));

test("promtool takes the alert rules, and each fires when it should and only then", async () => {
  const promtool = (await output("bash", script("fetch-promtool.sh"), CACHE)).trim();
  expect(await output(promtool, "check", "rules", "--lint-fatal", ALERTS)).toContain("SUCCESS");
  expect(await output(promtool, "test", "rules", join(import.meta.dirname, "alerts.test.yaml"))).toContain(
    "SUCCESS",
  );
});
