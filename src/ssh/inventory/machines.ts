// Hosts from Machine documents, from Ansible's inventories and from `-H`.
import { diagnostic, isMapping, withSortedKeys, type MachineDocument } from "#config/documents/document.ts";
import { bareMachine, isSecretVar } from "#config/render/machine-values.ts";
import { InputError } from "#model/diagnostic.ts";
import { badInput } from "#os/errors.ts";
import type { InventoryHost } from "./host.ts";
import { isPassword, isPort, loginOf, type LoginDefaults } from "./login.ts";

export function hostOfMachine(document: MachineDocument, defaults: LoginDefaults = {}): InventoryHost {
  const vars = Object.fromEntries(Object.entries(document.spec.vars).filter(([name]) => !isPassword(name)));
  return {
    document: { ...document, spec: { ...document.spec, vars } },
    login: () => loginOf(document, defaults),
  };
}

/** A Machine document of the same name adds to what Ansible knows of a host, and wins where both say something. */
export function hostOfAnsible(
  host: MachineDocument,
  own: MachineDocument | undefined,
  defaults: LoginDefaults,
): InventoryHost {
  const ownVars = own?.spec.vars ?? {};
  const vars = withSortedKeys({ ...host.spec.vars, ...ownVars });
  const secretVars = host.secretVars?.filter(([name]) => !Object.hasOwn(ownVars, name!));
  const name = vars.ansible_ssh_host ? "ansible_ssh_host" : "ansible_host";
  const reached = vars[name] ?? host.name;
  const isShown = typeof reached === "string" && !isSecretVar(host, [name]) && !own?.confidential;
  const document: MachineDocument = {
    ...(own ?? host),
    labels: withSortedKeys({ ...host.labels, ...labelsOf(host), ...own?.labels }),
    spec: {
      ...(own ?? host).spec,
      address: own?.spec.address ?? (isShown ? reached : undefined),
      groups: [...host.spec.groups!, ...(own?.spec.groups ?? [])],
      vars,
    },
    secretVars,
  };
  return hostOfMachine(document, defaults);
}

function labelsOf(host: MachineDocument): Record<string, string> {
  const labels = host.spec.vars.lightfoot_labels ?? {};
  const isOpen = !host.secretVars?.some(([name]) => name === "lightfoot_labels");
  if (isOpen && isMapping(labels) && Object.values(labels).every((value) => typeof value !== "object"))
    return Object.fromEntries(Object.entries(labels).map(([name, value]) => [name, String(value)]));
  const message = `lightfoot_labels of ${host.name} must be a mapping of plain texts, from outside the vault`;
  throw new InputError([diagnostic(host.locate([]), message)]);
}

/** `[USER@]HOST[:PORT]`. A host that is known by that name or address keeps its document, and the rest of its login. */
export function hostOfOption(text: string, known: readonly InventoryHost[]): InventoryHost {
  const [, user, bracketed, plain, port] =
    /^(?:(.+)@)?(?:\[([^\]]+)\]|([^:@]+|[\da-f]*:[\da-f]*:[\w:.%]*))(?::(\d+))?$/is.exec(text) ?? [];
  const host = bracketed ?? plain;
  if (host === undefined || (port !== undefined && !isPort(port)))
    throw badInput(`-H "${text}" is not a host`, "Write it like web-1, deploy@10.0.0.5 or web-1:2222.");
  const given = { ...(user && { user }), ...(port && { port: Number(port) }) };
  const named = known.find(({ document }) => document.name === host);
  if (named) return { ...named, login: () => ({ ...named.login(), ...given }) };
  const addressed = known.filter(({ document }) => document.spec.address === host);
  if (addressed.length === 1)
    return { ...addressed[0]!, login: () => ({ ...addressed[0]!.login(), host, ...given }) };
  // Machines behind one address differ by their ports.
  return { document: bareMachine(port ? `${host}:${port}` : host), login: () => ({ host, ...given }) };
}
