// How a machine's variables, under Ansible's names, say to log in to it.
import type { MachineDocument } from "#config/documents/document.ts";
import { Unusable } from "#config/documents/liquid.ts";
import { isSecretVar } from "#config/render/machine-values.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Login } from "./host.ts";
import { shellWords } from "./words.ts";

const MAX_PORT = 65_535;
const OVER_SSH = /^(?:ansible\.(?:builtin|legacy)\.)?(?:ssh|smart|paramiko|paramiko_ssh)$/;

/** From ansible.cfg. */
export type LoginDefaults = Partial<Record<"user" | "port" | "identityFile", string>>;

export function isPassword(variable: string): boolean {
  return /^ansible_(?:\w+_)?(?:pass|password|passphrase|private_key)$/.test(variable);
}

export function isPort(text: string): boolean {
  return /^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= MAX_PORT;
}

const refusal = (name: string, why: string): Failure =>
  new Failure("BadInput", `its variable ${name} ${why}`);

/** Where a setting has several names, the first here is the one that wins in Ansible. */
export function loginOf(document: MachineDocument, defaults: LoginDefaults): Login {
  const { vars, address } = document.spec;
  const text = (...names: string[]): string | undefined => {
    const name = names.find((each) => (vars[each] ?? "") !== "");
    if (name === undefined) return undefined;
    const value = vars[name];
    if (value instanceof Unusable) throw refusal(name, value.describe());
    if (typeof value !== "string" && typeof value !== "number") throw refusal(name, "must be text");
    if (isPassword(name) || !isSecretVar(document, [name])) return String(value);
    throw refusal(
      name,
      "comes from ansible-vault, and ssh would show it on its command line. Take it out of the vault, or set it in ssh's configuration",
    );
  };
  const words = (name: string): string[] => {
    const split = shellWords(text(name) ?? "", { hasComments: false });
    if (!split) throw refusal(name, "leaves a quote open");
    return split;
  };

  const connection = text("ansible_connection");
  if (connection !== undefined && !OVER_SSH.test(connection))
    throw refusal(
      "ansible_connection",
      `is ${connection}, and Lightfoot reaches machines only by ssh. Leave it out with --limit`,
    );
  const port = text("ansible_ssh_port", "ansible_port") ?? defaults.port;
  if (port !== undefined && !isPort(port))
    throw refusal("ansible_port", `must be a number from 1 to ${MAX_PORT}`);
  return {
    host: text("ansible_ssh_host", "ansible_host") ?? address ?? document.name,
    user: text("ansible_ssh_user", "ansible_user") ?? defaults.user,
    port: port === undefined ? undefined : Number(port),
    identityFile: text("ansible_ssh_private_key_file", "ansible_private_key_file") ?? defaults.identityFile,
    sshArgs: ["ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args"].flatMap(words),
    sudoPassword: text("ansible_sudo_pass", "ansible_become_pass", "ansible_become_password"),
    root: text("lightfoot_root"),
    cache: text("lightfoot_cache"),
  };
}
