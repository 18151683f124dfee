// Why something that counts as running does not serve, as its supervisor tells it. Each text follows its name.
import type { Container } from "#model/container.ts";
import type { Unit } from "#model/unit.ts";

export function troubleOfContainer({ status, health, exitCode }: Container): string | undefined {
  if (status === "paused") return "is paused";
  if (status === "restarting") return `exited ${exitCode}, and Docker keeps starting it again`;
  return status === "running" && health === "unhealthy" ? "is unhealthy, by Docker's check" : undefined;
}

/** One that ended well and waits for its next run is doing what `Restart=always` asks. */
export function troubleOfUnit({ subState, result, isFrozen }: Unit): string | undefined {
  if (isFrozen) return "is frozen";
  const isLooping = subState.startsWith("auto-restart") && result !== "success";
  return isLooping ? `failed (${result}), and systemd keeps starting it again` : undefined;
}
