// A command with `keysOf` is due when any module changes an account or the files that sshd takes its keys from.
import { addressOf } from "#model/address.ts";
import { unlessFailure } from "#model/diagnostic.ts";
import { isWithin } from "#model/paths.ts";
import { altersMachine, placeOf, type Step } from "#model/step.ts";
import { localUser, placesSshdReads } from "../../primitives/part/keys/sshd-keys.ts";
import type { Demand } from "../../primitives/primitive.ts";
import type { Forecast } from "./forecast.ts";
import type { Reader } from "./readers.ts";

export function keyDemands(forecast: Forecast, { consumer }: Reader): (Demand & { module: string })[] {
  const name = consumer.task?.keysOf;
  if (name === undefined) return [];
  const disk = forecast.writes.before;
  const user = localUser(disk, name);
  const places = user && unlessFailure(() => placesSshdReads(forecast, disk, user));
  const concerns = (step: Step): boolean => {
    const place = placeOf(step);
    if (place === undefined) return step.resource === addressOf("user", name);
    // Where the files are not known, as for an account of a directory service, any file of keys may be one.
    return places?.some((each) => isWithin(each, place)) ?? place.includes("/authorized_keys");
  };
  const steps = forecast.steps.filter((step) => altersMachine(step) && concerns(step));
  return [...new Set(steps.map(({ module }) => module))].map((module) => ({
    module,
    verb: "restart",
    reaction: "restart",
    because: "the account or its keys changed",
  }));
}
