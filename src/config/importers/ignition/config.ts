import { textOf } from "#model/bytes.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import type { Foreign } from "../../documents/foreign.ts";
import { parseDrafts } from "../../documents/parse.ts";
import { checkEntry } from "../../documents/problems.ts";
import { documentName } from "../../documents/write.ts";
import { KINDS } from "../../kinds/index.ts";
import type { Field } from "../field.ts";
import { readPasswd } from "./accounts.ts";
import type { Config, IgnitionDialect, Piece } from "./piece.ts";
import { hasContents, type Resources } from "./resources.ts";
import { readStorage } from "./storage.ts";
import { readNetworkd, readSystemd } from "./units.ts";

// The three documents that hold an Ignition config.

const VARIANTS = ["fcos", "flatcar", "openshift", "rhcos", "r4e", "fiot"];

/** Reads only the name and labels. Annotations and the cluster's own metadata mean nothing on a machine. */
export function readMetadata(document: Field): Pick<Config, "name" | "labels"> {
  const metadata = document.get("metadata");
  const labels = readLabels(metadata.get("labels"));
  return { name: metadata.get("name").required() ?? "", labels };
}

export function readLabels(field: Field): Record<string, string> {
  return Object.fromEntries(field.members().map((label) => [label.key, label.text() ?? ""]));
}

export function readMachineConfig(document: Field, resources: Resources): Config {
  const spec = document.get("spec");
  const config = spec.get("config");
  const pieces = [...(config.isEmpty ? [] : readIgnition(config, resources)), ...readOpenShiftSettings(spec)];
  const metadata = readMetadata(document);
  document.ignore("apiVersion", "kind", "status");
  document.finish();
  return { ...metadata, isMachineConfig: true, pieces, from: document };
}

function readOpenShiftSettings(settings: Field): Piece[] {
  for (const name of ["osImageURL", "baseOSExtensionsContainerImage"])
    settings.get(name).unsupportedIfSet("Lightfoot does not replace the operating system's image");
  settings
    .get("extensions")
    .unsupportedIfSet("they are part of OpenShift's images", "Declare their packages under packages.");
  settings.get("fips").unsupportedIfSet("FIPS mode is chosen when a machine is installed");
  const kernelType = settings.get("kernelType");
  if (kernelType.value !== "default") kernelType.unsupportedIfSet("Lightfoot does not replace the kernel");
  const pieces = readKernelArguments(settings.get("kernelArguments"));
  settings.finish();
  return pieces;
}

export function readButane(document: Field, foreign: Foreign, resources: Resources): Config {
  const variant = document.get("variant");
  if (!VARIANTS.includes(variant.text() ?? "")) variant.refuse(`must be one of ${VARIANTS.join(", ")}`);
  document.get("version").required();
  document.get("bootDevice").unsupportedIfSet("Lightfoot does not partition, format or encrypt disks");
  document.get("grub").unsupportedIfSet("Lightfoot does not set the boot loader's passwords");
  const isMachineConfig = variant.value === "openshift";
  const metadata = isMachineConfig ? readMetadata(document) : namedByFile(foreign);
  const settings = isMachineConfig ? readOpenShiftSettings(document.get("openshift")) : [];
  const pieces = readSections(document, { major: 3, filesFolder: foreign.folder, resources });
  return { ...metadata, isMachineConfig, pieces: [...pieces, ...settings], from: document };
}

export function readPlainIgnition(document: Field, foreign: Foreign, resources: Resources): Config {
  return {
    ...namedByFile(foreign),
    isMachineConfig: false,
    pieces: readIgnition(document, resources),
    from: document,
  };
}

function namedByFile({ fileName = "" }: Foreign): Pick<Config, "name" | "labels"> {
  return { name: documentName(fileName.replace(/\.[^.]*$/, "")), labels: {} };
}

const VERSIONS = /^(2\.[2-4]|3\.[0-5])\.0$/;
const MAX_NESTING = 10;

/** A config in Ignition's own spelling, which tells its version. */
function readIgnition(config: Field, resources: Resources, depth = 0): Piece[] {
  const field = config.get("ignition").get("version");
  const version = field.required();
  if (version === undefined) return [];
  if (!VERSIONS.test(version))
    return field.refuse("must be from 2.2.0 to 2.4.0, or from 3.0.0 to 3.5.0") ?? [];
  return readSections(config, { major: version.startsWith("2") ? 2 : 3, resources }, depth);
}

/** In the order in which they override each other. */
function readSections(config: Field, dialect: IgnitionDialect, depth = 0): Piece[] {
  const ignition = config.get("ignition");
  const others = ignition.get("config");
  const replacement = others.get("replace");
  if (hasContents(replacement)) {
    replacement.warn("this config replaces the one that holds it, as in Ignition");
    return readEmbedded(replacement, dialect, depth);
  }
  const pieces = [
    ...readPasswd(config.get("passwd"), dialect),
    ...readStorage(config.get("storage"), dialect),
    ...readSystemd(config.get("systemd"), dialect),
    ...(dialect.major === 2 ? readNetworkd(config.get("networkd"), dialect) : []),
    ...readKernelSection(config.get("kernelArguments")),
    ...others.each(dialect.major === 2 ? "append" : "merge", (each) => readEmbedded(each, dialect, depth)),
  ];
  // These only tell Ignition how to fetch what is remote.
  ignition.ignore("timeouts", "security", "proxy");
  for (const section of [others, ignition, config]) section.finish();
  return pieces;
}

function readEmbedded(resource: Field, { resources, filesFolder }: IgnitionDialect, depth: number): Piece[] {
  if (depth === MAX_NESTING) return resource.refuse(`is nested in more than ${MAX_NESTING} configs`) ?? [];
  const bytes = resources.bytesOf(resource, filesFolder);
  if (bytes === undefined) return [];
  const errors: Diagnostic[] = [];
  const drafts = parseDrafts(
    { text: textOf(bytes), file: "config.json", decrypted: false, foreign: true },
    errors,
    resources.allowance,
  );
  if (errors.length > 0 || drafts.length !== 1)
    return resource.refuse("does not hold one Ignition config", errors[0]?.message) ?? [];
  return readIgnition(resource.embedded(drafts[0]!.value), resources, depth + 1);
}

function readKernelSection(section: Field): Piece[] {
  section.get("shouldNotExist").unsupportedIfSet("Lightfoot removes only the arguments that it added");
  const pieces = readKernelArguments(section.get("shouldExist"));
  section.finish();
  return pieces;
}

/** One item may hold several, as on the kernel's command line. */
function readKernelArguments(list: Field): Piece[] {
  return list.items().flatMap((item) => {
    const text = item.text() ?? "";
    if (text.split('"').length % 2 === 0) return item.refuse("has an unclosed quote") ?? [];
    const words = text.match(/(?:[^\s"]|"[^"]*")+/g) ?? [];
    return words.flatMap((argument): Piece[] => {
      const [problem] = checkEntry(KINDS.kernelArguments!, { argument }).problems ?? [];
      if (problem) return item.unsupported(`it ${problem.message}`) ?? [];
      return [{ list: "kernelArguments", entry: { argument }, from: item }];
    });
  });
}
