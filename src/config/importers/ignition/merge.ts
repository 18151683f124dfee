import { unitPath } from "../../kinds/services.ts";
import type { Config, Piece } from "./piece.ts";
import { enablingOf } from "./units.ts";

const ROLE = "machineconfiguration.openshift.io/role";

/** The configs that one machine gets. */
export interface ConfigSelection {
  /** Of its pool or role. */
  name: string;
  configs: Config[];
}

/** A piece that is not overridden on at least one machine. */
export interface Survivor {
  piece: Piece;
  /** The selections that include its config, but in which it is overridden. */
  lostIn: string[];
}

interface Placed {
  config: Config;
  /** As it was read. */
  original: Piece;
  /** With what it inherits. */
  piece: Piece;
}

/**
 * Groups configs by role when no pools are given. A role other than master or worker is taken for a custom pool, which
 * also gets the workers' configs.
 */
export function selectionsByRole(configs: Config[]): ConfigSelection[] {
  const roles = new Set(configs.map(({ labels }) => labels[ROLE]).filter((role) => role !== undefined));
  const custom = [...roles].filter((role) => role !== "master" && role !== "worker");
  if (custom.length > 0) roles.delete("worker");
  return (roles.size > 0 ? [...roles] : [""]).map((name) => {
    const members = [undefined, name, ...(custom.includes(name) ? ["worker"] : [])];
    return { name, configs: configs.filter(({ labels }) => members.includes(labels[ROLE])) };
  });
}

/** Ignition configs come first, as given. MachineConfigs follow as in OpenShift: by name, the workers' first. */
function inMergeOrder(configs: Config[]): Config[] {
  const byName = configs
    .filter((each) => each.isMachineConfig)
    .toSorted((a, b) => (a.name < b.name ? -1 : 1));
  return [
    ...configs.filter((each) => !each.isMachineConfig),
    ...byName.filter(({ labels }) => labels[ROLE] === "worker"),
    ...byName.filter(({ labels }) => labels[ROLE] !== "worker"),
  ];
}

/** Warns of each piece that is overridden. The result is keyed by the pieces as they were read. */
export function merge(selections: ConfigSelection[]): Map<Piece, Survivor> {
  const winners = new Map<Piece, Piece>();
  const losses = new Map<Piece, string[]>();
  for (const { name, configs } of selections) {
    const won = mergeOne(inMergeOrder(configs));
    for (const original of configs.flatMap(({ pieces }) => pieces)) {
      const piece = won.get(original);
      if (piece) winners.set(original, piece);
      else losses.set(original, [...(losses.get(original) ?? []), name]);
    }
  }
  return new Map(
    [...winners].map(([original, piece]) => [original, { piece, lostIn: losses.get(original) ?? [] }]),
  );
}

function mergeOne(configs: Config[]): Map<Piece, Piece> {
  const current = new Map<string | Piece, Placed>();
  for (const config of configs)
    for (const original of config.pieces) {
      const key = original.subject ?? original;
      const earlier = current.get(key);
      if (earlier) warnOverridden(earlier, config);
      current.set(key, {
        config,
        original,
        piece: earlier ? mergePieces(earlier.piece, original) : original,
      });
    }
  for (const mask of [...current.values()].filter(({ piece }) => piece.entry.masked === true)) {
    const unit = String(mask.piece.entry.name);
    for (const subject of [unitPath(unit), enablingOf(unit)]) {
      const loser = current.get(subject);
      if (loser === undefined || loser.piece.entry.enabled === false) continue;
      loser.piece.from.warn(`${subject} in ${loser.config.name} lost to the mask in ${mask.config.name}`);
      current.delete(subject);
    }
  }
  return new Map([...current.values()].map(({ original, piece }) => [original, piece]));
}

function warnOverridden({ config, piece }: Placed, winner: Config): void {
  const to = winner === config ? "a later entry of the same config" : `the one in ${winner.name}`;
  const role = config.labels[ROLE];
  const isForSome = role === "worker" && (winner.labels[ROLE] ?? role) !== role;
  const hint = isForSome
    ? `That is so on machines of the role ${winner.labels[ROLE]}. Plain workers keep it only if the pools are imported too.`
    : undefined;
  piece.from.warn(`${piece.subject} in ${config.name} lost to ${to}`, hint);
}

/** As in Ignition, a later entry keeps the fields of the earlier one that it does not give. */
function mergePieces(earlier: Piece, later: Piece): Piece {
  if (earlier.list !== later.list) return later;
  return {
    ...later,
    entry: { ...earlier.entry, ...later.entry },
    bytes: later.bytes ?? earlier.bytes,
    appended: later.appended && [...(earlier.appended ?? []), ...later.appended],
    overwrites: later.overwrites ?? earlier.overwrites,
  };
}
