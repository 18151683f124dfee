import type { Permissions } from "../../model/claim.ts";
import { entry } from "./fields.ts";
import type { Kind } from "./kind.ts";
import { managedPath } from "./paths.ts";
import { permissionFields, permissionsOf } from "./permissions.ts";

export const directories: Kind<{ path: string } & Permissions> = {
  identity: "path",
  schema: () =>
    entry({ path: managedPath().describe("The folder. Missing parents are made."), ...permissionFields() }),
  lower(directory, lowering) {
    const wish = { type: "directory", ...permissionsOf(directory) } as const;
    lowering.claim({ primitive: "path", origin: lowering.origin, path: directory.path, wish });
  },
};
