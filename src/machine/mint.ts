import type { Listener } from "#model/listener.ts";
import { mintDue, type Issuer, type Stored } from "#secrets/index.ts";
import type { Host } from "./host/host.ts";
import type { Rendered } from "./render.ts";
import type { Request } from "./request.ts";
import { syncGenerated, writeGenerated } from "./store/secrets.ts";

interface Minting extends Pick<Request, "rotate"> {
  listener: Listener;
  issuer: Issuer | undefined;
}

/** Makes and stores the passwords and certificates that are due. Gives whether there were any. */
export async function mint(
  host: Host,
  rendered: Rendered,
  stored: Stored,
  { rotate, listener, issuer }: Minting,
): Promise<boolean> {
  const { files } = host;
  const requested = rotate && stored.get(rotate.name);
  if (requested) await writeGenerated(files, requested);
  if (rendered.due.length === 0) return false;
  listener.progress("Making secrets and certificates");
  await syncGenerated(files);
  await mintDue(rendered.specs, stored, rendered.moment, {
    randomBytes: (count) => host.randomBytes(count),
    save: (record) => writeGenerated(files, record),
    issuer,
  });
  return true;
}
