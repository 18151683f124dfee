import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { objectInJson } from "#model/value.ts";
import type { KubeObject, Metadata } from "../object.ts";
import { ApiError, ignoring, type Status } from "./errors.ts";
import { loadKubeconfig, type ClusterOptions } from "./kubeconfig.ts";
import { resourceOf, type ApiResource } from "./resources.ts";
import { Transport, type Call } from "./transport.ts";

const REQUEST_MS = 20_000;
const LIST_MS = 60_000;
const PAGE = 500;
/** How often to try a request that the server answers with "too many requests". */
const MAX_BUSY_TRIES = 5;

/** The server is asked to end a watch after this long, so one that is still open after the grace is dead. */
const WATCH = { leastS: 25, spreadS: 10, graceS: 5 };

export type Place = Pick<Metadata, "name" | "namespace">;

export interface ListOptions {
  /** Without one, every namespace. */
  namespace?: string;
  fieldSelector?: string;
  /** Leaves out all but `metadata`, on the server. */
  metadataOnly?: boolean;
  pageSize?: number;
}

export interface WatchEvent<T> {
  type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK";
  object: T;
}

export async function connect(options: ClusterOptions): Promise<Kube> {
  return new Kube(new Transport(await loadKubeconfig(options)));
}

/** The verbs of the Kubernetes API. Each rejects with an ApiError. */
export class Kube {
  readonly transport: Transport;
  readonly #signal: AbortSignal | undefined;
  readonly #isDryRun: boolean;

  constructor(transport: Transport, signal?: AbortSignal, { isDryRun = false } = {}) {
    this.#isDryRun = isDryRun;
    this.transport = transport;
    this.#signal = signal;
  }

  /** The same connection, whose requests all end with the signal. */
  until(signal: AbortSignal): Kube {
    return new Kube(this.transport, signal, { isDryRun: this.#isDryRun });
  }

  /** The same connection, whose writes the server checks and does not make. */
  rehearsing(): Kube {
    return new Kube(this.transport, this.#signal, { isDryRun: true });
  }

  get<T extends KubeObject>(resource: ApiResource<T>, place: Place, subresource?: string): Promise<T> {
    return this.#json({ method: "GET", path: pathOf(resource, place, subresource) });
  }

  find<T extends KubeObject>(resource: ApiResource<T>, place: Place): Promise<T | undefined> {
    return this.get(resource, place).catch(ignoring(404));
  }

  async list<T extends KubeObject>(resource: ApiResource<T>, selection: ListOptions = {}): Promise<T[]> {
    const items: T[] = [];
    await this.each(resource, selection, (item) => items.push(item));
    return items;
  }

  /** Goes through a list a page at a time, and gives its resourceVersion. */
  async each<T extends KubeObject>(
    resource: ApiResource<T>,
    selection: ListOptions,
    take: (item: T) => void,
  ): Promise<string> {
    for (let next: string | undefined; ;) {
      const query = queryOf(selection, { limit: selection.pageSize ?? PAGE, continue: next });
      const { items, metadata } = await this.#json<{
        items: T[] | null;
        metadata: { resourceVersion: string; continue?: string };
      }>({
        method: "GET",
        path: pathOf(resource, selection) + query,
        headers: acceptOf(selection, "PartialObjectMetadataList"),
        deadlineMs: LIST_MS,
      });
      for (const item of items ?? []) take(item);
      if (!metadata.continue) return metadata.resourceVersion;
      next = metadata.continue;
    }
  }

  create<T extends KubeObject>(resource: ApiResource<T>, object: T): Promise<T> {
    const path = pathOf(resource, { namespace: object.metadata.namespace });
    return this.#write("POST", path, typed(resource, object));
  }

  /** Refused with 409 unless the object's resourceVersion is current. */
  replace<T extends KubeObject>(resource: ApiResource<T>, object: T, subresource?: string): Promise<T> {
    return this.#write("PUT", pathOf(resource, object.metadata, subresource), typed(resource, object));
  }

  /** A merge patch, or a JSON patch if it is a list. A `metadata.resourceVersion` in it is a precondition. */
  patch<T extends KubeObject>(
    resource: ApiResource<T>,
    place: Place,
    patch: object,
    subresource?: string,
  ): Promise<T> {
    const type = `application/${Array.isArray(patch) ? "json" : "merge"}-patch+json`;
    return this.#write("PATCH", pathOf(resource, place, subresource), patch, type);
  }

  /** Server-side apply, which takes over the fields that it names. */
  apply<T extends KubeObject>(manifest: T): Promise<T> {
    const query = "?fieldManager=lightfoot&force=true&fieldValidation=Strict";
    const path = pathOf(resourceOf(manifest), manifest.metadata) + query;
    return this.#write("PATCH", path, manifest, "application/apply-patch+yaml");
  }

  /** For `eviction` and `token`. */
  post<Answer>(resource: ApiResource, place: Place, subresource: string, body: object): Promise<Answer> {
    return this.#write("POST", pathOf(resource, place, subresource), body);
  }

  /** It is no error if it is gone. A `uid` or `resourceVersion` in the place is a precondition. */
  async delete(
    resource: ApiResource,
    place: Place & Pick<Metadata, "uid" | "resourceVersion">,
  ): Promise<void> {
    const preconditions = { uid: place.uid, resourceVersion: place.resourceVersion };
    await this.#write("DELETE", pathOf(resource, place), {
      preconditions,
      dryRun: this.#isDryRun ? ["All"] : undefined,
    }).catch(ignoring(404));
  }

