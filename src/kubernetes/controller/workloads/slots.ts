/** Limits how many workloads roll at once. Those that wait go in the order in which they came. */
export class Slots {
  readonly #limit: number;
  readonly #wake: (name: string) => void;
  readonly #holding = new Set<string>();
  readonly #waiting = new Set<string>();

  constructor(limit: number, wake: (name: string) => void) {
    this.#limit = limit;
    this.#wake = wake;
  }

  get used(): number {
    return this.#holding.size;
  }

  holds(name: string): boolean {
    return this.#holding.has(name);
  }

  /** One that is still rolling may roll again in the same slot, as when a bad value is put right. */
  take(name: string): boolean {
    if (this.#holding.has(name)) return true;
    this.#waiting.add(name);
    if (!this.#next().includes(name)) return false;
    this.#waiting.delete(name);
    this.#holding.add(name);
    return true;
  }

  /** Says how a workload stands after its turn. */
  settle(name: string, { isRolling = false, isWaiting = false } = {}): void {
    const gaveUpSlot = !isRolling && this.#holding.delete(name);
    const gaveUpPlace = !isWaiting && this.#waiting.delete(name);
    if (isRolling) this.#holding.add(name);
    if (gaveUpSlot || gaveUpPlace) for (const next of this.#next()) this.#wake(next);
  }

  #next(): string[] {
    return [...this.#waiting].slice(0, Math.max(0, this.#limit - this.#holding.size));
  }
}
