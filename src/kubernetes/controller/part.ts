import type { CustomResource } from "../client/crd.ts";
import type { PolicyRule } from "../client/rbac.ts";
import type { KubeObject } from "../../model/kube-object.ts";
import type { Term } from "./term.ts";

/** What both `controller` and `install` are told. */
export interface Settings {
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
export interface Part {
  name: string;
  customResources(): CustomResource[];
  rules(settings: Settings): Rule[];
  /** What else `install` applies for it. */
  manifests?(): KubeObject[];
  /** Resolves once it is at work. If it rejects, it is started again, so it must open no cache before it might. */
  start(term: Term, settings: Settings): Promise<void>;
}
