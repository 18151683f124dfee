import { posix } from "node:path";
import { InputError } from "#model/diagnostic.ts";
import type { Mapping } from "../../documents/document.ts";
import { didYouMean } from "../../documents/nearest.ts";
import { documentName, ourDocument } from "../../documents/write.ts";
import { flagOf } from "../../kinds/fields.ts";
import type { Field, ImportFindings } from "../field.ts";
import type { ImportRequest } from "../request.ts";
import { inMergeOrder, lastOf, type Layer, layersOf, Project } from "./project.ts";
import { containersOf } from "./service.ts";

const MAX_CONTAINERS = 10_000;
const CONDITIONS = ["service_started", "service_healthy", "service_completed_successfully"];
const NO_SECRETS = ["COMPOSE_PROJECT_NAME", "HOME", "PWD"];

interface Dependency {
  name: string;
  from: Field;
}

/** One module for each service, so that a stack can be taken over a service at a time. */
export function importCompose(given: ImportRequest, findings: ImportFindings): Mapping[] {
  const request = { ...given, documents: inMergeOrder(given.documents, findings) };
  const project = new Project(request, findings);
  const names = new Set(project.documents.flatMap(serviceNames));
  const all = new Map([...names].map((name) => [name, layersOf(project, name)]));
  const isOld = request.compose.compatibility || flagOf(project.setting("COMPOSE_COMPATIBILITY"));
  const chosen = chosenAmong(all, request, project, findings);
  const jobs = jobsAmong(all, chosen);
  const imported = new Map<string, Mapping[]>();
  let count = 0;
  for (const name of chosen.filter((each) => !jobs.has(each))) {
    const containers = containersOf(project, name, all.get(name)!, isOld ? "_" : "-");
    if (containers) imported.set(name, containers);
    if ((count += containers?.length ?? 0) > MAX_CONTAINERS)
      throw new InputError([
        {
          message: `the project has more than ${MAX_CONTAINERS} containers`,
          hint: "Choose some with --service.",
        },
      ]);
  }
  warnOfEnvironment(project, request);

  const moduleName = (service: string): string => documentName(`${project.name}-${service}`);
  return [...imported].map(([name, containers]) => {
    const needs = dependenciesOf(all.get(name)!).filter(({ name: other, from }) => {
      if (!all.has(other)) from.refuse("names a service that is not there", didYouMean(other, names));
      else if (!imported.has(other))
        from.warn(`${name} does not wait for ${other}, which is not imported with it`);
      return imported.has(other);
    });
    const spec = { needs: [...new Set(needs.map((need) => moduleName(need.name)))], containers };
    return ourDocument(
      "Module",
      moduleName(name),
      { "app.kubernetes.io/part-of": documentName(project.name) },
      spec,
    );
  });
}

function serviceNames(document: Field): string[] {
  const services = document.get("services").members();
  document
    .get("include")
    .unsupportedIfSet("included files are not read", "Import what docker compose config prints.");
  document.ignore("version", "name", "networks", "volumes", "secrets", "configs");
  document.finish();
  return services.map(({ key }) => key);
}

function chosenAmong(
  all: Map<string, Layer[]>,
  { compose }: ImportRequest,
  project: Project,
  findings: ImportFindings,
): string[] {
  for (const name of compose.services.filter((each) => !all.has(each))) {
    const hint = didYouMean(name, all.keys()) ?? `The services are ${[...all.keys()].join(", ")}.`;
    findings.errors.push({ message: `there is no service ${name}`, hint });
  }
  if (compose.services.length > 0) return [...all.keys()].filter((name) => compose.services.includes(name));
  const active =
    compose.profiles.length > 0 ? compose.profiles : (project.setting("COMPOSE_PROFILES")?.split(",") ?? []);
  return [...all.keys()].filter((name) => {
    const profiles = all.get(name)!.flatMap(({ service }) => service.get("profiles").texts());
    if (profiles.length === 0 || active.includes("*") || profiles.some((profile) => active.includes(profile)))
      return true;
    lastOf(all.get(name)!, "profiles").warn(
      `service ${name} is left out, since its profile is not active`,
      `To import it, add --profile ${profiles[0]}.`,
    );
    return false;
  });
}

/** The services that are meant to exit. Lightfoot would start such a container again at every apply. */
function jobsAmong(all: Map<string, Layer[]>, chosen: string[]): Set<string> {
  const waits = [...all.values()].flat().flatMap(({ service }) => {
    const field = service.get("depends_on");
    return Array.isArray(field.value) ? [] : field.members();
  });
  const jobs = waits.filter(
    (wait) => wait.get("condition").value === "service_completed_successfully" && chosen.includes(wait.key),
  );
  for (const job of jobs)
    job
      .get("condition")
      .unsupported(
        `Lightfoot keeps a container running, so the whole of service ${job.key} is concerned`,
        "Declare it under commands.",
      );
  return new Set(jobs.map(({ key }) => key));
}

function dependenciesOf(layers: Layer[]): Dependency[] {
  return layers.flatMap(({ service }) => {
    const field = service.get("depends_on");
    const isList = Array.isArray(field.value);
    const awaited = (isList ? field.items() : field.members()).map((from) => {
      if (isList) return { name: from.text() ?? "", from };
      from.get("restart").unsupportedIfSet("Lightfoot restarts a container only when its own inputs change");
      const condition = from.get("condition");
      if (!CONDITIONS.includes(condition.text() ?? CONDITIONS[0]!))
        condition.refuse(`must be one of ${CONDITIONS.join(", ")}`);
      from.ignore("required");
      from.finish();
      return { name: from.key, from };
    });
    const linked = service.each("links", (from) => {
      const [name = "", alias = name] = (from.text() ?? "").split(":");
      if (alias !== name)
        from.unsupported("a link cannot give another name", "Give that service an alias on its network.");
      return { name, from };
    });
    return [...awaited, ...linked];
  });
}

function warnOfEnvironment(project: Project, { documents }: ImportRequest): void {
  const [first] = project.documents;
  const used = [...project.used].filter((name) => !NO_SECRETS.includes(name));
  if (used.length > 0)
    first!.warn(
      `the output may hold the values of ${used.toSorted().join(", ")}`,
      "Move those that are secret into a Secret before you commit it.",
    );
  if (project.used.has("PWD") && project.setting("PWD") !== project.folder)
    first!.warn(
      `PWD stands for ${project.setting("PWD")}, which is not the project's folder`,
      "Run import from the folder that Compose was run from.",
    );
  const stem = /^((?:docker-)?compose)\.ya?ml$/.exec(documents[0]!.fileName ?? "")?.[1];
  const overrides =
    stem && documents.length === 1 ? ["yaml", "yml"].map((ending) => `${stem}.override.${ending}`) : [];
  for (const name of overrides)
    if (typeof project.files.bytes(posix.join(project.folder, name)) === "string")
      first!.warn(
        `${name} was not read, although a plain docker compose up reads it`,
        "Give it after this file.",
      );
}
