import { bytesOfText } from "#model/bytes.ts";
import { unitName } from "#model/unit.ts";
import type { Mapping } from "../../documents/document.ts";
import { readableText } from "../../documents/write.ts";
import { unitPath } from "../../kinds/services.ts";
import type { Field } from "../field.ts";
import type { IgnitionDialect, Piece } from "./piece.ts";

export const enablingOf = (unit: string): string => `whether ${unit} is enabled`;
const maskingOf = (unit: string): string => `whether ${unit} is masked`;

export function readSystemd(systemd: Field, dialect: IgnitionDialect): Piece[] {
  const pieces = systemd.each("units", (unit) => readUnit(unit, dialect));
  systemd.finish();
  return pieces;
}

function readUnit(unit: Field, dialect: IgnitionDialect): Piece[] {
  const name = unit.get("name").required();
  if (name === undefined || !unit.accepts("services", { name })) return [];
  if (unitName(name) !== name)
    return unit.get("name").refuse("must end in a unit's type, such as .service") ?? [];
  const pieces: Piece[] = [];
  const add = (subject: string, from: Field, fields: Mapping): void => {
    const entry = { name, ...fields };
    if (unit.accepts("services", entry, () => from)) pieces.push({ subject, list: "services", entry, from });
  };
  const text = contentsOf(unit, dialect);
  if (text) add(unitPath(name), unit, { unit: text });
  for (const [dropin, contents, from] of dropinsOf(unit, dialect))
    add(`${unitPath(name)}.d/${dropin}`, from, { dropins: { [dropin]: contents } });
  const enabled =
    unit.get("enabled").flag() ?? ((dialect.major === 2 && unit.get("enable").flag()) || undefined);
  if (dialect.major === 2) unit.ignore("enable");
  if (enabled !== undefined) add(enablingOf(name), unit.get("enabled"), { enabled });
  // In version 2, `mask: false` is the default and does not ask for an unmask.
  const masked = unit.get("mask").flag();
  if (masked || (masked === false && dialect.major === 3)) add(maskingOf(name), unit.get("mask"), { masked });
  unit.finish();
  return pieces;
}

function contentsOf(holder: Field, { filesFolder, resources }: IgnitionDialect): string | undefined {
  const contents = holder.get("contents").text();
  const local = filesFolder === undefined ? undefined : holder.get("contentsLocal");
  if (!local?.isGiven) return contents;
  if (contents !== undefined) return local.refuse("cannot be given with contents", "Remove one of the two.");
  const bytes = resources.local(local, filesFolder!);
  return bytes === undefined
    ? undefined
    : (readableText(bytes) ?? local.refuse("names a file that is not text"));
}

function dropinsOf(unit: Field, dialect: IgnitionDialect): [name: string, contents: string, from: Field][] {
  return unit.each("dropins", (dropin): [string, string, Field][] => {
    const name = dropin.get("name").required();
    const contents = contentsOf(dropin, dialect);
    dropin.finish();
    if (name !== undefined && !/^[^/]+\.conf$/.test(name))
      return dropin.get("name").refuse("must be a file's name that ends in .conf") ?? [];
    return name === undefined || contents === undefined ? [] : [[name, contents, dropin]];
  });
}

/** Only version 2 has this section. Its units are plain files. */
export function readNetworkd(networkd: Field, dialect: IgnitionDialect): Piece[] {
  const pieces = networkd.each("units", (unit) => {
    const name = unit.get("name").required() ?? "";
    if (name.includes("/")) unit.get("name").refuse("must be a file's name");
    const path = `/etc/systemd/network/${name}`;
    const files = dropinsOf(unit, dialect).map(([dropin, text]) => [`${path}.d/${dropin}`, text]);
    const contents = contentsOf(unit, dialect);
    unit.finish();
    return [...(contents ? [[path, contents]] : []), ...files].flatMap(([file, text]): Piece[] => {
      if (!unit.accepts("files", { path: file, content: "" }, () => unit.get("name"))) return [];
      return [
        {
          subject: file,
          list: "files",
          entry: { path: file },
          from: unit,
          bytes: bytesOfText(text!),
          overwrites: true,
        },
      ];
    });
  });
  networkd.finish();
  return pieces;
}
