export { type BlockedSecret, blockedWork, workableSpecs } from "./blocked.ts";
export { describeGenerated, type GeneratedDescription, valuesOf, valuesOfRecord } from "./values.ts";
export { type Due, dueWork, nextDueAt, mintDue } from "./mint.ts";
export { type Issuer } from "./order.ts";
export { requestRotation } from "./rotation.ts";
export { type Moment, type Stored } from "./stored.ts";
export { warningsOf } from "./warnings.ts";
