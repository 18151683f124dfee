// What must hold of packages, accounts and `commands`, by dpkg's database, the account files and the jobs' own runs.
import { COLUMNS, membersOf, rowOf, rowsOf } from "../host/accounts.ts";
import { automaticIn, LISTS } from "../host/apt.ts";
import { databaseOf, isThere, STATUS } from "../host/dpkg.ts";
import { inputsOfJob } from "../host/job.ts";
import { differing } from "../host/services.ts";
import { hasDebt, keptDocument } from "./state.ts";
import { isTheirInput, note, seenIn } from "./system-witness.ts";

/** Each package's version, each field of each account, and each membership. */
function factsOf(world) {
  const facts = {};
  for (const [name, entry] of Object.entries(databaseOf(world)))
    if (isThere(entry)) facts[`package ${name}`] = entry.version;
  for (const row of rowsOf(world, "passwd"))
    for (const field in COLUMNS) facts[`user ${row[0]} ${field}`] = row[COLUMNS[field]];
  for (const [name, hash] of rowsOf(world, "shadow")) facts[`user ${name} passwordHash`] = hash;
  for (const row of rowsOf(world, "group")) {
    facts[`group ${row[0]} gid`] = row[2];
    for (const member of membersOf(row)) facts[`member ${member} ${row[0]}`] = "present";
  }
  return facts;
}

/** By fact: its declared value, which is undefined for a package that must be absent. */
function declaredBy({ packages = [], users = [] }) {
  const facts = {};
  for (const { name, version, state } of packages) if (version || state) facts[`package ${name}`] = version;
  for (const user of users) {
    for (const field of ["shell", "passwordHash"])
      if (user[field]) facts[`user ${user.name} ${field}`] = user[field];
    for (const group of user.groups ?? []) facts[`member ${user.name} ${group}`] = "present";
  }
  return facts;
}

const specOf = (world, module) => keptDocument(world, `Module/${module}`)?.spec;
const keptSpecs = (world, { modules }) => modules.flatMap((module) => specOf(world, module) ?? []);

function claimedIn(world, machine) {
  const declared = keptSpecs(world, machine).flatMap((spec) => Object.keys(declaredBy(spec)));
  return [...new Set([...seenIn(world).claimed, ...declared])];
}

function* unmetPackages(world, { packages = [] }) {
  for (const { name, state } of packages) {
    const isWhole = databaseOf(world)[name]?.status === "installed" && !automaticIn(world).includes(name);
    if (state !== "absent" && !isWhole) yield `package ${name}`;
  }
}

function* unmetAccounts(world, { groups = [], users = [], files = [] }) {
  const { disk } = world;
  for (const { name } of groups) if (!rowOf(world, "group", name)) yield `group ${name}`;
  for (const { name, sshAuthorizedKeys: keys } of users) {
    const [, , uid, gid, , home = "/none"] = rowOf(world, "passwd", name) ?? [];
    if (!rowOf(world, "shadow", name)) yield `the password of ${name}`;
    if (!rowsOf(world, "group").some((row) => row[2] === gid)) yield `the primary group of ${name}`;
    if (disk.at(home)?.uid !== Number(uid)) yield `the home of ${name}`;
    const authorized = disk.text(`${home}/.ssh/authorized_keys`)?.match(/^ssh-.*/gm) ?? [];
    const ours = authorized.filter((key) => keys?.includes(key) || !world.witness.keptKeys.includes(key));
    if (ours.join() !== (keys ?? []).join()) yield `the keys of ${name}`;
  }
  for (const { path, owner } of files)
    if (typeof owner === "string" && disk.at(path)?.uid !== Number(rowOf(world, "passwd", owner)?.[2]))
      yield `the owner of ${path}`;
}

const readyIn = (world, statuses = []) =>
  statuses.flatMap(({ name, state }) => (state === "Ready" ? [[name, specOf(world, name)]] : []));

const CHECKS = {
  "a Ready module has its packages and accounts": function* ({ world, statuses }, facts) {
    for (const [module, spec] of readyIn(world, statuses)) {
      const declared = declaredBy(spec);
      const unmet = Object.keys(declared).filter((fact) => facts[fact] !== declared[fact]);
      for (const subject of [...unmet, ...unmetPackages(world, spec), ...unmetAccounts(world, spec)])
        yield `${module} is Ready, and ${subject} is not as declared`;
    }
  },

  "a membership that is no longer declared is revoked": function* ({ world, statuses, machine }, facts) {
    const isSettled = statuses?.every(({ name, state }) => !specOf(world, name)?.users || state === "Ready");
    // A release with --keep leaves all as it is.
    if (!isSettled || world.witness.touched.includes("/")) return;
    const declared = Object.assign({}, ...keptSpecs(world, machine).map(declaredBy));
    for (const fact of seenIn(world).claimed)
      if (fact.startsWith("member ") && facts[fact] !== declared[fact]) yield fact;
  },

  "others' packages and accounts stay as they are": function* ({ world, machine }, facts) {
    const { facts: former } = seenIn(world);
    // A new package or account takes nothing from anyone, but a new member does.
    const changed = differing(facts, former).filter((fact) => fact in former || fact.startsWith("member "));
    const claimed = changed.length > 0 ? claimedIn(world, machine) : [];
    for (const fact of changed)
      if (!claimed.includes(fact)) yield `${fact} was ${former[fact]}, and is ${facts[fact]}`;
  },

  "a command has run with the final inputs": function* ({ world, statuses }) {
    const { succeeded } = seenIn(world);
    for (const { name, run } of readyIn(world, statuses).flatMap(([, spec]) => spec.commands ?? [])) {
      const [words, last] = [run.slice(1), succeeded[name]];
      if (last?.words.join() !== words.join()) yield `${name} has not run as it is declared`;
      if (hasDebt(world, `command:jobs/${name}`, statuses)) continue;
      // Someone else's edit makes nothing due.
      const values = inputsOfJob(world, words);
      const isTheirs = (file) => isTheirInput(world, file, values[file]);
      if (!differing(values, last.values).every(isTheirs))
        yield `${name} ran with ${JSON.stringify(last.values)}, and now has ${JSON.stringify(values)}`;
    }
  },

  "a command runs only for a cause": function* ({ world }) {
    for (const name of seenIn(world).repeated) yield `${name} ran again with the same inputs`;
  },
};

