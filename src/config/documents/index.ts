export { type Document, idOf, positionOf } from "./document.ts";
export { fromStored, storedForm } from "./stored.ts";
