import type { MachineDocument } from "#config/documents/document.ts";
import type { Target } from "../session/session.ts";

/** What is left out is for ssh's own configuration to say. */
export type Login = Omit<Target, "name">;

export interface InventoryHost {
  /** Without the passwords for logging in. */
  document: MachineDocument;
  /** Throws a Failure if a variable that it needs is not usable. Only that machine is then left out. */
  login: () => Login;
}
