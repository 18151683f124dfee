export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** `AwaitingApproval` as `Awaiting approval`. */
export function inWords(camelCase: string): string {
  return capitalised(camelCase.replaceAll(/(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase());
}

/** `file:/etc/hosts` as `File` and `/etc/hosts`. */
export function partsOf(resource: string): { kind: string; name: string } {
  const colon = resource.indexOf(":");
  if (colon < 0) return { kind: "Machine", name: "the machine" };
  return { kind: inWords(resource.slice(0, colon)), name: resource.slice(colon + 1) };
}
