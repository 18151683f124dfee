import type { CustomResource } from "../client/crd.ts";
import type { PolicyRule } from "../client/resources.ts";
import type { KubeObject } from "../object.ts";
import type { Term } from "./term.ts";

/** What both `controller` and `install` are told. */
export interface ControllerSettings {
  /** Limits the controller to the workloads and Certificates of one namespace, which then holds its Lease too. */
  namespace?: string;
  reloaderAnnotations?: boolean;
  quietPeriod?: { text: string; ms: number };
  maxRolls?: number;
  rollTimeout?: { text: string; ms: number };
}

/** A permission that the controller needs. */
export interface Rule extends PolicyRule {
  /** Without one, it is for the whole cluster, or for `Settings.namespace`. */
  namespace?: string;
}

/** One job of the controller. */
export interface ControllerPart {
  name: string;
  customResources(): CustomResource[];
  rules(settings: ControllerSettings): Rule[];
  /** What else `install` applies for it. */
  manifests?(): KubeObject[];
  /** Resolves once it is running. It is called again if it rejects, so whatever can fail must come before any cache. */
  start(term: Term, settings: ControllerSettings): Promise<void>;
}
