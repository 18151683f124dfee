import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { until } from "../agent/running.ts";
import { start } from "../support/cli.ts";
import { asText } from "../support/documents.ts";

/** A `lightfoot ui` on a free port of loopback, which ends with the test. */
export async function dashboard(args, options = {}) {
  const started = start(["ui", "--listen", "0", ...args], options);
  onTestFinished(async () => void (started.child.kill("SIGKILL"), await started.result));
  await until(
    () => started.text.stdout.endsWith("\n") || started.child.exitCode !== null,
    () => `the address, after: ${started.text.stderr}`,
  );
  if (started.text.stdout === "") throw new Error(started.text.stderr);
  return new Dashboard(started);
}

/** Writes documents beside a machine's root, and gives their path. */
export function site(machine, documents) {
  const path = join(machine.outside, "site.yaml");
  writeFileSync(path, asText(documents));
  return path;
}

class Dashboard {
  constructor(started) {
    Object.assign(this, started);
    this.url = started.text.stdout.trim();
    this.token = new URL(this.url).searchParams.get("token");
  }

  /** With its own token, unless another is given. `fetch` would not let a test choose the Host. */
  open(path, { token = this.token, ...options } = {}) {
    const url = new URL(path, this.url);
    if (token !== null) url.searchParams.set("token", token);
    return new Promise((resolve, reject) =>
      request(url, { agent: false, ...options }, resolve)
        .on("error", reject)
        .end(),
    );
  }

  async get(path, options) {
    const response = await this.open(path, options);
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }

  async json(path) {
    return JSON.parse((await this.get(path)).body);
  }

  /** Gives a function that waits until the latest snapshot passes a test. */
  async events() {
    const response = await this.open("/api/events");
    let received = "";
    response.setEncoding("utf8").on("data", (chunk) => (received += chunk));
    response.on("error", () => undefined);
    const latest = () => JSON.parse(received.match(/(?<=^data: ).*(?=\n\n)/gm)?.at(-1) ?? "null");
    return (test) =>
      until(
        () => latest() && test(latest()) && latest(),
        () => `${test} in ${JSON.stringify(latest())}`,
      );
  }
}
