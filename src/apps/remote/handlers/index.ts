// What an operator may ask of this machine. `src/ssh/fleet/requests.ts` has the other end of each.
import { fromStored } from "#config/documents/index.ts";
import type { Busy, Look, Memo, Order, Sight, TextOptions } from "#fleet/exchange.ts";
import { historyOf } from "#machine/history.ts";
import type { Host } from "#machine/host/host.ts";
import { realHost } from "#machine/host/real-host.ts";
import { preview } from "#machine/preview.ts";
import { DEFAULT_LOCK_WAIT_MS, withLock } from "#machine/state.ts";
import { failingChecks } from "#machine/status.ts";
import { readGenerated } from "#machine/store/secrets.ts";
import { Failure } from "#model/diagnostic.ts";
import { digestsOf } from "#model/generated.ts";
import type { Listener } from "#model/listener.ts";
import { historyJson, historyText } from "#report/history.ts";
import { spansOf } from "#report/fleet/spans.ts";
import { whatIsDown } from "../../agent/fleet/report.ts";
import { readPrevious } from "../../agent/fleet/revision.ts";
import { earlierOf, keptBy, moduleNames } from "./offers.ts";
import { holderOf, lockForOperator } from "./operator-lock.ts";
import { lastAnswer, OrderDesk } from "./orders.ts";
import { readRecords, readRevision, writeRecords } from "./records.ts";

type Handlers = Record<string, (given: never) => Promise<unknown>>;

/** For one session. */
export function handlers({ root, listener }: { root: string | undefined; listener: Listener }): Handlers {
  const hostNow = (): Host => realHost(root);
  const desk = new OrderDesk(hostNow, listener);
  let unlock: (() => void) | undefined;
  const requireLock = (): void => {
    if (!unlock) throw new Failure("Locked", "this session does not have the operator's lock");
  };
  return {
    async look({ lock, withHealth }: Look): Promise<Sight | Busy> {
      if (lock) unlock ??= await lockForOperator(hostNow(), lock);
      if (lock && !unlock) return { holder: holderOf(hostNow()) };
      const host = hostNow();
      return { ...sightOf(host), unwell: withHealth ? await troubleOn(host) : undefined };
    },
    unlock() {
      unlock?.();
      unlock = undefined;
      return Promise.resolve({});
    },
    order(order: Order) {
      if (order.mode === "apply") requireLock();
      return desk.answer(order);
    },
    async remember(memo: Memo) {
      requireLock();
      const host = hostNow();
      const write = (): Promise<void> => writeRecords(host.files, { ...readRecords(host.files), memo });
      await withLock(host, listener, DEFAULT_LOCK_WAIT_MS, write);
      return {};
    },
    history({ entry, text }: { entry?: number; text: TextOptions }) {
      const { files } = hostNow();
      const entries = historyOf(files).filter(({ number }) => (entry ?? number) === number);
      return Promise.resolve({
        report: historyJson(entries, files.root),
        text: spansOf((style) => historyText(entries, files.root, { style, verbose: text.verbose })),
      });
    },
  };
}

function sightOf(host: Host): Sight {
  const { files } = host;
  const [kept, records] = [keptBy(host), readRecords(files)];
  const offer = records.offer?.id === kept.revision?.id ? undefined : records.offer;
  const offered = offer && readRevision(files, offer.id);
  const lineages = [
    kept.revision?.lineages,
    offered?.lineages,
    ...[...readGenerated(files).values()].map(digestsOf),
  ];
  return {
    facts: host.facts(),
    memo: records.memo,
    grant: lastAnswer(host, records),
    isOnTrial: readPrevious(files) !== undefined,
    modules: [...new Set(moduleNames([...kept.documents, ...(offered?.modules.map(fromStored) ?? [])]))],
    generated: [...new Set(lineages.flatMap((each) => Object.keys(each ?? {})))],
    awaited: offer?.change,
    earlier: earlierOf(records, kept),
  };
}

async function troubleOn(host: Host): Promise<string | undefined> {
  const [local, [failing]] = await Promise.all([
    preview(host, { command: "agent", allow: "restart" }),
    failingChecks(host),
  ]);
  return whatIsDown(local) ?? (failing && local.redactor.sentence(failing.message));
}
