export * from "./core/editing.ts";
