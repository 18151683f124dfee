import type { Operation } from "#model/step.ts";
import { artifactPrimitive } from "./artifact/index.ts";
import { containerPrimitive } from "./container/judge.ts";
import { partPrimitive } from "./part/index.ts";
import { pathPrimitive } from "./path/index.ts";
import { permissionPrimitive } from "./permission/index.ts";
import type { Primitive } from "./primitive.ts";
import { runPrimitive } from "./service/judge.ts";
import { settingPrimitive } from "./setting/index.ts";

/** They are judged in this order, since each reads the steps, or the added claims, of those before it. */
export const PRIMITIVES: Record<Operation["type"], Primitive> = {
  setting: settingPrimitive,
  path: pathPrimitive,
  part: partPrimitive,
  permission: permissionPrimitive,
  run: runPrimitive,
  container: containerPrimitive,
  artifact: artifactPrimitive,
};
