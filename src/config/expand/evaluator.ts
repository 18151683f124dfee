import type { Obstacle } from "#model/reason.ts";
import { isMapping, type Mapping, type Templated, type TemplateField } from "../documents/document.ts";
import type { Pointer } from "../kinds/kind.ts";
import type { Guard } from "../render/guard.ts";
import { type Scope, type TemplateReading, watched } from "../render/scope.ts";
import { evaluateTemplate, type Purpose, type TemplateResult } from "../render/template.ts";
import { workIn } from "../render/template-work.ts";
import { type Cell, listOf, mappingOf } from "./cells.ts";

/** What the templates of one entry or use can read beside the scope. */
export interface Locals {
  params?: Mapping;
  vars?: Mapping;
  item?: Cell;
  /** Its text is secret, so messages quote none of it. */
  confidential: boolean;
}

/** A template that gave no value. The message follows the field's name. */
export class Unevaluated extends Error {
  readonly field: Pointer;
  readonly obstacle: Obstacle;

  constructor(field: Pointer, obstacle: Obstacle) {
    super(obstacle.message);
    this.field = field;
    this.obstacle = obstacle;
  }
}

type Report = (reading: TemplateReading) => void;

const ignore = (): void => {};

/** Evaluates the templates of one module, and tells each caller what was read on its behalf. */
export class Evaluator {
  /** All that the module has read. */
  readonly readings = new Map<string, TemplateReading>();
  readonly guard: Guard;
  readonly #scope: Scope;
  readonly #globals: Mapping;
  #report: Report = ignore;

  constructor(scope: Scope) {
    const report: Report = (reading) => {
      this.readings.set(reading.pointer.join("\0"), reading);
      this.#report(reading);
    };
    this.#scope = scope;
    this.guard = scope.guard;
    this.#globals = Object.fromEntries(
      Object.entries(scope.values).map(([root, values]) => [root, watched(values, report, [root])]),
    );
  }

  render(template: TemplateField, locals: Locals, purpose: Purpose, report: Report): TemplateResult {
    const { params, vars, item, confidential } = locals;
    const { secrets, configs, machine, machines } = this.#globals;
    const values: Mapping = { secrets, configs, machine, machines, params, vars };
    if (item) Object.defineProperty(values, "item", { get: item, enumerable: true });
    const guarded: Report = (reading) => {
      this.guard.read(reading);
      report(reading);
    };
    return this.#reporting(guarded, () =>
      evaluateTemplate(template, values, this.#scope, { confidential, purpose }),
    );
  }

  /** Throws an Unevaluated. */
  holds(condition: TemplateField, locals: Locals): boolean {
    return this.#valueOf(condition, locals, "condition", ignore) === true;
  }

  /** Renders each template of a value now, once. A member that gives nil is left out. Throws an Unevaluated. */
  cellOf({ field, written, templates }: Templated, locals: Locals, purpose: Purpose = "value"): Cell {
    if (templates.length === 0) return this.#derived(written, []);
    const own = templates.find((each) => each.field.length === field.length && !each.isKey);
    if (own) {
      const secrets: TemplateReading[] = [];
      const value = this.#valueOf(own, locals, purpose, (reading) => {
        if (this.#scope.isSecret(reading.pointer)) secrets.push(reading);
      });
      return this.#derived(value, secrets);
    }
    const inside = new Map<unknown, TemplateField[]>();
    for (const each of templates) {
      const step = each.field[field.length];
      if (!inside.get(step)?.push(each)) inside.set(step, [each]);
    }
    const members = isMapping(written) ? Object.entries(written) : [...(written as unknown[]).entries()];
    const cells = members.flatMap(([step, member]): [[string, Cell]] | [] => {
      const all = inside.get(step) ?? [];
      const key = all.find((each) => each.isKey && each.field.length === field.length + 1);
      const rest = all.filter((each) => each !== key);
      const cell = this.cellOf({ field: [...field, step], written: member, templates: rest }, locals);
      if (this.look(cell).value === null) return [];
      return [[key ? this.#keyOf(key, locals) : String(step), cell]];
    });
    const whole = isMapping(written) ? mappingOf(cells) : listOf(cells.map(([, cell]) => cell));
    return () => whole;
  }

  /** Reads a value for no entry, as to check it. */
  look(cell: Cell): { value: unknown; isKnown: boolean; isSecret: boolean } {
    const seen = { value: undefined as unknown, isKnown: true, isSecret: false };
    workIn(this.#scope).step();
    seen.value = this.#reporting(({ pointer }) => {
      seen.isKnown &&= !this.#scope.isPending(pointer);
      seen.isSecret ||= this.#scope.isSecret(pointer);
    }, cell);
    return seen;
  }

  /** A Secret's keys only name its values. Those inside an encrypted Machine's variables are secret. */
  keysOf(mapping: Mapping): { name: string; cell: Cell }[] {
    const secrets: TemplateReading[] = [];
    const report: Report = (reading) => {
      const { pointer } = reading;
      if (this.#scope.isSecret(pointer) && (pointer[0] !== "secrets" || pointer.at(-1) !== "*"))
        secrets.push(reading);
    };
    return this.#reporting(report, () => Object.keys(mapping)).map((name) => ({
      name,
      cell: this.#derived(name, secrets),
    }));
  }

  /** Runs work whose readings count for no entry. */
  unread<T>(work: () => T): T {
    return this.#reporting(ignore, work);
  }

  #keyOf(template: TemplateField, locals: Locals): string {
    const { value, isSecret } = this.look(
      this.cellOf({ field: template.field, written: "", templates: [{ ...template, isKey: false }] }, locals),
    );
    if (!isSecret && (typeof value === "string" || typeof value === "number")) return String(value);
    const message = isSecret ? "is a key, and so cannot read a secret" : "is a key, and so must give text";
    throw new Unevaluated(template.field, { reason: "InvalidValue", message });
  }

  #valueOf(template: TemplateField, locals: Locals, purpose: Purpose, report: Report): unknown {
    const result = this.render(template, locals, purpose, report);
    if ("value" in result) return result.value;
    throw new Unevaluated(template.field, { reason: result.reason, message: result.message });
  }

  /** Reading any part of the value reports the secrets, except for a part that is still the scope's own. */
  #derived(value: unknown, secrets: TemplateReading[]): Cell {
    if (secrets.length === 0 && (typeof value !== "object" || value === null)) return () => value;
    const holder = watched({ value }, () => secrets.forEach((reading) => this.#report(reading)));
    return () => holder.value;
  }

  #reporting<T>(report: Report, work: () => T): T {
    const outer = this.#report;
    this.#report = report;
    try {
      return work();
    } finally {
      this.#report = outer;
    }
  }
}
