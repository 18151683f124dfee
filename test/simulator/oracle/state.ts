// Reads the machine and the state folder straight from the disk, with none of the engine's code.
import { STATE_FOLDER } from "../../../src/model/paths.ts";
import { endStateOfContainers } from "../containers.ts";

const bodies = new WeakMap();

function bodyOf(inode) {
  if (!bodies.has(inode)) bodies.set(inode, JSON.parse(inode.bytes).body);
  return bodies.get(inode);
}

function bodiesIn({ disk }, folder) {
  const all = [];
  disk.walk(`${STATE_FOLDER}/${folder}`, (_, inode) => void all.push(bodyOf(inode)));
  return all;
}

const NO_LEDGER = {
  sequence: 0,
  documents: {},
  modules: {},
  claims: {},
  shared: {},
  folders: [],
  consumers: {},
};

export function ledgerOf({ disk }) {
  const inode = disk.at(`${STATE_FOLDER}/ledger.json`);
  return inode ? bodyOf(inode) : NO_LEDGER;
}

/** A debt is not lost while the ledger has it and a module says that it waits. */
export function hasDebt(world, target, statuses) {
  const modules = ledgerOf(world).consumers[target]?.owed?.modules ?? [];
  return modules.some(
    (module) => statuses?.some((each) => each.name === module && each.state !== "Ready") ?? true,
  );
}

export function keptDocument(world, id) {
  const name = `${ledgerOf(world).documents[id]}.json`;
  const inode = ["documents", "secrets/documents"]
    .map((folder) => world.disk.at(`${STATE_FOLDER}/${folder}/${name}`))
    .find(Boolean);
  return inode && bodyOf(inode);
}

export const historyEntries = (world) => bodiesIn(world, "history").toSorted((a, b) => a.number - b.number);

/** By name and key, as templates see them. */
export function generatedValues(world) {
  const valuesOf = ({ values, current, trust }) =>
    values ?? { "tls.key": current.key.pem, "ca.crt": trust.join(""), "tls.crt": current.certificate };
  return Object.fromEntries(bodiesIn(world, "secrets/generated").map((each) => [each.name, valuesOf(each)]));
}

/** By path: all that is outside the state folder and /run. */
export function machineFiles({ disk }) {
  const files = {};
  disk.walk("/", (path, { type, mode, uid, bytes }) => {
    if (path === STATE_FOLDER || path === "/run") return false;
    files[path] = `${type} ${mode.toString(8)} ${uid} ${bytes}`;
    return true;
  });
  return files;
}

/** Two runs make different secrets, so each is shown as its name, or as an older value of some secret. */
function withSecretsNamed(text, generated) {
  if (!/secret |certificate /.test(text)) return text;
  for (const [name, values] of Object.entries(generated))
    for (const [key, value] of Object.entries(values)) text = text.replaceAll(value, `<${name} ${key}>`);
  return text
    .replace(/^(secret \S+=)\w+/gm, "$1<older>")
    .replace(/certificate \w+ of \w+ by \w+/g, "<older>");
}

/** Which module wrote first decides the order of a shared file's lines. */
const SHARED_FILES = ["/etc/hosts", "/etc/shared.json", "/etc/passwd", "/etc/group", "/etc/shadow"];
const unordered = (text) => text.split(/,?\n/).toSorted().join("\n");

/** All that two runs must agree on, by subject. */
export function endState(world, statuses) {
  const generated = generatedValues(world);
  const { claims, documents, folders } = ledgerOf(world);
  const state = world.docker ? endStateOfContainers(world) : {};
  for (const [path, text] of Object.entries(machineFiles(world)))
    state[path] = SHARED_FILES.includes(path) ? unordered(text) : withSecretsNamed(text, generated);
  for (const [name, { running }] of Object.entries(world.services)) state[`service ${name}`] = running;
  for (const { name, state: status } of statuses) state[`module ${name}`] = status;
  for (const [id, { owners, record }] of Object.entries(claims))
    state[`claim ${id}`] = `${owners.join()}, at first ${record.original?.type ?? record.wasRunning}`;
  for (const { overrides } of historyEntries(world))
    // A boot clears the force file, and a revert may then do the same work.
    for (const { type, resource, key } of overrides)
      state[`history of ${type === "revert" ? "force" : type} ${resource} ${key}`] = true;
  state.documents = Object.keys(documents).toSorted().join();
  state.secrets = Object.keys(generated).join();
  state["folders made"] = folders.toSorted().join();
  return state;
}

/** The first difference, in words. */
export function differenceOf(state, expected, ignored = []) {
  const differs = (subject) => state[subject] !== expected[subject] && !ignored.includes(subject);
  const subject = Object.keys(expected).find(differs) ?? Object.keys(state).find(differs);
  return (
    subject && `${subject} is ${JSON.stringify(state[subject])}, and not ${JSON.stringify(expected[subject])}`
  );
}
