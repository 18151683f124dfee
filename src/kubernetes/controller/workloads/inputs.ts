import { dataOf } from "../../client/resources.ts";
import type { Fingerprinter } from "../../../model/fingerprint.ts";
import { type Source, sourceOf, type Sources } from "../../workloads/references.ts";
import type { Catalogue } from "../../workloads/reloader.ts";
import { type SourceId, type SourceKind, splitId } from "../../workloads/uses.ts";
import { DataIndex, type Reader } from "../data-index.ts";
import type { Term } from "../term.ts";

/** The Secrets and ConfigMaps, as fingerprints. No value is held. */
export class Inputs {
  readonly synced: Promise<unknown>;
  readonly #kinds: Record<SourceKind, { index: DataIndex; read: Reader<Source> }>;

  constructor(term: Term, namespace: string | undefined, fingerprints: Fingerprinter) {
    const open = (kind: SourceKind) => {
      const index = DataIndex.of(term, kind, namespace);
      const read = index.reader((object) => {
        const { namespace: home = "", name } = object.metadata;
        return sourceOf(home, `${kind}/${name}`, dataOf(kind, object), fingerprints);
      });
      return { index, read };
    };
    this.#kinds = { secret: open("secret"), configmap: open("configmap") };
    this.synced = Promise.all(Object.values(this.#kinds).map(({ index }) => index.synced));
  }

  onChange(listener: (namespace: string, id: SourceId) => void): void {
    for (const [kind, { index }] of Object.entries(this.#kinds))
      index.onChange((key) => {
        const [namespace = "", name] = key.split("/");
        listener(namespace, `${kind}/${name}` as SourceId);
      });
  }

  catalogue(namespace: string): Catalogue {
    return {
      names: (kind) => this.#kinds[kind].index.names(namespace),
      marks: (id) => {
        const [kind, name] = splitId(id);
        return this.#kinds[kind].index.marks({ namespace, name });
      },
    };
  }

  async read(namespace: string, ids: SourceId[], isFresh: boolean): Promise<Sources> {
    const sources = new Map<SourceId, Source>();
    for (const id of ids) {
      const [kind, name] = splitId(id);
      const source = await this.#kinds[kind].read({ namespace, name }, isFresh);
      if (source) sources.set(id, source);
    }
    return sources;
  }
}
