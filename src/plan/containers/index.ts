export { formerOf, lostSettings } from "./adoption.ts";
export { guestsOf, restorable, type RuntimeAction, runtimeBlast, wokenByRestart } from "./blast.ts";
export { declaredFields, differences, settingsOf } from "./differences.ts";
export { environmentOf } from "./environment.ts";
export { trusts } from "./trust.ts";
export { registryOf } from "../../model/image.ts";
