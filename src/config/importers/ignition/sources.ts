// The three documents that hold an Ignition config.
import { documentName } from "../../documents/write.ts";
import type { Field } from "../field.ts";
import type { Foreign } from "../../documents/foreign.ts";
import { readIgnition, readKernelArguments, readSections } from "./config.ts";
import type { Config, Piece } from "./piece.ts";
import type { Resources } from "./resources.ts";

const VARIANTS = ["fcos", "flatcar", "openshift", "rhcos", "r4e", "fiot"];

/** What a cluster adds to the metadata, and annotations, mean nothing on a machine. */
export function readMetadata(document: Field): Pick<Config, "name" | "labels"> {
  const metadata = document.get("metadata");
  const labels = metadata
    .get("labels")
    .members()
    .map((label) => [label.key, label.text() ?? ""] as const);
  return { name: metadata.get("name").required() ?? "", labels: Object.fromEntries(labels) };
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
