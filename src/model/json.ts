/** Undefined unless the text is a JSON object or list. The parser's own error would quote it, and it may be a secret. */
export function objectInJson(text: string | undefined): object | undefined {
  try {
    const value: unknown = JSON.parse(text ?? "");
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}
