// Finds a cluster by the rules of client-go, which kubectl uses.
import * as z from "zod";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import type { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { loadAll, YAMLException } from "js-yaml";
import { Allowance, countingMaxDepth } from "#config/documents/limits.ts";
import { Normaliser } from "#config/documents/normalise.ts";
import { decodeText, FileReader } from "#config/load/read-file.ts";
import { asUnreadable } from "#config/load/unreadable.ts";
import { InputError, type Position } from "#model/diagnostic.ts";

const POD_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

export interface ClusterOptions {
  kubeconfig?: string;
  context?: string;
}

/**
 * The given file, else those of $KUBECONFIG, else ~/.kube/config. A Pod's own account comes last, and never stands
 * in for a file or a context that an option named.
 */
export async function loadKubeconfig({ kubeconfig, context }: ClusterOptions): Promise<KubeConfig> {
  const config = new (await import("@kubernetes/client-node/dist/config.js")).KubeConfig();
  const isGiven = kubeconfig !== undefined;
  const paths = isGiven ? [kubeconfig] : usualPaths();
  const files = await Promise.all(paths.map((path) => readKubeconfig(path, { mayBeEmpty: !isGiven })));
  const name = context ?? files.map((file) => file["current-context"]).find(Boolean) ?? undefined;
  if (name === undefined && !isGiven && isInPod()) {
    config.loadFromCluster();
    config.contexts = config.contexts.map((own) => ({ ...own, namespace: podNamespace() }));
  } else config.loadFromString(JSON.stringify(onlyContext(files, name)));
  return config;
}

/** The namespace of an object that names none. */
export function usualNamespace(config: KubeConfig): string {
  const own = config.getContextObject(config.getCurrentContext())?.namespace;
  return own ?? (isInPod() ? podNamespace() : "default");
}

function podNamespace(): string {
  const file = `${POD_ACCOUNT}/namespace`;
  return process.env.POD_NAMESPACE || (existsSync(file) && readFileSync(file, "utf8").trim()) || "default";
}

function usualPaths(): string[] {
  const { KUBECONFIG } = process.env;
  return (KUBECONFIG ? KUBECONFIG.split(delimiter) : [join(homedir(), ".kube/config")]).filter(existsSync);
}

function isInPod(): boolean {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
  return Boolean(host && port) && existsSync(`${POD_ACCOUNT}/token`);
}

/**
 * A kubeconfig of this context alone, since the library would refuse a flaw in an entry that is not used. Where two
 * files use one name, the first wins.
 */
function onlyContext(files: KubeconfigFile[], name: string | undefined): object {
  if (files[0] === undefined) {
    const lack = name ? `, and so no context ${name}` : "";
    const hint =
      process.env.KUBERNETES_SERVICE_HOST && !name ? `, or mount this Pod's token in ${POD_ACCOUNT}` : "";
    refuse(`there is no kubeconfig${lack}`, `Give one with --kubeconfig FILE${hint}.`);
  }
  const at = { file: files[0].path };
  const contexts = files.flatMap((file) => file.contexts);
  const found = contexts.find((each) => each.name === name);
  if (!name || found === undefined) {
    const names = [...new Set(contexts.map((each) => each.name))];
    const hint = names.length > 0 ? `Give --context one of ${names.join(", ")}.` : "It has no contexts.";
    refuse(`the kubeconfig has no ${name ? `context ${name}` : "current context"}`, hint, at);
  }
  const { context } = found;
  const cluster = files
    .flatMap((file) => file.clusters)
    .find((each) => each.name === context?.cluster)?.cluster;
  if (!/^https?:\/\//i.test(cluster?.server ?? "") || !URL.canParse(cluster?.server ?? ""))
    refuse(`the context ${name} has no cluster with a server's URL`, CHECK_IT, at);
  // With no user, kubectl goes on without credentials. The library would then forget the cluster's CA too.
  const user = files.flatMap((file) => file.users).find((each) => each.name === context?.user)?.user ?? {};
  return {
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user: name, namespace: context?.namespace } }],
    clusters: [{ name, cluster }],
    users: [{ name, user }],
  };
}

const MAX_BYTES = 16 * 1024 * 1024;

const CHECK_IT = "Check it with kubectl config view.";

/** Its paths are absolute, so that its entries can be mixed with another file's. */
type KubeconfigFile = z.infer<ReturnType<typeof schemaIn>> & { path: string };

function schemaIn(folder: string) {
  const text = z.string().nullish();
  const path = text.transform((given) => given && resolve(folder, given)).optional();
  const listOf = <Entry extends { name?: string | null }>(entry: z.ZodType<Entry>) =>
    z
      .array(entry)
      .nullish()
      .transform((entries) => entries ?? [])
      .refine((entries) => new Set(entries.map(({ name }) => name)).size === entries.length);
  // A command with no slash is looked for on the PATH.
  const command = text.transform((given) => (given?.includes("/") ? resolve(folder, given) : given));
  const user = z
    .looseObject({
      "client-certificate": path,
      "client-key": path,
      tokenFile: path,
      exec: z.looseObject({ command }).nullish(),
    })
    // The library ignores `tokenFile`, but reads the file of an auth provider, and does so again as it rotates.
    .transform(({ tokenFile, token, ...rest }) =>
      tokenFile && (!token || existsSync(tokenFile))
        ? { ...rest, "auth-provider": { name: "tokenFile", config: { tokenFile } } }
        : { ...rest, token },
    );
  const cluster = z.looseObject({ server: text, "certificate-authority": path });
  const context = z.object({ cluster: text, user: text, namespace: text });
  return z.object({
    "current-context": text,
    contexts: listOf(z.object({ name: text, context: context.nullish() })),
    clusters: listOf(z.object({ name: text, cluster: cluster.nullish() })),
    users: listOf(z.object({ name: text, user: user.nullish() })),
  });
}

async function readKubeconfig(
  path: string,
  { mayBeEmpty }: { mayBeEmpty: boolean },
): Promise<KubeconfigFile> {
  const text = await textOf(path);
  try {
    const [parsed = null] = loadAll(text, { maxDepth: countingMaxDepth() });
    // The copy refuses aliases that would fill the memory.
    const written = new Normaliser(() => undefined, new Allowance()).copy(parsed, "foreign");
    return { ...schemaIn(dirname(resolve(path))).parse(mayBeEmpty ? (written ?? {}) : written), path };
  } catch (error) {
    // The parser's own message would quote a token.
    const line = error instanceof YAMLException && error.mark ? error.mark.line + 1 : undefined;
    return refuse("this kubeconfig is not valid", CHECK_IT, { file: path, line });
  }
}

async function textOf(file: string): Promise<string> {
  try {
    return decodeText(await new FileReader().regularOrPipe(file, MAX_BYTES));
  } catch (error) {
    const { message, hint = CHECK_IT, line } = asUnreadable(error);
    return refuse(`this kubeconfig ${message}`, hint, { file, line });
  }
}

export function refuse(message: string, hint: string, at?: Position): never {
  throw new InputError([{ message, hint, at }]);
}
