import { readFileSync } from "node:fs";
import { join } from "node:path";
import { inject, onTestFinished, vi } from "vitest";
import { openSession } from "../../src/ssh/session/index.ts";

/** Opens a session from the test's own process, which sends the build under test. `notices` are those heard so far. */
export async function open(env, target, options = {}) {
  vi.stubGlobal("BUILD", { read: (name) => readFileSync(join(inject("dist"), name)) });
  // No test may fetch Node from its real home.
  const settings = { SSH_ASKPASS_REQUIRE: "never", LIGHTFOOT_NODE_MIRROR: "/nonexistent", ...env };
  for (const [name, value] of Object.entries(settings)) vi.stubEnv(name, value);
  const notices = [];
  const named = typeof target === "string" ? { name: target, host: target } : target;
  onTestFinished(() => void vi.unstubAllEnvs());
  const session = await openSession(named, { notice: (text) => notices.push(text), ...options });
  onTestFinished(() => session.close());
  return Object.assign(session, { notices });
}

/** The simplest request, whose answer shows that the real program runs. */
export const askHistory = (session) =>
  session.ask("history", { text: { verbose: false, isColoured: false } });

/** Opens a session, asks it something and closes it. Gives its notices. */
export async function visit(env, target, options = {}) {
  const session = await open(env, target, options);
  await askHistory(session);
  await session.close();
  return session.notices;
}

/** What the promise rejects with, as `REASON: message`. */
export const refusal = (promise) =>
  promise.then(
    () => "no refusal",
    (error) => `${error.reason}: ${error.message}`,
  );
