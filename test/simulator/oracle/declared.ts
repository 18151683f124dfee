// A second, much simpler reading of a module, to hold against the machine when Lightfoot calls it Ready.
import { keysIn } from "../host/services.ts";
import { generatedValues, keptDocument } from "./state.ts";

function rendered(world, content) {
  const token = () => Buffer.from(keptDocument(world, "Secret/given").data.token, "base64").toString();
  return content.replace(/\{\{ secrets(.*?) \}\}/g, (_, path) => {
    const [, name, key] = /^(?:\["|\.)([\w-]+)(?:"\])?(?:\["|\.)([\w.]+)/.exec(path);
    return name === "given" ? token() : generatedValues(world)[name]?.[key];
  });
}

function hasEdit(text, { path, set, add = {}, remove = [] }) {
  if (path === "/etc/hosts")
    return Object.entries(set).every(([name, address]) =>
      new RegExp(`^${address}\\s.*${name}`, "m").test(text),
    );
  const keys = keysIn(text) ?? {};
  const hasAll = ([table, values]) =>
    Object.entries(values).every(([key, value]) => keys[table]?.[key] === value);
  return (
    Object.entries(set).every(hasAll) &&
    Object.entries(add).every(([list, [item]]) => keys[list]?.includes(item)) &&
    remove.every(([table, key]) => keys[table]?.[key] === undefined)
  );
}

/** Yields what is not as the kept module declares. */
export function* undeclaredIn(world, module) {
  const { spec } = keptDocument(world, `Module/${module}`);
  const { disk, services } = world;
  const wrong = (subject) => `${module} is Ready, and ${subject} is not as declared`;
  for (const { path, content, mode, owner = 0, target } of [spec.files, spec.directories, spec.links].flatMap(
    (list) => list ?? [],
  )) {
    const there = disk.at(path);
    const bytes = target ?? (content && rendered(world, content)) ?? (mode && "");
    if (there?.bytes !== bytes || (mode && (there.mode !== Number.parseInt(mode, 8) || there.uid !== owner)))
      yield wrong(path);
  }
  for (const edit of spec.edits ?? []) if (!hasEdit(disk.text(edit.path), edit)) yield wrong(edit.path);
  for (const { name, state } of spec.services)
    if (state && services[name].running !== (state === "running")) yield wrong(name);
  if (spec.certificates) {
    const { ssl, "ssl-internal": internal } = generatedValues(world);
    for (const leaf of [ssl, internal])
      if (!disk.text("/etc/proxy/tls/ca.crt").includes(` of ${/ by (\w+)/.exec(leaf["tls.crt"])[1]} `))
        yield wrong("the trust in a leaf");
  }
}
