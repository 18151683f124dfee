import type { Pointer } from "../kinds/kind.ts";
import type { Mapping } from "./document.ts";

const MAX_SHOWN = 300;

export function isMapping(value: unknown): value is Mapping {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** As a template would write it: `spec.files[3].mode`, `secrets.ssl["tls.key"]`. */
export function spell(pointer: Pointer): string {
  const steps = pointer
    .map(shortened)
    .map((step) =>
      typeof step === "string" && /^[A-Za-z_][\w-]*$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`,
    );
  return steps.join("").replace(/^\./, "");
}

function shortened(step: string | number): string | number {
  return typeof step === "string" && step.length > MAX_SHOWN ? `${step.slice(0, MAX_SHOWN)}...` : step;
}

/** Whether the pointers are equal, or one is a prefix of the other. */
export function onOnePath(a: Pointer, b: Pointer): boolean {
  return a.every((step, index) => index >= b.length || step === b[index]);
}

export function withSortedKeys<T>(mapping: Record<string, T>): Record<string, T> {
  return Object.fromEntries(Object.entries(mapping).toSorted(([a], [b]) => (a < b ? -1 : 1)));
}
