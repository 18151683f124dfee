// What `status` tells: whether the machine is as declared, and then whether what runs on it serves, and with what.
import { addressOf, hasType, nameIn } from "#model/address.ts";
import { groupBy } from "#model/group-by.ts";
import { withUnhealthy, type Outcome } from "#model/outcome.ts";
import type { Stale, Unhealthy } from "#model/serving.ts";
import { certificatesInUse } from "./certificates-in-use.ts";
import { checkHealth, servingIn } from "./health.ts";
import type { Host } from "./host/host.ts";
import { Forecast } from "./plan/consumers/forecast.ts";
import { strongestOf } from "./plan/consumers/inputs.ts";
import type { Reader } from "./plan/consumers/readers.ts";
import { staleInputs } from "./plan/consumers/stale.ts";
import { statusOf } from "./preview.ts";
import type { PlanInput } from "./primitives/input.ts";
import { staleBinariesOf } from "./stale-binaries.ts";
import { readLedger } from "./store/ledger.ts";
import { readGenerated } from "./store/secrets.ts";

/** `health` gives the failing checks. The dashboard passes one that does not keep it waiting. */
export async function servingStatusOf(host: Host, health = failingChecks): Promise<Outcome> {
  let seen: PlanInput | undefined;
  const [outcome, failing] = await Promise.all([statusOf(host, (input) => (seen = input)), health(host)]);
  const stale = seen ? await staleOn(host, seen) : [];
  // A run that is under way may be restarting what has just failed.
  const underway = new Set<string>(seen?.underway);
  const unhealthy = [
    ...failing.filter(({ target }) => !underway.has(target)),
    ...expiredInUse(host, outcome),
  ];
  const found = outcome.redactor.report({ unhealthy: [...(outcome.unhealthy ?? []), ...unhealthy], stale });
  return withUnhealthy({ ...outcome, ...found }, ["Ready", "Pending"]);
}

export async function failingChecks(host: Host): Promise<Unhealthy[]> {
  const ledger = readLedger(host.files);
  return ledger ? checkHealth(host, servingIn(ledger, host)) : [];
}

function expiredInUse({ files, clock }: Host, outcome: Outcome): Unhealthy[] {
  return [...certificatesInUse(outcome, readGenerated(files))]
    .filter(([, { expiresAt }]) => Date.parse(expiresAt) <= clock.now())
    .map(([name, { module, path, expiresAt }]) => ({
      target: addressOf("secret", name),
      modules: [module],
      message: `${path} holds a certificate that expired at ${expiresAt}, and not the renewed ${name}`,
    }));
}

/** For each service and container that a module declares, or that reads a file which a module owns. */
async function staleOn(host: Host, seen: PlanInput): Promise<Stale[]> {
  const input = await withRememberedUnits(host, seen);
  const files = [...input.ledger.claims.values()].flatMap(({ record, owners }) =>
    "path" in record ? owners.map((module) => ({ place: record.path, module })) : [],
  );
  const owners = groupBy(files, ({ place }) => place);
  const forecast = new Forecast(input, [], [...owners.keys()]);
  const modulesOf = (reader: Reader): string[] => {
    if (reader.consumer.modules.length > 0) return reader.consumer.modules;
    const places = [...forecast.inputsOf(reader).before.values()].flatMap((each) => each.places);
    return [...new Set(places.flatMap((place) => owners.get(place) ?? []).map(({ module }) => module))];
  };
  const running = forecast.readers.filter(
    (reader) =>
      reader.knownInstance !== undefined &&
      reader.consumer.type !== "task" &&
      !input.underway.has(reader.target) &&
      modulesOf(reader).length > 0,
  );
  const units = running.flatMap(({ unit }) => unit ?? []);
  const binaries = staleBinariesOf(
    units,
    units.length > 0 ? (host.system?.processes() ?? []) : [],
    input.observation.disk,
  );
  return running.flatMap((reader) => {
    const about = { target: reader.target, modules: modulesOf(reader) };
    const inputs = staleInputs(forecast, reader);
    const stale: Stale[] = [
      {
        ...about,
        kind: "files",
        paths: [...new Set(inputs.flatMap((each) => each.input.paths))],
        needs: strongestOf(inputs.map((each) => each.input.reaction)),
        certain: inputs.some(({ isCertain }) => isCertain),
      },
      {
        ...about,
        kind: "binaries",
        paths: binaries.get(reader.consumer.name) ?? [],
        needs: "restart",
        certain: true,
      },
    ];
    return stale.filter(({ paths }) => paths.length > 0);
  });
}

/** A plan with nothing to do asks only about declared units. The ledger also has the programs that read our files. */
async function withRememberedUnits({ system }: Host, input: PlanInput): Promise<PlanInput> {
  const { live } = input.observation;
  if (!system || !live || live.systemdTrouble) return input;
  const names = [...input.ledger.consumers]
    .flatMap(([target, { declared }]) => (!declared && hasType(target, "service") ? nameIn(target) : []))
    .filter((name) => !live.units.has(name));
  const units = new Map([...live.units, ...(await system.systemd.show(names))]);
  return { ...input, observation: { ...input.observation, live: { ...live, units } } };
}
