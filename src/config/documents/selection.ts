// The filters that choose among a list's items. In conditions, loops and recipes, an item that is not chosen is
// released, so there a key or a group that no item has is a missing value.
import type { Context, FilterImplOptions, Liquid } from "liquidjs";
import { loadLibrary } from "#model/library.ts";
import { demandOneValue, IS_EXPANDING, isEqual, isTrue } from "./comparison.ts";
import { didYouMean } from "./nearest.ts";
import { TemplateFailure, Unmatched } from "./template-failure.ts";

export type Filter = Extract<FilterImplOptions, (...args: never[]) => unknown>;
type Call = ThisParameterType<Filter>;
type Path = (string | number)[];

interface Selection {
  choose: (items: unknown[], matches: (item: unknown) => boolean) => unknown;
  /** The default that changes no result. */
  none: string;
}

const SELECTIONS: Record<string, Selection> = {
  where: { choose: (items, matches) => items.filter(matches), none: "empty" },
  reject: { choose: (items, matches) => items.filter((item) => !matches(item)), none: "empty" },
  has: { choose: (items, matches) => items.some(matches), none: "false" },
  find: { choose: (items, matches) => items.find(matches), none: "nil" },
  find_index: {
    choose(items, matches) {
      const index = items.findIndex(matches);
      return index < 0 ? undefined : index;
    },
    none: "nil",
  },
};

/** What a filter asks of each item, and the keys that it reads to answer. */
interface Test {
  matches: (item: unknown) => boolean;
  keys: Path[];
}

export function addSelections(engine: Liquid): void {
  for (const [base, { choose, none }] of Object.entries(SELECTIONS))
    for (const name of [base, `${base}_exp`]) {
      const plain = engine.filters[name] as Filter;
      engine.registerFilter(name, function (list: unknown, first: unknown, second: unknown): unknown {
        const { context } = this;
        const { toValue, toValueSync } = loadLibrary("liquidjs");
        if (!context.getRegister(IS_EXPANDING))
          return leniently(context, (): unknown => toValueSync(plain.call(this, list, first, second)));
        const items: unknown[] = [toValue(list) ?? []].flat();
        context.memoryLimit.use(items.length);
        const { matches, keys } = (name === base ? keyTest : expressionTest)(this, first, second);
        return leniently(context, () => {
          if (items.length > 0 && !allowsNone(this))
            for (const key of keys) demandKey(this, items, key, { none, argument: name === base ? 0 : 1 });
          return choose(items, matches);
        });
      });
    }
  engine.registerFilter("group_by", checkingKey(engine.filters.group_by as Filter));
}

function checkingKey(filter: Filter): Filter {
  return function (list: unknown, key: unknown): unknown {
    if (this.context.getRegister(IS_EXPANDING) && Array.isArray(list) && list.length > 0 && !allowsNone(this))
      for (const path of keyTest(this, key, undefined).keys)
        demandKey(this, list, path, { none: "empty", argument: 0 });
    return filter.call(this, list, key);
  };
}

/** As in `if`, a key that one item lacks is false: not every machine has every label. */
function leniently<T>(context: Context, work: () => T): T {
  const { strictVariables } = context;
  context.strictVariables = false;
  try {
    return work();
  } finally {
    context.strictVariables = strictVariables;
  }
}

function keyTest({ context }: Call, key: unknown, expected: unknown): Test {
  const { Tokenizer, TypeGuards, evalToken, toValueSync } = loadLibrary("liquidjs");
  const token = typeof key === "string" ? new Tokenizer(key).readScopeValue() : undefined;
  if (!TypeGuards.isPropertyAccessToken(token))
    throw new TemplateFailure("gives a filter no key to choose by");
  return {
    keys: [fixedPart(token.props.map((step) => ("content" in step ? step.content : undefined)))],
    matches(item) {
      const value: unknown = toValueSync(evalToken(token, context.spawn(item as object)));
      return expected === undefined ? isTrue(value) : isEqual(value, expected);
    },
  };
}

