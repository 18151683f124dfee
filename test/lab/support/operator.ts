import { expect } from "vitest";
import { asText } from "../../support/documents.ts";
import type { Host } from "./host.ts";
import type { Outcome } from "./processes.ts";

/** What a command gave, with its `--json` report in the forms that tests compare. */
export interface Report extends Outcome {
  json: any;
  /** By module. */
  states: Record<string, string>;
  /** Each is `ACTION TARGET`, and then how it returns, if that is told. Sorted. */
  disruptions: string[];
  /** A module's `REASON: MESSAGE`. */
  why(module: string): string;
}

const SPY = "/run/spy";

/** Someone who runs the built program on a lab host. */
export class Operator {
  readonly #host: Host;
  readonly #environment: string[];

  constructor(host: Host, environment: string[] = []) {
    this.#host = host;
    this.#environment = environment;
  }

  run = (...args: string[]) => this.#report(args, "");
  plan = (documents: unknown, ...args: string[]) => this.#report(["plan", "-f", "-", ...args], documents);
  apply = (documents: unknown, ...args: string[]) => this.#report(["apply", "-f", "-", ...args], documents);

  /** Applies, and fails the test unless every module ends Ready. */
  async converge(documents: unknown, ...args: string[]): Promise<Report> {
    return succeeded(await this.apply(documents, ...args));
  }

  /** Gives back all that is held, so that the next test starts from the machine as it was. */
  async releaseAll(): Promise<void> {
    const modules = Object.keys((await this.run("status")).states);
    if (modules.length > 0) succeeded(await this.run("release", ...modules, "--allow", "cutover"));
  }

  /** The same person, with a `systemctl` that is this shell text. There, `real` is the true one. */
  async withSystemctl(script: string): Promise<Operator> {
    await this.#host.write(
      `${SPY}/systemctl`,
      `#!/bin/sh\nreal() { /usr/bin/systemctl "$@"; }\n${script}\n`,
      0o755,
    );
    return new Operator(this.#host, [`PATH=${SPY}:/usr/local/bin:/usr/sbin:/usr/bin`]);
  }

  /** The arguments of each `systemctl` that the work runs, without options. */
  async systemctlCalls(work: (operator: Operator) => Promise<unknown>): Promise<string[]> {
    await this.#host.write(`${SPY}/calls`, "");
    await work(await this.withSystemctl(`echo "$*" >>${SPY}/calls; real "$@"`));
    const calls = (await this.#host.read(`${SPY}/calls`)).match(/.+/g) ?? [];
    return calls.map((call) => call.replaceAll(/(^| )--\S*/g, "").trim());
  }

  async #report(args: string[], documents: unknown): Promise<Report> {
    const command = ["env", ...this.#environment, "lightfoot", ...args, "--json"];
    const outcome = await this.#host.attempt(command, asText(documents));
    const json = outcome.stdout.startsWith("{") ? JSON.parse(outcome.stdout) : undefined;
    const modules: any[] = json?.modules ?? [];
    const disruptions: any[] = json?.disruptions ?? [];
    return {
      ...outcome,
      json,
      states: Object.fromEntries(modules.map(({ name, state }) => [name, state])),
      disruptions: disruptions
        .map(({ action, target, returns = "" }) => `${action} ${target} ${returns}`.trim())
        .toSorted(),
      why(module) {
        const { reason, message } = modules.find(({ name }) => name === module) ?? {};
        return `${reason}: ${message}`;
      },
    };
  }
}

export function succeeded(report: Report): Report {
  return exited(0, report);
}

/** Shows the whole report if the code is another. */
export function exited(code: number | null, report: Report): Report {
  expect(report.code, JSON.stringify(report.json ?? report.stdout) + report.stderr).toBe(code);
  return report;
}

/** Fails the test unless the kept documents call for nothing. */
export async function expectSettled(operator: Operator): Promise<void> {
  const { json } = succeeded(await operator.run("plan", "--exit-code"));
  expect([...json.changes, ...json.disruptions]).toEqual([]);
}
