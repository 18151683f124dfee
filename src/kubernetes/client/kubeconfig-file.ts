import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { loadAll, YAMLException } from "js-yaml";
import * as z from "zod";
import { Allowance } from "../../config/documents/allowance.ts";
import { Normaliser } from "../../config/documents/normalise.ts";
import { countingMaxDepth } from "../../config/documents/parse-limits.ts";
import { decodeText } from "../../config/load/decode.ts";
import { FileReader } from "../../config/load/read-file.ts";
import { asUnreadable } from "../../config/load/unreadable.ts";
import { InputError, type Position } from "../../model/diagnostic.ts";

const MAX_BYTES = 16 * 1024 * 1024;

export const CHECK_IT = "Check it with kubectl config view.";

/** Its paths are absolute, so that its entries can be mixed with another file's. */
export type KubeconfigFile = z.infer<ReturnType<typeof schemaIn>> & { path: string };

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

export async function readKubeconfig(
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
