// What only a running program can tell: what each key needs, and what an action would destroy.
import { catalogOf } from "#config/programs/index.ts";
import type { Program } from "#config/programs/program.ts";
import { hasType, nameIn, type Target } from "#model/address.ts";
import { NO_BYTES, textOf } from "#model/bytes.ts";
import { bytesAt } from "#model/disk.ts";
import type { Plan } from "#model/plan.ts";
import { plainKey, type Answers } from "#model/program.ts";
import { operationsOf } from "#model/step.ts";
import type { Host } from "../host/host.ts";
import { Forecast } from "../plan/consumers/forecast.ts";
import { looksAt } from "../plan/consumers/inputs.ts";
import type { Reader } from "../plan/consumers/readers.ts";
import type { PlanInput } from "../primitives/input.ts";
import { environmentOf } from "../primitives/service/driver/program-commands.ts";

const TIMEOUT_MS = 30_000;
const MAX_ANSWER_LENGTH = 400;

const hasQuestions = (program: Program | undefined): boolean =>
  Boolean(program?.askKeys ?? program?.destroys);

/** Plans, and if that would disturb a program that can be asked about it, asks and plans again. */
export async function planAsking(
  host: Host,
  input: PlanInput,
  planOf: (input: PlanInput) => Plan,
): Promise<Plan> {
  const plan = planOf(input);
  const catalog = catalogOf(input.revision);
  const targets = [...plan.disruptions, ...operationsOf(plan.steps, "run")].map(({ target }) => target);
  const asked = new Set(
    targets.filter((target) => hasType(target, "service") && hasQuestions(catalog.programOf(nameIn(target)))),
  );
  if (asked.size === 0) return plan;
  const mayGo = new Set(
    plan.modules.flatMap(({ name, state }) =>
      state === "Pending" || state === "AwaitingApproval" ? name : [],
    ),
  );
  const places = plan.steps.flatMap(({ operation }) =>
    operation && "path" in operation ? operation.path : [],
  );
  const steps = plan.steps.filter(({ module }) => mayGo.has(module));
  return planOf(
    await withAnswers(host, new Forecast(input, steps, places), ({ target }) => asked.has(target)),
  );
}

/** For an explanation of the place. */
export function askingAbout(host: Host, input: PlanInput, place: string): Promise<PlanInput> {
  const forecast = new Forecast(input, [], [place]);
  return withAnswers(host, forecast, (reader) => looksAt(reader, forecast.after, place));
}

async function withAnswers(
  host: Host,
  forecast: Forecast,
  isAsked: (reader: Reader) => boolean,
): Promise<PlanInput> {
  const { input, readers } = forecast;
  const answers = new Map<Target, Answers>();
  for (const reader of readers)
    if (reader.unit && hasQuestions(reader.program) && isAsked(reader))
      answers.set(reader.target, await answersOf(host, forecast, reader));
  return { ...input, observation: { ...input.observation, answers } };
}

async function answersOf(host: Host, forecast: Forecast, reader: Reader): Promise<Answers> {
  const { program, unit, instance } = reader;
  const answers: Answers = {};
  const ask = async (field: "askKeys" | "destroys", action?: string, input?: string): Promise<string[]> => {
    const environment = environmentOf({ unit, action });
    const options = { environment, input, needsSbin: true };
    const { ok, ending, stdout } = await host.commands.run(program?.[field] ?? [], TIMEOUT_MS, options);
    // What it printed is not quoted, since a plan cannot tell which of a file's values are secret.
    if (!ok) answers.trouble = `the ${field} command of Program/${program?.name} ${ending}`;
    return ok ? (stdout.match(/\S.*/g) ?? []) : [];
  };
  if (program?.askKeys && instance !== undefined) {
    const lines = (await ask("askKeys")).map((line) => /^(\S+)\s+(reload|restart)\s*$/.exec(line));
    answers.keys = new Map(
      lines.flatMap((line) => (line ? [[plainKey(line[1]!), line[2] as "reload" | "restart"]] : [])),
    );
  }
  if (program?.destroys) {
    const inputs = [...forecast.inputsOf(reader).after.values()].filter(({ source }) => source !== "unit");
    const paths = new Set(inputs.flatMap((each) => each.paths));
    const files = [...paths].map((path) => `${textOf(bytesAt(forecast.after, path) ?? NO_BYTES)}\n`).join("");
    answers.destroys = {};
    for (const action of instance === undefined ? (["start"] as const) : (["reload", "restart"] as const))
      answers.destroys[action] = (await ask("destroys", action, files))
        .join(", ")
        .slice(0, MAX_ANSWER_LENGTH);
  }
  return answers;
}
