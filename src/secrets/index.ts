export { type Blocked, blockedWork, workableSpecs } from "./blocked.ts";
export { describeGenerated, type GeneratedDescription } from "./describe.ts";
export { type Due, dueWork, nextDueAt } from "./due.ts";
export type { Issuer } from "./issuer.ts";
export { mintDue } from "./mint.ts";
export { requestRotation } from "./request.ts";
export type { Moment, Stored } from "./stored.ts";
export { valuesOf, valuesOfRecord } from "./values.ts";
export { warningsOf } from "./warnings.ts";
