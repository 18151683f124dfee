import type { Facts } from "#model/facts.ts";

/** DHCP, router advertisements and VPNs bring their addresses one after another. */
const SETTLE_MS = 30_000;
const BOOT_MS = 120_000;

/**
 * Nobody reviews what the agent applies, so it takes the addresses as known only once they have stayed the same for a
 * while. Otherwise a slow boot or a link that flaps would restart their readers twice.
 */
export class SettledFacts {
  #seen: { addresses: string; since: number } | undefined;

  /** `uptimeMs` is the time since the machine booted. */
  of(facts: Partial<Facts>, uptimeMs: number): Partial<Facts> {
    const addresses = String(facts.addresses);
    if (this.#seen?.addresses !== addresses)
      this.#seen = { addresses, since: this.#seen || uptimeMs < BOOT_MS ? uptimeMs : 0 };
    return uptimeMs - this.#seen.since >= SETTLE_MS ? facts : { ...facts, addresses: undefined };
  }
}