function expressionTest({ context, liquid }: Call, name: unknown, source: unknown): Test {
  const { Value, toValueSync } = loadLibrary("liquidjs");
  if (typeof name !== "string" || typeof source !== "string")
    throw new TemplateFailure("gives a filter no name and expression to choose by");
  const value = new Value(source, liquid);
  demandOneValue(value);
  const paths = /\|\s*default\b/.test(source)
    ? []
    : liquid.globalVariableSegmentsSync(`{{ ${source} }}`, { partials: false }).map(fixedPart);
  // Any other variable is the same for every item, and is demanded as it is outside the filter.
  for (const path of paths) if (path[0] !== name) context.getSync(path);
  return {
    keys: paths.flatMap(([root, ...key]) => (root === name && key.length > 0 ? [key] : [])),
    matches(item) {
      context.push({ [name]: item });
      const result: unknown = toValueSync(value.value(context));
      context.pop();
      return isTrue(result);
    },
  };
}

/** The steps before the first that is worked out. */
function fixedPart(steps: unknown[]): Path {
  const end = steps.findIndex((step) => typeof step !== "string" && typeof step !== "number");
  return (end < 0 ? steps : steps.slice(0, end)) as Path;
}

function demandKey(
  call: Call,
  items: unknown[],
  key: Path,
  { none, argument }: { none: string; argument: number },
): void {
  // Unlike ours, a spawned context tells a null from a key that is not there.
  const reader = call.context.spawn();
  const read = (item: unknown, path: Path): unknown =>
    path.reduce((holder, step) => reader.readProperty(holder as object, step), item);
  if (items.some((item) => read(item, key) !== undefined)) return;
  const known = items.flatMap((item) => {
    const holder = read(item, key.slice(0, -1));
    return typeof holder === "object" && holder !== null ? Object.keys(holder) : [];
  });
  const guess = didYouMean(String(key.at(-1)), [...new Set(known)]);
  throw new Unmatched(
    (name) =>
      `chooses by ${name ? `the key ${name}` : "a key"}, which no item has. ${name && guess ? `${guess} ` : ""}${escapeFor(call, none)}`,
    isWrittenOut(call, argument) ? key.join(".") : undefined,
  );
}

function isWrittenOut({ token }: Call, argument: number): boolean {
  return loadLibrary("liquidjs").TypeGuards.isQuotedToken(token.args[argument]);
}

/** A `default` right after the filter says that there may be none, as it does after a variable. */
function allowsNone({ token }: Call): boolean {
  const next = /\s*\|\s*default\b/y;
  next.lastIndex = token.end;
  return next.test(token.input);
}

function escapeFor({ token }: Call, none: string): string {
  return `If there may be none, put | default: ${none} right after the ${token.name} filter`;
}

function groupsOf(machine: unknown): string[] {
  const groups = (machine as { groups?: unknown } | undefined)?.groups;
  if (!Array.isArray(groups)) throw new TemplateFailure("gives in_group no list of machines");
  return groups as string[];
}

export function inGroup(call: Call, machines: unknown, group: string): unknown[] {
  if (!Array.isArray(machines)) throw new TemplateFailure("gives in_group no list of machines");
  const members = machines.filter((machine) => groupsOf(machine).includes(group));
  if (members.length > 0 || !call.context.getRegister(IS_EXPANDING) || allowsNone(call)) return members;
  // The list may have been narrowed, and a group that any Machine has is no slip.
  const known = (call.context.environments as { machines: unknown[] }).machines.flatMap(groupsOf);
  if (known.includes(group)) return members;
  const guess = didYouMean(group, [...new Set(known)]);
  throw new Unmatched(
    (name) =>
      `chooses by ${name ? `the group ${name}` : "a group"}, which no Machine has. ${name && guess ? `${guess} ` : ""}${escapeFor(call, "empty")}`,
    isWrittenOut(call, 0) ? group : undefined,
  );
}
