// Hosts from Machine documents and from `-H`.
import type { MachineDocument } from "#config/documents/document.ts";
import { bareMachine } from "#config/render/machine-values.ts";
import { Failure } from "#model/diagnostic.ts";
import { badInput } from "#os/errors.ts";
import type { InventoryHost, Login } from "./host.ts";

const MAX_PORT = 65_535;

export function hostOfMachine(document: MachineDocument): InventoryHost {
  const { vars, address } = document.spec;
  const text = (name: string): string | undefined => {
    const value = vars[name] ?? undefined;
    if (value === undefined || typeof value === "string") return value;
    if (typeof value === "number") return String(value);
    throw new Failure("BadInput", `its variable ${name} must be text`);
  };
  const login = (): Login => {
    const port = text("ansible_port");
    if (port !== undefined && !isPort(port))
      throw new Failure("BadInput", "its variable ansible_port must be a number from 1 to 65535");
    return {
      host: text("ansible_host") ?? address ?? document.name,
      user: text("ansible_user"),
      port: port === undefined ? undefined : Number(port),
      root: text("lightfoot_root"),
      cache: text("lightfoot_cache"),
    };
  };
  return { document, login };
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

function isPort(text: string): boolean {
  return /^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= MAX_PORT;
}
