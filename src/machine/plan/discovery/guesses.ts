import type { Disruption, Evidence } from "#model/disruption.ts";
import { ancestorsOf } from "#model/paths.ts";
import type { ChangedInput } from "../consumers/changes.ts";
import { demandsOn, type StepDemand } from "../consumers/demands.ts";
import type { Forecast } from "../consumers/forecast.ts";
import type { Reader } from "../consumers/readers.ts";

/** Gives some modules' disruptions with the evidence, if only a guess makes those modules restart the reader. */
export type MarkGuess = (disruptions: Disruption[], modules: readonly string[]) => Disruption[];

export function guessMarker(
  forecast: Forecast,
  reader: Reader,
  changed: readonly ChangedInput[],
  direct: readonly StepDemand[],
  going: ReadonlySet<string>,
): MarkGuess {
  const { discovered, ...told } = reader;
  if (discovered === undefined) return (disruptions) => disruptions;
  const { demands } = demandsOn(forecast, told, direct, going);
  const restartsAnyway = (module: string): boolean =>
    demands.some((demand) => demand.module === module && demand.verb !== "watch" && demand.verb !== "reload");
  return (disruptions, modules) => {
    const guessing = modules.filter((module) => !restartsAnyway(module));
    const guessed = changed.filter(
      ({ input, reaction, steps }) =>
        input.source === "discovered" &&
        reaction !== "none" &&
        steps.some(({ module }) => guessing.includes(module)),
    );
    const undeclared = evidenceFor(
      guessed.flatMap(({ input }) => input.paths),
      discovered,
    );
    if (undeclared.length === 0) return disruptions;
    return disruptions.map((each) =>
      each.target === reader.target && each.action !== "reload" ? { ...each, undeclared } : each,
    );
  };
}

/** A link may lead to a folder, whose files are then the inputs. */
function evidenceFor(paths: readonly string[], discovered: readonly Evidence[]): Evidence[] {
  const reached = new Set(paths.flatMap((path) => [path, ...ancestorsOf(path)]));
  return discovered.filter(({ path }) => reached.has(path)).map(({ path, evidence }) => ({ path, evidence }));
}
