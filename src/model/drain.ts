/** A Pod that a drain evicts. */
export interface DrainedPod {
  /** `NAMESPACE/NAME`. */
  pod: string;
  /** `never` where no controller would make another. */
  returns: "itself" | "never";
  /** It has volumes that end with it. */
  losesData?: boolean;
}

export interface Drain {
  node: string;
  /** Absent where they may not be listed. */
  pods?: DrainedPod[];
}

export function isLoss({ returns, losesData }: DrainedPod): boolean {
  return returns === "never" || losesData === true;
}

/** An approval names each of these, in a Pool's spec and then in the slot, and covers no others. */
export function lossesOf(pods: readonly DrainedPod[]): string[] {
  return pods
    .filter(isLoss)
    .map(({ pod, returns, losesData }) => `evict ${pod} ${returns}${losesData ? " data" : ""}`)
    .toSorted();
}
