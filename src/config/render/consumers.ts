import { syntaxOf } from "#formats/index.ts";
import { targetOf, type Consumer, type Read, type ServiceCommands } from "#model/consumer.ts";
import { distinctBy } from "#model/distinct.ts";
import { formatOf } from "#model/part.ts";
import { unitName } from "#model/unit.ts";
import { canonicalJson, sameValue } from "#model/value.ts";
import { checkDialect, FORMAT_HINT } from "../kinds/edits.ts";
import type { Findings } from "./findings.ts";
import type { DeclaredConsumer } from "./lower-module.ts";
import type { Syntaxes } from "./syntaxes.ts";

/** One consumer for each target, services before containers. */
export function mergeConsumers(
  declared: DeclaredConsumer[],
  syntaxes: Syntaxes,
  findings: Findings,
): Consumer[] {
  const groups = new Map<string, DeclaredConsumer[]>();
  for (const { consumer, origin } of declared) {
    for (const [index, read] of consumer.reads.entries())
      checkDialect(read, (field, message, hint) =>
        findings.refuse(origin, ["reads", index, ...field], message, hint),
      );
    const reads = consumer.reads.map((read) => withFormat(read, syntaxes));
    for (const [index, { keys, format }] of reads.entries())
      if (keys && (format === undefined || format === "text"))
        findings.refuse(
          origin,
          ["reads", index, "keys"],
          "needs a format that has keys, which the path does not tell",
          FORMAT_HINT,
        );
    // `legacy` with commands is grouped with the unit `legacy.service`, so that declaring both is reported as a
    // conflict.
    const target = targetOf(
      consumer.type === "commands" ? { ...consumer, name: unitName(consumer.name) } : consumer,
    );
    const group = groups.get(target) ?? [];
    group.push({ consumer: { ...consumer, reads }, origin });
    groups.set(target, group);
  }
  for (const group of groups.values()) checkAgreement(group, findings);
  const merged = [...groups.values()].map((group) => merge(group.map(({ consumer }) => consumer)));
  return merged.toSorted((a, b) => Number(a.type === "container") - Number(b.type === "container"));
}

function withFormat(read: Read, syntaxes: Syntaxes): Read {
  const syntax = read.keys && syntaxOf(read.path, read, syntaxes(read.path));
  return syntax ? { ...read, format: read.format ?? formatOf(syntax) } : read;
}

function checkAgreement([first, ...others]: DeclaredConsumer[], findings: Findings): void {
  if (!first) return;
  const { type, name } = first.consumer;
  for (const { consumer, origin } of others) {
    if (consumer.type !== type)
      findings.conflict(
        first.origin,
        origin,
        `the service ${name} is declared both as a systemd unit and with commands`,
        "Give the same commands in both places, or rename one.",
      );
    else if (consumer.name !== name)
      findings.conflict(
        first.origin,
        origin,
        `the service ${name} is also named ${consumer.name}`,
        "Use one name.",
      );
  }
  for (const verb of ["restart", "reload", "start", "stop", "status"] satisfies (keyof ServiceCommands)[]) {
    const [one, ...rest] = [first, ...others].filter(({ consumer }) => consumer.commands?.[verb]);
    const other = rest.find(
      ({ consumer }) => !sameValue(consumer.commands?.[verb], one?.consumer.commands?.[verb]),
    );
    if (one && other)
      findings.conflict(
        one.origin,
        other.origin,
        `the service ${name} has two ${verb} commands`,
        "Make them the same.",
      );
  }
}

function merge(group: Consumer[]): Consumer {
  const merged: Consumer = {
    ...group[0]!,
    modules: distinct(group.flatMap(({ modules }) => modules)),
    reads: distinct(group.flatMap(({ reads }) => reads)),
    validate: distinct(group.flatMap(({ validate }) => validate)),
    health: distinct(group.flatMap(({ health }) => health)),
    sensitive: group.some(({ sensitive }) => sensitive),
  };
  for (const { commands, timeoutMs } of group) {
    if (commands) merged.commands = { ...merged.commands, ...commands };
    if (timeoutMs !== undefined) merged.timeoutMs = Math.max(merged.timeoutMs ?? 0, timeoutMs);
  }
  return merged;
}

function distinct<T>(items: T[]): T[] {
  return distinctBy(items, canonicalJson);
}
