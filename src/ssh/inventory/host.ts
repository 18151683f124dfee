import type { MachineDocument } from "#config/documents/document.ts";

/** What is left out is for ssh's own configuration to say. */
export interface Login {
  /** A name, an address or an alias. */
  host: string;
  user?: string;
  port?: number;
  /** A folder on the machine to manage as if it were `/`. */
  root?: string;
  /** Where the machine keeps the program and its runtime. */
  cache?: string;
}

export interface InventoryHost {
  document: MachineDocument;
  /** Throws a Failure if a variable that it needs is not usable. Only that machine is then left out. */
  login: () => Login;
}
