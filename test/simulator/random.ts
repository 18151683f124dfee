/** Mulberry32. Seeded by several numbers, so that each trial has a stream that no other trial disturbs. */
export class Random {
  #state = 0x9e3779b9;

  constructor(...seeds) {
    for (const seed of seeds) this.#state = this.seed() ^ Math.imul(seed + 1, 0x85ebca6b);
  }

  seed() {
    let mixed = (this.#state = (this.#state + 0x6d2b79f5) | 0);
    mixed = Math.imul(mixed ^ (mixed >>> 15), mixed | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return (mixed ^ (mixed >>> 14)) >>> 0;
  }

  below(limit) {
    return Math.floor((this.seed() / 2 ** 32) * limit);
  }

  chance(probability) {
    return this.seed() / 2 ** 32 < probability;
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  /** One key of the object, each as likely as its value says. */
  weighted(weights) {
    let left = this.below(Object.values(weights).reduce((sum, weight) => sum + weight));
    return Object.keys(weights).find((key) => (left -= weights[key]) < 0);
  }

  some(items, probability) {
    return items.filter(() => this.chance(probability));
  }
}
