// One machine of a fleet, as far as this command has heard from it.
import { hostname } from "node:os";
import type { Look, Memo, Offering, Order, OrderAnswer, Shown, Sight } from "#fleet/exchange.ts";
import type { MachineDocument } from "#config/documents/document.ts";
import { must } from "#model/bug.ts";
import type { Failure } from "#model/diagnostic.ts";
import { isUnderway, type Asked, type Orders } from "#model/machine.ts";
import type { PlanReport } from "#report/plan-report.ts";
import { SessionError } from "../session/index.ts";
import { timeoutSetting } from "../session/login.ts";
import type { Connection, Watcher } from "./connections.ts";

/** Its last session holds the lock until its change has ended, and for a minute if it did not notice the drop. */
const OWN_CHANGE_MS = 3_600_000;
const MAX_DROPS = 5;
const OPERATOR = `${process.env.SUDO_USER ?? process.env.USER ?? "someone"}@${hostname()}`;

/** What is the same in all of a command's orders. */
export type Terms = Pick<Order, "mode" | "change" | "lockWaitMs" | "text">;

export interface Instructions extends Pick<Order, "memo" | "allow"> {
  orders: Omit<Orders, "revision" | "asked">;
  rebootTimeout: number;
}

export interface Trouble {
  reason: string;
  message: string;
  isAmidChange?: boolean;
}

export class Peer {
  readonly name: string;
  readonly document: MachineDocument;
  /** Otherwise it is outside `--limit`, and is at most looked at. */
  readonly isChosen: boolean;
  readonly connection: Connection;
  sight: Sight | undefined;
  /** A Failure says why its modules do not render. */
  offering: (() => Offering) | Failure | undefined;
  asked: Asked | undefined;
  answer: OrderAnswer<PlanReport> | undefined;
  readonly done: Shown<PlanReport>[] = [];
  /** It has been sent a grant, or is rebooting for an earlier one, and has not said what came of it. */
  isAmidChange = false;
  /** It has gone back after a failed soak. */
  isBack = false;
  /** The operator who had its lock when we last failed to get it. */
  holder = "";
  /** Nothing more is asked of it after this. */
  trouble: Trouble | undefined;
  readonly #watcher: Watcher;
  #hasStoredOffer = false;

  constructor(document: MachineDocument, isChosen: boolean, connection: Connection, watcher: Watcher) {
    this.name = document.name;
    this.document = document;
    this.isChosen = isChosen;
    this.connection = connection;
    this.#watcher = watcher;
  }

  get isUpdated(): boolean {
    return this.answer !== undefined && this.answer.report.applied === this.answer.target;
  }

  offer(offering: Peer["offering"], asked: Asked | undefined): void {
    [this.offering, this.asked, this.answer, this.#hasStoredOffer] = [offering, asked, undefined, false];
  }

  /** Turns a SessionError into `trouble`, so that one machine stops no other. */
  async attempt<T>(activity: string, work: () => Promise<T>): Promise<T | undefined> {
    if (this.trouble) return undefined;
    try {
      return await this.connection.use(async () => {
        await this.connection.open();
        this.#watcher.activity(this.name, activity);
        return work();
      });
    } catch (error) {
      if (!(error instanceof SessionError)) throw error;
      this.trouble = { reason: error.reason, message: error.message, isAmidChange: this.isAmidChange };
      void this.connection.close();
      return undefined;
    } finally {
      this.#watcher.activity(this.name, undefined);
    }
  }

  /** With `waitMs` it takes the lock too, and gives false if another session has that. */
  async look({ waitMs, withHealth }: { waitMs?: number; withHealth?: boolean }): Promise<boolean> {
    const look: Look = {
      withHealth,
      lock: waitMs === undefined ? undefined : { waitMs, operator: OPERATOR },
    };
    const sight = await this.connection.ask("look", look);
    if ("holder" in sight) {
      this.holder = sight.holder.replaceAll(/\s/g, " ");
      return false;
    }
    this.sight = sight;
    this.connection.isLocked ||= look.lock !== undefined;
    return true;
  }

  async lock(waitMs: number): Promise<void> {
    if (!this.connection.isLocked && !(await this.look({ waitMs })))
      throw new SessionError("Locked", "another operator's command has taken it over");
  }

  async remember(memo: Memo, { lockWaitMs }: Terms): Promise<void> {
    await this.lock(lockWaitMs);
    await this.connection.ask("remember", memo);
    must(this.sight, "the sight of a locked machine").memo = memo;
  }

  /**
   * Sends the orders until the machine has answered them. It carries out a grant once, whatever it is sent, so after a
   * dropped link or a reboot the same orders fetch the outcome.
   */
  async order(instructions: Instructions, terms: Terms): Promise<void> {
    const { rebootTimeout } = instructions;
    let mayReboot = instructions.orders.grant !== undefined && this.#plansReboot();
    for (let drops = 0; ; drops++) {
      const cause = await this.#send(instructions, terms, drops > 0).catch((error: unknown) => {
        const isPassing = error instanceof SessionError && ["LinkLost", "Rebooting"].includes(error.reason);
        if (!isPassing || drops >= MAX_DROPS) throw error;
        return error.reason;
      });
      if (cause === undefined) return;
      if (drops >= MAX_DROPS) throw new SessionError("LinkLost", "it keeps rebooting");
      const afterBoot = cause === "Rebooting";
      mayReboot ||= afterBoot;
      this.isAmidChange ||= afterBoot;
      const activity = afterBoot
        ? "rebooting"
        : `the link dropped; ${mayReboot ? "waiting for its reboot" : "connecting again"}`;
      this.#watcher.event(this.name, activity);
      this.#watcher.activity(this.name, activity);
      await this.connection.reopen(mayReboot ? rebootTimeout : timeoutSetting(), { afterBoot });
    }
  }

  #plansReboot(): boolean {
    return (
      this.answer?.report.plan?.disruptions.some(({ action, skipped }) => action === "reboot" && !skipped) ===
      true
    );
  }

  async #send(
    { orders, memo, allow }: Instructions,
    terms: Terms,
    isAgain: boolean,
  ): Promise<"Rebooting" | undefined> {
    const isApply = terms.mode === "apply";
    if (isApply) await this.lock(isAgain ? OWN_CHANGE_MS : terms.lockWaitMs);
    const offering = this.#hasStoredOffer
      ? { type: "standing" as const }
      : (this.offering as () => Offering)();
    const order = {
      ...terms,
      machine: this.name,
      orders: { ...orders, asked: this.asked },
      offering,
      memo,
      allow,
    };
    this.isAmidChange ||= orders.grant !== undefined;
    const answer = await this.connection.ask("order", order);
    const before = this.answer;
    if (before?.report.plan && before.target !== answer.target)
      throw new SessionError("Locked", "another operator has offered it other documents meanwhile");
    this.done.push(...answer.done);
    [this.answer, this.#hasStoredOffer] = [{ ...answer, done: [] }, isApply];
    if (isApply && this.sight) this.sight.memo = memo;
    const { grant } = answer.report;
    if (grant && grant.number === orders.grant?.number && grant.phase !== "Declined") {
      this.asked &&= { command: this.asked.command, reason: this.asked.reason };
      this.isBack = orders.goBack === true && grant.phase === "Done";
    }
    this.isAmidChange = isApply && isUnderway(grant);
    return this.isAmidChange ? "Rebooting" : undefined;
  }
}
