import type { Setting } from "./setting.ts";
import type { Step } from "./step.ts";

/** The reason of a module that has had its packages or accounts seen to, and is planned again. */
export const GROUNDWORK = "Groundwork";

/** What a module takes with it from the intent that installs its packages, or makes its accounts, to the next. */
export interface Handover {
  /** Absent in an intent of a version that did not note it, whose groundwork is then known to have brought nothing. */
  missing?: Missing;
  /** By resource id: the fingerprint of each thing that earlier groundwork is known to have brought. */
  brought: Record<string, string>;
  /** By resource id: each override that its other steps were given, and the fingerprint of what that saw. */
  overrides: Record<string, { type: NonNullable<Step["override"]>; seen: string }>;
  /** `TARGET ACTION` of each disruption that was allowed or approved. */
  disruptions: string[];
}

/** What a module's claims name and the groundwork may bring. */
export interface Missing {
  /** The places where nothing was, and their missing parents. */
  places: string[];
  /** The accounts that were not there, and the sysctls. */
  settings: Setting[];
  /** The services that are to be stopped. */
  services: string[];
}

/** A handover in the ledger. It goes once the module has been applied whole. */
export interface Groundwork extends Omit<Handover, "missing"> {
  /** The overrides and disruptions hold only for the intent after this one, and for these inputs. */
  sequence?: number;
  inputs?: string;
}
