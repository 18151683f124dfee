import type { Host } from "./host.ts";

const LOOK = String.raw`
  find /etc -printf '%p %y %m %u:%g %l\n'
  find /etc -type f -exec sha256sum {} + | sed -E 's/(\S+)  (.*)/\2 \1/'
  echo "hostname $(hostname)"
  echo "zone $(date +%Z)"
  locale -a | sed 's/^/locale /'
  findmnt --raw --noheadings --output TARGET,SOURCE,OPTIONS | grep -Ev '^/(run| )' | sed 's/^/mount /'
  # systemd notices late that a container's mount has gone. findmnt has those above.
  systemctl list-units --plain --no-legend --type timer,socket,mount,swap --state active,failed | grep -Ev '^(run-|var-lib-docker-)' | cut -d' ' -f1`;

/** Each file of /etc and the live settings, as sorted lines, to compare before a module and after its release. */
export async function snapshot(host: Host, except?: RegExp): Promise<string[]> {
  const lines = (await host.run(LOOK)).split("\n");
  return lines.filter((line) => !except?.test(line)).toSorted();
}
