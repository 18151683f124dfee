import type { Host } from "./host/host.ts";
import { explain, type Explanation } from "./plan/explain.ts";
import { observe } from "./observe/index.ts";
import { wishesOf } from "./preview.ts";
import type { Request } from "./request.ts";

export async function explainPath(host: Host, request: Request, path: string): Promise<Explanation> {
  const { wishes } = wishesOf(host, request);
  const { seen, surveyed } = await observe(host, wishes);
  const explanation = explain({ ...wishes, observation: { ...seen, live: await surveyed() } }, path);
  return wishes.redactor.report(explanation);
}
