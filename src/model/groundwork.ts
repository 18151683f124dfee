import type { Step } from "./step.ts";

/** The reason of a module that has had its packages or accounts seen to, and is planned again. */
export const GROUNDWORK = "Groundwork";

/** What a module takes with it from the intent that installs its packages, or makes its accounts, to the next. */
export interface Handover {
  /** The places and accounts among its claims that were there before, and so were brought by nothing. */
  existed: string[];
  /** By resource id: the fingerprint of each thing that earlier groundwork is known to have brought. */
  brought: Record<string, string>;
  /** By resource id: each override that its other steps were given, and the fingerprint of what that saw. */
  overrides: Record<string, { type: NonNullable<Step["override"]>; seen: string }>;
  /** `TARGET ACTION` of each disruption that was allowed or approved. */
  disruptions: string[];
}

/** A handover in the ledger. It goes once the module has been applied whole. */
export interface Groundwork extends Handover {
  /** What appeared between these times was brought by it. */
  from: number;
  until: number;
  /** The overrides and disruptions hold only for the intent after this one, and for these inputs. */
  sequence?: number;
  inputs?: string;
}
