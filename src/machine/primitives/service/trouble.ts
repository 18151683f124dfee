// Why something that counts as running does not serve, as its supervisor tells it. Each text follows its name.
import type { Container } from "#model/container.ts";
import type { ConsumerRecord } from "#model/ledger.ts";
import { hasDaemon, type Unit } from "#model/unit.ts";

export const NO_DAEMON = "has no process left, although systemd calls it active";

/** Whether this run of a unit that stays active without processes has some, or was seen with some. */
export function hadDaemon(unit: Unit | undefined, record: ConsumerRecord | undefined): boolean {
  return hasDaemon(unit) === true || (record?.hadDaemon === true && record.instance === unit?.invocationId);
}

export function troubleOfContainer({ status, health, exitCode }: Container): string | undefined {
  if (status === "paused") return "is paused";
  if (status === "restarting") return `exited ${exitCode}, and Docker keeps starting it again`;
  return status === "running" && health === "unhealthy" ? "is unhealthy, by Docker's check" : undefined;
}

/** One that ended well and waits for its next run is doing what `Restart=always` asks. */
export function troubleOfUnit(unit: Unit, record: ConsumerRecord | undefined): string | undefined {
  const { subState, result, isFrozen } = unit;
  if (hasDaemon(unit) === false && hadDaemon(unit, record)) return NO_DAEMON;
  if (isFrozen) return "is frozen";
  const isLooping = subState.startsWith("auto-restart") && result !== "success";
  return isLooping ? `failed (${result}), and systemd keeps starting it again` : undefined;
}
