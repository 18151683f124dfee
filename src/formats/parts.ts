export * from "./core/parts.ts";
