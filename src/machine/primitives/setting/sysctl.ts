import { hasType } from "#model/address.ts";
import type { SettingClaim } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import { followed, typeAt, type Disk } from "#model/disk.ts";
import { bytesOf } from "#model/node.ts";
import { oncePer } from "#model/once.ts";
import { childOf, nameOf } from "#model/paths.ts";
import { SYSCTL_FILE, sysctlName, sysctlValue } from "#model/setting.ts";
import { altersMachine } from "#model/step.ts";
import type { PlanDraft } from "../draft.ts";

const FOLDER = "/etc/sysctl.d";
const OLD_FILE = "/etc/sysctl.conf";

/** By key: each file of the machine's administrators that sets it, and to what. */
type Assignments = Map<string, Map<string, string>>;

const assignmentsOn = oncePer(assignmentsIn);

/** Whether someone's file gives the key another value. Throws where that file is read after ours. */
export function isSetByOthers(draft: PlanDraft, { setting: { name }, value }: SettingClaim): boolean {
  const { disk } = draft.input.observation;

  const rivals = [...(assignmentsOn(disk).get(name) ?? [])].flatMap(([path, theirs]) =>
    theirs === value ? [] : path,
  );
  const winner = rivals.find((path) => path !== OLD_FILE && nameOf(path) > nameOf(SYSCTL_FILE));
  if (winner !== undefined)
    throw new Failure(
      "Shadowed",
      `${name} is shadowed by ${winner}, which is read after ${SYSCTL_FILE}; take it out there`,
    );
  if (rivals.includes(OLD_FILE))
    draft.warn(`${OLD_FILE} gives ${name} another value, which sysctl --system and sysctl -p would load`);
  return rivals.length > 0;
}

/** A key comes with its kernel module, which a package or a command may be about to load. */
export function mayAppear(draft: PlanDraft, { origin: { module } }: SettingClaim): boolean {
  const needs = draft.input.revision.modules.find(({ name }) => name === module)?.needs ?? [];
  return (
    draft.awaitsPackages(module) ||
    draft.steps.some(
      (step) =>
        hasType(step.resource, "command") && altersMachine(step) && [module, ...needs].includes(step.module),
    )
  );
}

function assignmentsIn(disk: Disk): Assignments {
  const names = typeAt(disk, followed(disk, FOLDER)) === "directory" ? disk.list(FOLDER) : [];
  const paths = names.filter((name) => name.endsWith(".conf")).map((name) => childOf(FOLDER, name));
  const assignments: Assignments = new Map();
  for (const path of [...paths.filter((each) => each !== SYSCTL_FILE), OLD_FILE]) {
    const text = bytesOf(disk.node(followed(disk, path))) ?? "";
    for (const [, key = "", value = ""] of text.matchAll(/^[ \t]*-?(\w[^\s=]*)[ \t]*=(.*)$/gm)) {
      const files = assignments.get(sysctlName(key)) ?? new Map<string, string>();
      assignments.set(sysctlName(key), files.set(path, sysctlValue(value)));
    }
  }
  return assignments;
}
