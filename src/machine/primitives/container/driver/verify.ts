import { systemOf } from "../../service/driver/controls.ts";
import { Failure } from "#model/diagnostic.ts";
import { nameOfGroup, type Action } from "#model/intent.ts";
import { containerId } from "#model/step.ts";
import { listed } from "#model/wording.ts";
import { fateOfDocker } from "../runtime.ts";
import { namesOfType } from "#model/address.ts";
import { recordedFor } from "../../service/driver/disturb.ts";
import type { Pass } from "../../driver/pass.ts";

/**
 * Records which of the containers that the group disturbed are running now. Going forward, it is a failure that
 * one has died which was to come back, or that Docker has none of those that it was to keep.
 */
export async function lookAtContainers(pass: Pass): Promise<void> {
  const { run, group, undoing } = pass;
  const begun = pass.jobs.filter((job) => job.verb !== "reload" && pass.hasTouched(job));
  const disruptions = begun.flatMap((action) => action.disruptions);
  // To ask a daemon that was stopped would start it.
  if (!undoing && fateOfDocker(disruptions) === "stop") return;
  const idsOf = (actions: readonly Action[]): string[] =>
    actions.flatMap(({ target }) => recordedFor(run, target)).flatMap(({ containers }) => containers);
  const underDocker = idsOf(
    begun.filter(({ movesStorage, consumer }) => !movesStorage && consumer.type !== "container"),
  );
  const targets = [...begun, ...disruptions].map(({ target }) => target);
  const names = namesOfType(targets, "container");
  if (names.length + underDocker.length === 0) return;

  const found = await systemOf(run.host).docker.containers([...new Set([...names, ...underDocker])]);
  const up = new Set(
    found.filter(({ running, status }) => running && status !== "restarting").map(({ name }) => name),
  );
  const running = Object.fromEntries(names.map((name) => [containerId(name), up.has(name)]));
  await run.record({ event: "seen", group: nameOfGroup(group), running });
  if (undoing) return;

  const promised = new Set(
    disruptions.flatMap(({ target, returns }) => (returns && returns !== "never" ? target : [])),
  );
  const ranBefore = new Set(idsOf(begun));
  // One that exited 0 has done its job.
  const dead = found.filter(
    (each) =>
      ranBefore.has(each.id) && promised.has(containerId(each.name)) && !each.running && each.exitCode !== 0,
  );
  if (dead.length > 0)
    throw new Failure(
      "RestoreFailed",
      `${listed(dead.map(({ name }) => `container ${name}`))} did not stay up`,
    );
  if (underDocker.length > 0 && !found.some(({ id }) => underDocker.includes(id)))
    throw new Failure("RestoreFailed", "Docker came back without any of the containers that it was running");
}
