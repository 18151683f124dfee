// Filters that keep a value as it is in another program's syntax. None of their errors quotes the value.
import { shellWord } from "#model/shell-word.ts";

/** Throws, with a message that follows "the template". */
type Refuse = (message: string) => never;

type Quoting = (text: string, refuse: Refuse) => string;

export const QUOTING_FILTERS: Record<string, (value: unknown, refuse: Refuse) => string> = {
  shell_quote: ofText(shellWord),
  regex_escape: ofText((text) => text.replaceAll(/[\\^$.*+?()[\]{}|]/g, String.raw`\$&`)),
  systemd_command: systemdCommand,
  systemd_quote: ofText(systemdWord),
  systemd_text: ofText(systemdText),
  systemd_path: ofText(systemdPath),
};

function ofText(quoting: Quoting): (value: unknown, refuse: Refuse) => string {
  return (value, refuse) => quoting(textOf(value, refuse), refuse);
}

function textOf(value: unknown, refuse: Refuse): string {
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  if (typeof value !== "string") return refuse("quotes a value that is not text");
  return value.includes("\0") ? refuse("quotes a value with a NUL character") : value;
}

function hexEscaped(text: string): string {
  return Buffer.from(text)
    .toString("hex")
    .replaceAll(/../g, String.raw`\x$&`);
}

/** One word of a setting that takes several, such as `Environment`. */
function systemdWord(text: string): string {
  const escaped = text.replaceAll(/["\\]/g, String.raw`\$&`).replaceAll(/\p{Cc}/gu, hexEscaped);
  return `"${escaped.replaceAll("%", "%%")}"`;
}

/** systemd expands variables in the arguments alone, and takes some signs before the program as orders, even in quotes. */
function systemdCommand(value: unknown, refuse: Refuse): string {
  const [program, ...words] = Array.isArray(value) ? value.map((word) => textOf(word, refuse)) : [];
  if (program === undefined) return refuse("gives systemd_command no list of a program and its arguments");
  if (!/^[\w/]/.test(program))
    return refuse("gives systemd_command a program that is neither a name nor an absolute path");
  return [program, ...words.map((word) => word.replaceAll("$", () => "$$"))].map(systemdWord).join(" ");
}

/** A setting that takes the rest of its line has no quotes and no escapes. */
function systemdText(text: string, refuse: Refuse): string {
  if (/\p{Cc}|^ |[ \\]$/u.test(text))
    refuse("gives systemd_text a control character, a blank at either end, or a backslash at the end");
  return text.replaceAll("%", "%%");
}

/** As `systemd-escape --path`. */
function systemdPath(path: string, refuse: Refuse): string {
  const names = path.split("/").filter((name) => name !== "" && name !== ".");
  if (!path.startsWith("/") || names.includes(".."))
    refuse("gives systemd_path a path that is not absolute, or has .. in it");
  const escaped = names.join("/").replaceAll(/^\.|[^\w:./]/gu, hexEscaped);
  return escaped.replaceAll("/", "-") || "-";
}
