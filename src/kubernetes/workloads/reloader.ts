// Reloader's annotations choose the objects that count. Which of their keys count is still told by the Pod.
import { RE2JS } from "re2js";
import { BadAnnotation, quoted, type SourceId, type SourceKind, splitId, type Workload } from "./workload.ts";

const DOMAIN = "reloader.stakater.com";
const KINDS: SourceKind[] = ["secret", "configmap"];
/** What Go's `ParseBool` takes for true. */
const TRUE = ["1", "t", "T", "true", "True", "TRUE"];
const PLAIN_NAME = /^[a-z\d.-]+$/;
const MAX_PATTERN = 1000;

/** What Reloader's annotations on a Secret or ConfigMap say. */
export interface Marks {
  isMatch: boolean;
  isIgnored: boolean;
}

/** The Secrets and ConfigMaps of one namespace. */
export interface Catalogue {
  /** Undefined if there is no such object. */
  marks(id: SourceId): Marks | undefined;
  names(kind: SourceKind): string[];
}

/** With `while-present`, creating or deleting the object is no change, since only an annotation makes it count. */
export type Choice = Map<SourceId, "always" | "while-present">;

export function marksOf(annotations?: Readonly<Record<string, unknown>> | null): Marks {
  return {
    isMatch: annotations?.[`${DOMAIN}/match`] === "true",
    isIgnored: annotations?.[`${DOMAIN}/ignore`] === "true",
  };
}

const switchesFor = (kind: SourceKind): string[] => [
  `${DOMAIN}/auto`,
  `${kind}.${DOMAIN}/auto`,
  `${DOMAIN}/search`,
  `${kind}.${DOMAIN}/reload`,
];

/** The pod template's annotations count where the workload has none for this kind. */
function settingsFor(kind: SourceKind, { annotations, podAnnotations }: Workload) {
  const from = switchesFor(kind).some((name) => name in annotations) ? annotations : podAnnotations;
  const [auto = "", typedAuto = "", search, names] = switchesFor(kind).map((name) => from[name]);
  return {
    isAuto: TRUE.includes(auto) || TRUE.includes(typedAuto),
    isSearch: search === "true",
    named: listIn(names),
    excluded: listIn(annotations[`${kind}s.exclude.${DOMAIN}/reload`]),
  };
}

function listIn(text = ""): string[] {
  return text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
}

export function asksForReloader(workload: Workload): boolean {
  const settings = KINDS.map((kind) => settingsFor(kind, workload));
  return settings.some(({ isAuto, isSearch, named }) => isAuto || isSearch || named.length > 0);
}

/** Whether it may follow objects that its Pods do not refer to. */
export function namesObjects(workload: Workload, kind: SourceKind): boolean {
  return settingsFor(kind, workload).named.length > 0;
}

export function reloaderChoice(workload: Workload, catalogue: Catalogue): Choice {
  const choice: Choice = new Map();
  for (const kind of KINDS) {
    const { isAuto, isSearch, named, excluded } = settingsFor(kind, workload);
    const used = [...workload.uses.keys()].filter((id) => splitId(id)[0] === kind);
    const isUsed = (id: SourceId): boolean => used.includes(id);
    for (const id of isSearch ? used : [])
      if (catalogue.marks(id)?.isMatch !== false) choice.set(id, "while-present");
    for (const pattern of named)
      for (const name of matching(pattern, kind, () => [
        ...catalogue.names(kind),
        ...used.map((id) => splitId(id)[1]),
      ]))
        choice.set(`${kind}/${name}`, isUsed(`${kind}/${name}`) ? "always" : "while-present");
    for (const id of isAuto ? used : []) choice.set(id, "always");
    for (const name of excluded) choice.delete(`${kind}/${name}`);
  }
  return new Map([...choice].filter(([id]) => !catalogue.marks(id)?.isIgnored));
}

/** RE2 is Go's syntax, and no pattern can make it backtrack while other workloads wait. */
function matching(pattern: string, kind: SourceKind, candidates: () => string[]): string[] {
  if (PLAIN_NAME.test(pattern) && !/^\.|\.$|\.\./.test(pattern)) return [pattern];
  let expression: RE2JS;
  try {
    if (pattern.length > MAX_PATTERN) throw new RangeError();
    expression = RE2JS.compile(`^${pattern}$`);
  } catch {
    throw new BadAnnotation(
      `${kind}.${DOMAIN}/reload has ${quoted(pattern)}. Write names, or regular expressions of up to ${MAX_PATTERN} characters.`,
    );
  }
  return candidates().filter((name) => expression.matcher(name).find());
}
