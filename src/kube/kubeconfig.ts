import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import type { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { load, YAMLException } from "js-yaml";
import { Allowance } from "../documents/allowance.ts";
import { Normaliser } from "../documents/normalise.ts";
import { countingMaxDepth } from "../documents/parse-limits.ts";
import { decodeText } from "../load/decode.ts";
import { FileReader } from "../load/read-file.ts";
import { asUnreadable } from "../load/unreadable.ts";
import { InputError, type Position } from "../model/diagnostic.ts";

const MAX_BYTES = 16 * 1024 * 1024;

export interface ClusterOptions {
  kubeconfig?: string;
  context?: string;
}

interface Written {
  users?: { user?: { tokenFile?: string; "auth-provider"?: unknown } }[];
}

/** As kubectl finds it: the given file, $KUBECONFIG, a Pod's own account, or ~/.kube/config. */
export async function loadKubeconfig({ kubeconfig, context }: ClusterOptions): Promise<KubeConfig> {
  const library = await import("@kubernetes/client-node/dist/config.js");
  const config = new library.KubeConfig();
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST } = process.env;
  if (!kubeconfig && !KUBECONFIG && KUBERNETES_SERVICE_HOST) {
    config.loadFromCluster();
    return config;
  }
  const listed = (KUBECONFIG || join(homedir(), ".kube/config")).split(delimiter).filter(existsSync);
  const files = kubeconfig === undefined ? listed : [kubeconfig];
  if (files[0] === undefined) refuse("there is no kubeconfig", "Give one with --kubeconfig FILE.");
  const parts = await Promise.all(
    files.map(async (file) => parse(new library.KubeConfig(), file, await read(file))),
  );
  // Where two files use one name, the first is found.
  config.loadFromOptions({
    clusters: parts.flatMap(({ clusters }) => clusters),
    users: parts.flatMap(({ users }) => users),
    contexts: parts.flatMap(({ contexts }) => contexts),
    currentContext: context ?? parts.find((part) => part.currentContext)?.currentContext,
  });
  checkContext(config, { file: files[0] });
  return config;
}

async function read(file: string): Promise<string> {
  try {
    return decodeText(await new FileReader().regularOrPipe(file, MAX_BYTES));
  } catch (error) {
    const { message, hint = "Check it with kubectl config view.", line } = asUnreadable(error);
    return refuse(`this kubeconfig ${message}`, hint, { file, line });
  }
}

function parse(config: KubeConfig, file: string, text: string): KubeConfig {
  const folder = dirname(resolve(file));
  try {
    const parsed = load(text, { maxDepth: countingMaxDepth() });
    // The copy refuses aliases that would fill the memory.
    const written = new Normaliser(() => undefined, new Allowance()).copy(parsed, "foreign") as Written;
    // The library ignores `tokenFile`, but reads the file of an auth provider, and does so again as it rotates.
    for (const { user } of written.users ?? [])
      if (user?.tokenFile)
        user["auth-provider"] = { name: "tokenFile", config: { tokenFile: resolve(folder, user.tokenFile) } };
    config.loadFromString(JSON.stringify(written));
    config.makePathsAbsolute(folder);
    return config;
  } catch (error) {
    // The parser's own message would quote a token.
    const line = error instanceof YAMLException && error.mark ? error.mark.line + 1 : undefined;
    return refuse("this kubeconfig is not valid", "Check it with kubectl config view.", { file, line });
  }
}

function checkContext(config: KubeConfig, at: Position): void {
  const name = config.getCurrentContext();
  const names = config.contexts.map((each) => each.name);
  const hint = names.length > 0 ? `Give --context one of ${names.join(", ")}.` : "It has no contexts.";
  if (!names.includes(name))
    refuse(`the kubeconfig has no ${name ? `context ${name}` : "current context"}`, hint, at);
  if (!URL.canParse(config.getCurrentCluster()?.server ?? ""))
    refuse(
      `the context ${name} has no cluster with a server's URL`,
      "Check it with kubectl config view.",
      at,
    );
}

function refuse(message: string, hint: string, at?: Position): never {
  throw new InputError([{ message, hint, at }]);
}
