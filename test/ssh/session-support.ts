import { readFileSync } from "node:fs";
import { join } from "node:path";
import { inject, onTestFinished, vi } from "vitest";
import { openSession } from "../../src/ssh/session/index.ts";

/** Opens a session from the test's own process, which sends the build under test. `notices` are those heard so far. */
export async function open(env, target, options = {}) {
  vi.stubGlobal("BUILD", { read: (name) => readFileSync(join(inject("dist"), name)) });
  for (const [name, value] of Object.entries({ SSH_ASKPASS_REQUIRE: "never", ...env }))
    vi.stubEnv(name, value);
  const notices = [];
  const named = typeof target === "string" ? { name: target, host: target } : target;
  onTestFinished(() => void vi.unstubAllEnvs());
  const session = await openSession(named, { notice: (text) => notices.push(text), ...options });
  onTestFinished(() => session.close());
  return Object.assign(session, { notices });
}
