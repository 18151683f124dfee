import type { Value } from "#model/value.ts";
import { valueAt } from "./core/collections.ts";
import { plainText } from "./core/declared.ts";
import type { EditContext, Format, KeyOrItem, TextChange } from "./core/document.ts";
import { FormatError, insertion } from "./core/document.ts";
import { KeyedDocument, noLists, variableParts, type KeySetting } from "./core/keyed.ts";
import { lineNumber, linesOf, type Line } from "./core/lines.ts";

/** `docker run --env-file`: all that follows the first `=` is the value, quotes and `#` included. */
class DockerEnv extends KeyedDocument {
  meaning(path: string[]): Value | undefined {
    return valueAt(Object.fromEntries(this.settings.map(({ path, value }) => [path[0], value])), path);
  }

  add(part: KeyOrItem, value: Value, context: EditContext): TextChange {
    if (part.type === "item") return noLists();
    const [spelling] = this.spellings(part, value, context);
    const line = part.path.join("") + (spelling === undefined ? "" : `=${spelling}`) + this.eol;
    return { splices: [insertion(this.text.length, line, [])], group: "end" };
  }

  protected spell(path: string[], value: Value): string {
    return plainText(path, value);
  }

  protected override effective(path: string[]): KeySetting[] {
    return this.all(path).slice(-1);
  }
}

function settingOn(text: string, { start, end, content }: Line): KeySetting[] {
  const statement = content.trimStart();
  if (statement === "" || statement.startsWith("#")) return [];
  const equals = statement.indexOf("=");
  const name = equals === -1 ? statement : statement.slice(0, equals);
  if (name === "" || /[ \t]/.test(name)) {
    throw new FormatError("Docker needs NAME=value here, with no blank in the name", lineNumber(text, start));
  }
  const value = equals === -1 ? null : statement.slice(equals + 1);
  const last = start + content.length;
  return [{ start, end, path: [name], value, source: { start: last - (value?.length ?? 0), end: last } }];
}

export const dockerEnv: Format = {
  ...variableParts(/^[^\s#=\p{Cc}][^\s=\p{Cc}]*$/u, "has no blank or = and does not start with #"),
  parse: (text, eol) =>
    new DockerEnv(
      text,
      eol,
      [...linesOf(text)].flatMap((line) => settingOn(text, line)),
    ),
};
