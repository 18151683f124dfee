import type { GeneratedDescription } from "#secrets/values.ts";
import { printable, table, type Style } from "./style.ts";

export type ListedSecret = GeneratedDescription & { module?: string };

export function secretsText(secrets: readonly ListedSecret[], style: Style): string {
  if (secrets.length === 0) return "This machine has no generated secrets or certificates.\n";
  const rows = secrets.map((each) => {
    const module = each.module ?? "(none)";
    const rotation = each.rotation ? [`rotation: ${each.rotation}`] : [];
    if (each.type === "secret")
      return [each.name, "secret", module, "", "", [each.keys.join(", "), ...rotation].join("; ")];
    const names = [...each.dnsNames, ...each.ipAddresses].join(", ");
    const details = [
      ...(names ? [names] : []),
      each.issuer ? `issued by ${each.issuer}` : "signs itself",
      ...rotation,
      ...(each.inUse
        ? [`${each.inUse.path} still has an older one, since module ${each.inUse.module} is not applied`]
        : []),
    ];
    return [
      each.name,
      each.isCA ? "CA" : "certificate",
      module,
      each.renewsAt,
      (each.inUse ?? each).expiresAt,
      details.join("; "),
    ];
  });
  const head = ["NAME", "TYPE", "MODULE", "RENEWS", "EXPIRES", "DETAILS"];
  return `${table([head, ...rows.map((cells) => cells.map(printable))], (cell, _, row) => (row === 0 ? style.bold(cell) : cell)).join("\n")}\n`;
}
