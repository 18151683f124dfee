import type { Document, Entry, ModuleDocument } from "../documents/document.ts";
import { didYouMean } from "../documents/nearest.ts";
import { expandModule, expands } from "../expand/index.ts";
import { KINDS } from "../kinds/index.ts";
import type { GeneratedSpec } from "#model/generated.ts";
import { once } from "#model/once.ts";
import { sameValue } from "#model/value.ts";
import type { Findings, EntryPlace } from "./findings.ts";
import type { ModuleBlock } from "./resolve-entry.ts";
import { type Scope, withAnySecret } from "./scope.ts";
import { entriesWithCommand, FROM_COMMAND } from "../documents/command-secrets.ts";

interface Declaration {
  place: EntryPlace;
  /** Undefined where a template's value is missing. */
  spec: GeneratedSpec | undefined;
  isFromCommand: boolean;
}

interface GeneratedSpecs {
  /** Those that can be minted. */
  specs: GeneratedSpec[];
  /** The modules that are blocked because a certificate has no issuer, or a command's secret is not there. */
  blocked: Map<string, ModuleBlock>;
  /** Of those that are declared, also where they cannot be rendered. */
  names: Set<string>;
  /** By module: why some that it declares may be unknown. */
  unexpanded: Map<string, ModuleBlock>;
}

export function findGenerated(
  modules: ModuleDocument[],
  documents: Document[],
  scope: Scope,
  findings: Findings,
): GeneratedSpecs {
  const { declared, unexpanded } = declarationsOf(modules, documents, scope, findings);
  for (const secret of documents) {
    const clash = secret.kind === "Secret" && !secret.labels[FROM_COMMAND] && declared.get(secret.name);
    if (clash && !clash.isFromCommand)
      findings.conflict(
        secret,
        clash.place,
        `the secret ${secret.name} is both given and generated`,
        "Rename one.",
      );
  }

  const generated: GeneratedSpecs = {
    specs: [],
    blocked: withoutOutput(modules, documents),
    names: new Set(declared.keys()),
    unexpanded,
  };
  for (const { place, spec } of declared.values()) {
    if (!spec) continue;
    const missing = missingIssuer(spec, place, declared, findings);
    if (missing === undefined) generated.specs.push(spec);
    else if (!generated.blocked.has(place.module)) {
      const cause = declared.has(missing) ? "cannot be rendered" : "no module declares";
      const guess = declared.has(missing) ? undefined : didYouMean(missing, declared.keys());
      const message = `the certificate ${spec.name} needs the issuer ${missing}, which ${cause}`;
      generated.blocked.set(place.module, {
        reason: "MissingIssuer",
        message: guess ? `${message}. ${guess}` : message,
      });
    }
  }
  return generated;
}

/** A module from kubectl comes without the Secret that its command would give. */
function withoutOutput(modules: ModuleDocument[], documents: Document[]): Map<string, ModuleBlock> {
  return new Map(
    modules.flatMap((module) =>
      entriesWithCommand(module).flatMap(([, entry]): [string, ModuleBlock][] => {
        if (documents.some(({ kind, name }) => kind === "Secret" && name === entry.name)) return [];
        const message = `the secret ${String(entry.name)} comes from a command, which only lightfoot apply -f runs. Apply the module with that, or give a Secret of this name`;
        return [[module.name, { reason: "MissingValue", message }]];
      }),
    ),
  );
}

export function isGenerated({ kind }: Entry): boolean {
  return KINDS[kind]!.generates !== undefined;
}

function declarationsOf(
  modules: ModuleDocument[],
  documents: Document[],
  withoutSecrets: Scope,
  findings: Findings,
): { declared: Map<string, Declaration>; unexpanded: Map<string, ModuleBlock> } {
  const declared = new Map<string, Declaration>();
  const unexpanded = new Map<string, ModuleBlock>();
  const lenient = once(() => withAnySecret(withoutSecrets, documents));
  for (const module of modules) {
    const full = expands(module) ? lenient() : withoutSecrets;
    const expanded = expandModule(module, { full, withoutSecrets }, findings, isGenerated);
    if (expanded.blocked) unexpanded.set(module.name, expanded.blocked);
    for (const { entry, resolved } of expanded.instances) {
      const { origin: place, value, blocked } = resolved;
      const spec = blocked ? undefined : KINDS[entry.kind]!.generates!(value, module.name);
      const first = declared.get(entry.identity);
      // Each use of a recipe may declare what they all share, such as a CA.
      const isShared =
        first?.place.via?.recipe !== undefined &&
        place.via?.recipe !== undefined &&
        (!first.spec || !spec || sameValue({ ...first.spec, module: "" }, { ...spec, module: "" }));
      const hint = "Declare it once. Every module can read it.";
      if (!first) declared.set(entry.identity, { place, spec, isFromCommand: "from" in entry.written });
      else if (!isShared)
        findings.conflict(first.place, place, `the secret ${entry.identity} is generated twice`, hint);
    }
  }
  return { declared, unexpanded };
}

/** Follows the chain of issuers up to a root, and returns the name at which it breaks off, if it does. */
function missingIssuer(
  leaf: GeneratedSpec,
  place: EntryPlace,
  declared: ReadonlyMap<string, Declaration>,
  findings: Findings,
): string | undefined {
  const chain = new Set([leaf.name]);
  for (let spec = leaf; spec.type === "certificate" && spec.issuer !== undefined;) {
    const issuer = declared.get(spec.issuer);
    if (!issuer?.spec) return spec.issuer;
    const isCA = issuer.spec.type === "certificate" && issuer.spec.isCA;
    if (!isCA && spec === leaf)
      findings.conflict(
        issuer.place,
        place,
        `${spec.issuer} issues ${leaf.name}, but is not a CA`,
        "Give it isCA: true.",
      );
    if (spec.issuer === leaf.name) {
      const other = declared.get(spec.name)!.place;
      const message = `the certificates ${[...chain].toSorted().join(", ")} issue each other`;
      if ([...chain].every((name) => name >= leaf.name))
        findings.conflict(place, other, message, "Leave issuer out of the one that is the root.");
    }
    if (!isCA || chain.has(spec.issuer)) return spec.issuer;
    chain.add(spec.issuer);
    spec = issuer.spec;
  }
  return undefined;
}