const factsByScene = new WeakMap();

export const SYSTEM_PROMISES = Object.fromEntries(
  Object.entries(CHECKS).map(([promise, check]) => [
    promise,
    (scene) => {
      if (!scene.machine.system) return [];
      if (!factsByScene.has(scene)) factsByScene.set(scene, factsOf(scene.world));
      return check(scene, factsByScene.get(scene));
    },
  ]),
);

/** Someone else changes packages or accounts, which must then stay as they made them. */
export function watchOthersFacts(world, change) {
  const before = factsOf(world);
  change();
  const [after, facts] = [factsOf(world), { ...seenIn(world).facts }];
  for (const fact of differing(after, before))
    if (fact in after) facts[fact] = after[fact];
    else delete facts[fact];
  note(world, { facts });
}

/** What is on the machine, and undeclared, is found by a module that then declares it. */
function leftToFind(world, facts) {
  const [wiki, staff] = [specOf(world, "wiki"), specOf(world, "staff")];
  const isLeft = {
    wiki: "package wiki" in facts && (!wiki?.files?.length || wasListingFaulted(world)),
    staff:
      "user deploy shell" in facts && (!staff || (seenIn(world).wasUserLeft && !staff.users[0].passwordHash)),
  };
  return Object.keys(isLeft).filter((module) => isLeft[module]);
}

/** Takes the machine as it is for the next command's starting point. */
export function closeSystem(world, machine, isWaiting) {
  if (!machine.system) return;
  const { tried, forgotten, mayFind, wasUserLeft } = seenIn(world);
  const declared = keptSpecs(world, machine).flatMap(({ commands = [] }) => commands.map(({ name }) => name));
  const facts = factsOf(world);
  const left = leftToFind(world, facts);
  note(world, {
    facts,
    wasUserLeft: wasUserLeft || left.includes("staff"),
    claimed: claimedIn(world, machine),
    forgotten: Object.keys(tried).filter((name) => forgotten.includes(name) || !declared.includes(name)),
    mayFind: [...new Set([...mayFind.filter(isWaiting), ...left])],
  });
}

/** A package whose script has failed is configured again by the next run of apt, which then restarts its service. */
export const awaitsScript = (world, name) =>
  world.disk.at(STATUS) && databaseOf(world)[name.replace(".service", "")]?.status === "half-configured";

/** A package that a crash left half unpacked is installed again, which starts its service although the upgrade then fails. */
export const startedByRepair = (world, before) =>
  world.witness.restartedByScripts
    .filter((name) => !before.services[name].running && awaitsScript(world, name))
    .map((name) => `service ${name}`);

/** A plan fetches nothing, so without lists it cannot name the service of a package that another needs. */
export const isUnforeseeable = (before, name) => name === "mailer.service" && !before.disk.at(LISTS);

/** The parts of an end state that may differ, since a fault hit the tool that was to change an account back. */
function accountsFaultedInUndo({ witness }) {
  const files = { shell: "/etc/passwd", passwordHash: "/etc/shadow", groups: "/etc/group" };
  return witness.faultedInUndo.flatMap((subject) => {
    const field = /^user:.*#(\w+)/.exec(subject)?.[1];
    return field ? [files[field], `claim ${subject}`, "module staff"] : [];
  });
}

/** A plan that apt or dpkg gave no answer goes ahead with an override of a package, which the history then shows. */
function overridesWithoutApt({ witness }) {
  const subjects = ["take", "force"].map(
    (type) => `history of ${type} package:wiki the version of package wiki`,
  );
  return witness.faulted.some((subject) => /^(apt-get|dpkg-query|the files of)/.test(subject))
    ? subjects
    : [];
}

/** An install that a fault cut short changes which intent comes to own a package, and a later one may still fail. */
function claimsOfFaultedInstall({ witness, site }) {
  const packages = site.repository?.map(({ name }) => name) ?? [];
  const isFaulted = [...packages, "apt-get", "dpkg", "dpkg-query"].some((name) =>
    witness.faulted.includes(name),
  );
  return isFaulted ? packages.map((name) => `claim package:${name}`) : [];
}

export const subjectsOfFaultedTools = (world) => [
  ...claimsOfFaultedInstall(world),
  ...accountsFaultedInUndo(world),
  ...overridesWithoutApt(world),
];

/** Whether a fault kept dpkg from telling which files the wiki brought, which are then found and hold their module. */
export const wasListingFaulted = ({ witness }) =>
  witness.faulted.some((subject) => /^the files of .*\bwiki( |$)/.test(subject));

/** Whether the module may find a package, its file or an account that was there before it was declared. */
export function mayFindOwn(world, module) {
  // A package's file that someone has edited, at whatever key, no longer counts as brought.
  const isEdited = world.witness.marks.some(({ spot }) => spot.path.startsWith("/etc/wiki/"));
  return (
    seenIn(world).mayFind.includes(module) || (module === "wiki" && (isEdited || wasListingFaulted(world)))
  );
}
