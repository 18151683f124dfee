import { openShared, unlessRefused } from "#formats/index.ts";
import { sameValue } from "#model/value.ts";
import { isMapping, type Mapping } from "../../documents/document.ts";
import { Refusal } from "../../kinds/fields.ts";
import type { Field } from "../field.ts";
import type { Layer, Project } from "./project.ts";
import { parseDotenv } from "./variables.ts";

interface EnvFile {
  path: string;
  required: boolean;
  isRaw: boolean;
  from: Field;
}

/** A map, or a list of `NAME=value`, as a map. A name alone has null. */
export function pairsOf(field: Field): Record<string, string | null> | undefined {
  if (!field.isGiven) return undefined;
  const pairs = Array.isArray(field.value)
    ? field.texts().map((item) => item.split(/=(.*)/s))
    : field.members().map((member) => [member.key, member.text()]);
  return Object.fromEntries(pairs.map(([name, value]) => [name, value ?? null])) as Record<
    string,
    string | null
  >;
}

/** The fields `environment` and `env_file`. A file is inlined only if we would read it differently from Compose. */
export function environmentOf(project: Project, layers: Layer[]): Mapping {
  const own: Record<string, string> = {};
  for (const field of layers.map(({ service }) => service.get("environment")))
    for (const [name, written] of Object.entries(pairsOf(field) ?? {})) {
      const value = written ?? project.variable(name);
      if (value !== undefined) own[name] = value;
      else {
        delete own[name];
        field.warn(
          `the variable ${name} has no value here or in the environment, so it is left out, as by Compose`,
        );
      }
    }
  const files = layers.flatMap((layer) => envFilesOf(project, layer));
  const copied = copiedVariables(project, files);
  const environment = { ...copied, ...own };
  const onMachine = copied ? [] : files.map(({ path, required }) => (required ? path : { path, required }));
  return {
    env_file: onMachine.length > 0 ? onMachine : undefined,
    environment: Object.keys(environment).length > 0 ? environment : undefined,
  };
}

function envFilesOf(project: Project, { service, folder }: Layer): EnvFile[] {
  return service
    .get("env_file")
    .oneOrMany()
    .flatMap((from) => {
      const path = (isMapping(from.value) ? from.get("path") : from).required();
      const [required, format] = [from.get("required").flag() ?? true, from.get("format")];
      const isRaw = format.value === "raw";
      if (!isRaw && !format.isEmpty) format.refuse("must be raw, or left out");
      if (isMapping(from.value)) from.finish();
      return path === undefined ? [] : [{ path: project.pathOf(path, folder), required, isRaw, from }];
    });
}

/** The values to inline, or undefined if the env files can be read on the machine as they are. */
function copiedVariables(project: Project, files: EnvFile[]): Record<string, string> | undefined {
  const all: Record<string, string> = {};
  const differing = files.filter((file) => {
    const theirs = asComposeReads(project, file, all);
    Object.assign(all, theirs);
    return theirs !== undefined && !sameValue(theirs, asDockerReads(project, file.path));
  });
  for (const { path, from } of differing)
    from.warn(
      `${path} has quotes, variables or other syntax that only Compose reads, so the output holds the values of this service's env files`,
      "To keep them out of the output, write each line as a plain NAME=value and import again.",
    );
  return differing.length > 0 ? all : undefined;
}

function asComposeReads(
  project: Project,
  { path, required, isRaw, from }: EnvFile,
  earlier: Record<string, string>,
): Record<string, string> | undefined {
  const text = project.files.text(path);
  if (typeof text !== "string") {
    if (required || !text.isMissing)
      from.warn(
        `${path} ${text.message}, so it was not checked`,
        "On the machine, each line must be a plain NAME=value: quotes count as part of it.",
      );
    return undefined;
  }
  if (isRaw) return asDockerReads(project, path);
  const values = parseDotenv(text, {
    get: (name) => project.setting(name) ?? (Object.hasOwn(earlier, name) ? earlier[name] : undefined),
    unset: (name) => from.warn(`the variable ${name}, in ${path}, is not set, and counts as empty`),
    filled: project.filled,
  });
  return values instanceof Refusal
    ? from.refuse(`names ${path}, which ${values.message}`, values.hint)
    : Object.fromEntries(values);
}

function asDockerReads(project: Project, path: string): Record<string, string> | undefined {
  const bytes = project.files.bytes(path);
  return unlessRefused(() => {
    const meaning = typeof bytes === "string" ? openShared("docker-env", bytes).meaning() : undefined;
    return Object.fromEntries(
      Object.entries(meaning ?? {}).filter((pair): pair is [string, string] => typeof pair[1] === "string"),
    );
  });
}