  /** One connection's worth of events. An error inside the stream, such as a 410, rejects. */
  watch<T extends KubeObject>(
    resource: ApiResource<T>,
    selection: ListOptions,
    resourceVersion: string,
    listener: { opened(): void; heard(event: WatchEvent<T>): void },
  ): Promise<void> {
    const timeoutSeconds = WATCH.leastS + Math.floor(Math.random() * WATCH.spreadS);
    const query = queryOf(selection, {
      watch: 1,
      allowWatchBookmarks: true,
      resourceVersion,
      timeoutSeconds,
    });
    const call: Call = {
      method: "GET",
      path: pathOf(resource, selection) + query,
      headers: acceptOf(selection, "PartialObjectMetadata"),
      deadlineMs: (timeoutSeconds + WATCH.graceS) * 1000,
      signal: this.#signal,
    };
    return this.transport.send(call, async (answer) => {
      if (answer.statusCode !== 200) return bodyOf<void>(answer);
      listener.opened();
      let rest = "";
      for await (const chunk of answer as AsyncIterable<string>) {
        const lines = chunk.split("\n");
        lines[0] = rest + lines[0];
        rest = lines.pop() ?? "";
        for (const line of lines) {
          const event = objectInJson(line) as WatchEvent<T> | { type: "ERROR"; object: Status } | undefined;
          if (event === undefined) throw notJson();
          if (event.type === "ERROR") throw new ApiError(event.object.code ?? 500, event.object);
          listener.heard(event);
        }
      }
    });
  }

  #write<T>(method: string, path: string, body: object, type = "application/json"): Promise<T> {
    const dryRun = this.#isDryRun ? `${path.includes("?") ? "&" : "?"}dryRun=All` : "";
    return this.#json({
      method,
      path: path + dryRun,
      body: JSON.stringify(body),
      headers: { "content-type": type },
    });
  }

  async #json<T>(call: Omit<Call, "deadlineMs"> & Partial<Call>): Promise<T> {
    const signal = this.#signal;
    const length =
      call.body === undefined ? undefined : { "content-length": `${Buffer.byteLength(call.body)}` };
    const headers = { accept: "application/json", ...length, ...call.headers };
    for (let tries = 1; ; tries++) {
      const answer = await this.transport.send(
        { deadlineMs: REQUEST_MS, ...call, headers, signal },
        async (given) => {
          // An eviction's 429 is an answer: a disruption budget forbids it.
          const isBusy =
            given.statusCode === 429 && !call.path.endsWith("/eviction") && tries < MAX_BUSY_TRIES;
          if (!isBusy) return { value: await bodyOf<T>(given) };
          return { waitS: Math.min(Number(given.resume().headers["retry-after"]) || 1, 10) };
        },
      );
      if (answer.waitS === undefined) return answer.value;
      await sleep(answer.waitS * 1000, undefined, { signal });
    }
  }
}

function typed({ apiVersion, kind }: ApiResource, object: KubeObject): KubeObject {
  return { ...object, apiVersion, kind };
}

function pathOf(
  { apiVersion, plural }: ApiResource,
  { name, namespace }: Partial<Place>,
  subresource?: string,
): string {
  const steps = [...(namespace ? ["namespaces", namespace] : []), plural, name, subresource];
  const tail = steps.flatMap((step) => (step === undefined ? [] : encodeURIComponent(step))).join("/");
  return `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion}/${tail}`;
}

function queryOf(
  { fieldSelector }: ListOptions,
  more: Record<string, string | number | boolean | undefined>,
): string {
  const given = Object.entries({ fieldSelector, ...more }).filter(([, value]) => value !== undefined);
  return `?${new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)])).toString()}`;
}

function acceptOf({ metadataOnly }: ListOptions, kind: string): Record<string, string> {
  return { accept: `application/json${metadataOnly ? `;as=${kind};g=meta.k8s.io;v=v1` : ""}` };
}

async function bodyOf<T>(answer: IncomingMessage): Promise<T> {
  let text = "";
  for await (const chunk of answer as AsyncIterable<string>) text += chunk;
  const [code, value] = [answer.statusCode ?? 0, objectInJson(text)];
  if (code >= 300) throw new ApiError(code, value ?? {});
  if (value === undefined) throw notJson();
  return value as T;
}

function notJson(): ApiError {
  return new ApiError(502, {
    reason: "BadAnswer",
    message: "the server's answer is not that of a Kubernetes API",
  });
}

const AT_ONCE = 32;

export async function inBatches<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<void> {
  for (let start = 0; start < items.length; start += AT_ONCE)
    await Promise.all(items.slice(start, start + AT_ONCE).map(work));
}
