// Keeps a machine from gaining a secret by lying about its facts.
//
// Comparing the revision with an honest one would not do, since nobody knows which facts are honest. So this follows how
// values flow through one rendering, and refuses each place where a secret meets a reported fact: in one expression, or in
// a branch or loop that the fact decides. Whatever passes gives the same secrets for any facts.
import type { Context, ForTag, Tag, Template } from "liquidjs";
import type { Document, TemplateField } from "#config/documents/document.ts";
import { liquid } from "#config/documents/liquid.ts";
import { TemplateFailure } from "#config/documents/template-failure.ts";
import type { Pointer } from "#config/kinds/kind.ts";
import { dependsOnReported, type Guard, type Tracked } from "#config/render/guard.ts";
import type { Scope, TemplateReading } from "#config/render/scope.ts";
import { loadLibrary } from "#model/library.ts";
import { once, oncePer } from "#model/once.ts";

/** What a value was made from. */
interface Taint {
  fact?: string;
  secret?: boolean;
}

/** A template, or one of its tags or outputs, while it is rendered. Its own taint is that of its expressions. */
interface Frame extends Taint {
  node?: Template;
  parent?: Frame;
  /** The fact that decides whether it is reached at all. */
  under?: string;
  /** Of all that it encloses. */
  inner: Taint;
  template: { field: Pointer; variables: Map<string, Taint>; all: Taint };
}

export class FactGuard implements Guard {
  readonly #isSecret: (pointer: Pointer) => boolean;
  #frame: Frame | undefined;
  #under: string | undefined;
  #tracked: Omit<Tracked<unknown>, "value"> = {};

  constructor({ isSecret }: Scope, documents: readonly Document[]) {
    // Every peer is shown a generated certificate, and systems differ in where they keep those that they trust.
    const isCertificate = ([root, name, key]: Pointer): boolean =>
      root === "secrets" &&
      (key === "ca.crt" || key === "tls.crt") &&
      !documents.some((each) => each.kind === "Secret" && each.name === name);
    this.#isSecret = (pointer) => isSecret(pointer) && !isCertificate(pointer);
  }

  readFact(fact: string | undefined): void {
    if (fact === undefined) return;
    this.#tracked.fact ??= fact;
    if (this.#frame) (this.#tracked.fields ??= []).push([this.#frame.template.field, fact]);
    this.#taint({ fact });
  }

  read({ pointer }: TemplateReading): void {
    if (this.#isSecret(pointer)) this.#taint({ secret: true });
  }

  track<T>(work: () => T): Tracked<T> {
    const outer = this.#tracked;
    const own: typeof outer = {};
    this.#tracked = own;
    try {
      return Object.assign(own, { value: work() });
    } finally {
      outer.fact ??= own.fact;
      this.#tracked = outer;
    }
  }

  under<T>(fact: string | undefined, work: () => T): T {
    const outer = this.#under;
    this.#under = fact;
    try {
      return work();
    } finally {
      this.#under = outer;
    }
  }

  evaluate<T>({ field }: TemplateField, work: () => T): T {
    const outer = this.#frame;
    this.#frame = { under: this.#under, inner: {}, template: { field, variables: new Map(), all: {} } };
    try {
      return work();
    } finally {
      this.#frame = outer;
    }
  }

  follow(context: Context): void {
    renderNodesThroughGuards();
    guards.set(context, this);
    const get = context._get.bind(context);
    context._get = (path) => {
      this.#readVariable(String(loadLibrary("liquidjs").toValue(path[0])));
      return get(path);
    };
  }

  *render(node: Template, ...given: Parameters<Template["render"]>): Generator<unknown, unknown> {
    const parent = this.#frame!;
    const { template } = parent;
    const frame: Frame = { node, parent, under: parent.under ?? parent.fact, inner: {}, template };
    this.#frame = frame;
    try {
      if (HIDDEN_STATE.test(nameOf(node) && (node as Tag).token.content)) this.#taint(template.all);
      const output: unknown = yield node.render(...given);
      this.#leave(frame, node, parent);
      return output;
    } finally {
      this.#frame = parent;
    }
  }

  /** A branch that was not taken tells something too, so this goes by what the node could have done. */
  #leave(frame: Frame, node: Template, parent: Frame): void {
    const { inner, template } = frame;
    add(add(parent.inner, frame), inner);
    const taint = nameOf(node) === "capture" ? add({ ...inner }, frame) : frame;
    if (taint.fact === undefined && !taint.secret) return;
    for (const name of assignedIn(node))
      template.variables.set(name, add(template.variables.get(name) ?? {}, taint));
    if (mayLeaveLoop(node)) parent.fact ??= frame.fact;
  }

  #readVariable(name: string): void {
    this.#taint(this.#frame!.template.variables.get(name) ?? {});
    for (let frame = this.#frame!.parent; frame; frame = frame.parent)
      if ([...(frame.node?.blockScope?.() ?? [])].includes(name)) this.#taint(frame);
  }

  #taint(taint: Taint): void {
    const frame = this.#frame;
    if (!frame) return;
    add(frame.template.all, add(frame, taint));
    const fact = frame.fact ?? frame.under;
    if (frame.secret && fact !== undefined)
      throw new TemplateFailure(`reads a secret ${dependsOnReported(fact)}`);
  }
}

function add(to: Taint, { fact, secret }: Taint): Taint {
  to.fact ??= fact;
  to.secret ||= secret;
  return to;
}

/** The tags that read a counter which is no variable. */
const HIDDEN_STATE = /^(?:in|de)crement\b|^for\b.*\bcontinue\b/s;

const nameOf = (node: Template): string => (node as Partial<Tag>).name ?? "";

function childrenOf(node: Template): Template[] {
  return node.children ? loadLibrary("liquidjs").toValueSync(node.children(false, true)) : [];
}

const assignedIn = oncePer((node: Template): string[] => [
  ...Array.from(node.localScope?.() ?? [], ({ content }) => content),
  ...childrenOf(node).flatMap(assignedIn),
]);

function mayLeaveLoop(node: Template): boolean {
  const name = nameOf(node);
  if (name === "break" || name === "continue") return true;
  return (name === "for" ? (node as ForTag).elseTemplates : childrenOf(node)).some(mayLeaveLoop);
}

const guards = new WeakMap<Context, FactGuard>();

/** Every tag renders its body through the engine's one renderer. */
const renderNodesThroughGuards = once(() => {
  const { renderer } = liquid();
  const renderTemplates = renderer.renderTemplates.bind(renderer);
  renderer.renderTemplates = (nodes, context, emitter) => {
    const guard = guards.get(context);
    const guarded = (node: Template): Template => ({
      token: node.token,
      render: (...given) => guard!.render(node, ...given),
    });
    return renderTemplates(guard ? nodes.map(guarded) : nodes, context, emitter);
  };
});
