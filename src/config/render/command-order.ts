// Orders commands after those whose output they read, and after the services that they name.
import { isNamed, targetOf, type Consumer } from "#model/consumer.ts";
import { overlaps } from "#model/paths.ts";
import type { Findings } from "./findings.ts";
import type { DeclaredConsumer, Lowered } from "./lower-module.ts";

/** Sorts each module's commands, and makes it need the modules that its commands depend on. */
export function withCommandsOrdered(all: Lowered[], findings: Findings): Lowered[] {
  const declared = all.flatMap((module) => module.consumers.map(({ consumer }) => ({ module, consumer })));
  const writers = declared.filter(({ consumer }) => consumer.task?.writes);
  for (const own of all) {
    for (const { consumer, origin } of own.consumers.filter((each) => each.consumer.task)) {
      const after = consumer.task?.after;
      const services = after === undefined ? [] : declared.filter((each) => isNamed(each.consumer, after));
      // A blocked module's entries are not all known.
      if (after !== undefined && services.length === 0 && !all.some(({ module }) => module.blocked))
        findings.refuse(
          origin,
          ["after"],
          "names no service or container that a module declares",
          "Add it to services.",
        );
      for (const first of [...services, ...writers.filter((each) => feeds(each.consumer, consumer))]) {
        first.module.provides.add(targetOf(first.consumer));
        own.uses.set(targetOf(first.consumer), origin);
      }
    }
    if (writers.some(({ module }) => module === own)) own.consumers = writersFirst(own.consumers);
  }
  return all;
}

function feeds(writer: Consumer, reader: Consumer): boolean {
  const writes = writer === reader || !reader.task ? [] : (writer.task?.writes ?? []);
  return writes.some((written) => reader.reads.some(({ path }) => overlaps(path, written)));
}

/** Otherwise the written order stays, also among commands that feed each other. */
function writersFirst(consumers: readonly DeclaredConsumer[]): DeclaredConsumer[] {
  const sorted: DeclaredConsumer[] = [];
  const seen = new Set<DeclaredConsumer>();
  const visit = (each: DeclaredConsumer): void => {
    if (seen.has(each)) return;
    seen.add(each);
    for (const other of consumers)
      if (feeds(other.consumer, each.consumer) && !feeds(each.consumer, other.consumer)) visit(other);
    sorted.push(each);
  };
  for (const each of consumers) visit(each);
  return sorted;
}
