import { type Diagnostic, InputError } from "../../model/diagnostic.ts";
import type { Document, Mapping } from "./document.ts";
import { parseDrafts } from "./parse.ts";
import { READERS } from "./read-document.ts";
import { checkedDocument } from "./stored.ts";

type Identity = { name: string; labels?: Record<string, string> };

/** Reads an object of the Kubernetes API. Throws an InputError. */
export function fromObject(kind: Document["kind"], { name, labels }: Identity, body: Mapping): Document {
  const file = `${kind}/${name}`;
  const text = JSON.stringify({
    apiVersion: READERS[kind].apiVersion,
    kind,
    metadata: { name, labels },
    ...body,
  });
  const errors: Diagnostic[] = [];
  const [draft] = parseDrafts({ text, file, decrypted: false }, errors);
  if (!draft) throw new InputError(errors);
  return checkedDocument(draft.value as Mapping, file, errors);
}
