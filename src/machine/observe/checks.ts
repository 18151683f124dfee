// Asks the checks of the declared commands.
import { addressOf } from "#model/address.ts";
import type { Consumer } from "#model/consumer.ts";
import { Failure } from "#model/diagnostic.ts";
import { describeSetting } from "#model/setting.ts";
import { NOT_FOUND } from "../host/commands.ts";
import type { Host } from "../host/host.ts";
import type { Checked, Observation, PlanInput } from "../primitives/input.ts";
import { askTask } from "../primitives/service/driver/task.ts";
import { checkedCommands } from "../primitives/setting/commands.ts";
import { asFailure } from "../primitives/setting/driver/read.ts";

const BATCH = 8;

export async function observeChecks(host: Host, input: PlanInput): Promise<Observation["checks"]> {
  const checks = new Map<string, Checked | Failure>();
  const commands = checkedCommands(input);
  for (let start = 0; start < commands.length; start += BATCH)
    await Promise.all(
      commands.slice(start, start + BATCH).map(async (consumer) => {
        const isOurs = input.ledger.claims.has(addressOf("command", consumer.name));
        checks.set(consumer.name, await ask(host, consumer, { isOurs }).catch(asFailure));
      }),
    );
  return checks;
}

async function ask(host: Host, consumer: Consumer, { isOurs }: { isOurs: boolean }): Promise<Checked> {
  const { check = [], found } = consumer.task ?? {};
  const succeeds = async (question: string[]): Promise<boolean> => {
    const { ok, exitCode, ending } = await askTask(host, consumer, question);
    // A program that is not there yet, as when the module itself brings it, has failed.
    if (exitCode !== undefined || ending === NOT_FOUND) return ok;
    const name = describeSetting({ type: "command", name: consumer.name });
    throw new Failure("StatusUnknown", `the check of ${name} ${ending}`);
  };
  if (await succeeds(check)) return { passes: true };
  return { passes: false, isFound: !isOurs && found !== undefined && (await succeeds(found)) };
}
