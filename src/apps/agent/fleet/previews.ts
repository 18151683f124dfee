import { agentTroubleOf } from "../trouble.ts";
import type { Payload } from "../../../fleet/link.ts";
import type { Host } from "../../../machine/host/host.ts";
import type { PreviewAnswer } from "../../../model/machine.ts";
import { waitsForPerson } from "../../../model/plan.ts";
import { changeTo, offerIn, type KeptRevision, type Inbox } from "./revision.ts";
import { planOf, summaryOf } from "./survey.ts";

/** Plans each unpublished revision once, and writes nothing. */
export async function answerPreviews(
  host: Host,
  { orders, previews }: Inbox,
  kept: KeptRevision,
  earlier: readonly PreviewAnswer[] = [],
): Promise<PreviewAnswer[] | undefined> {
  const answers: PreviewAnswer[] = [];
  for (const { id, revision } of previews)
    answers.push(
      earlier.find((each) => each.id === id) ?? { id, ...(await answer(host, revision, kept, orders)) },
    );
  return answers.length > 0 ? answers : undefined;
}

async function answer(
  host: Host,
  revision: () => Payload,
  kept: KeptRevision,
  orders: Inbox["orders"],
): Promise<Omit<PreviewAnswer, "id">> {
  try {
    const { request, lostValues } = changeTo(offerIn(revision()), kept, { rolledBack: orders?.rolledBack });
    const { plan } = await planOf(host, { command: "plan", allow: "cutover", retry: true, ...request });
    return {
      ...summaryOf(plan.steps, plan.disruptions, { omitted: plan.omitted, lostValues }),
      waiting: plan.modules.filter(({ state }) => waitsForPerson(state)),
    };
  } catch (error) {
    return { ...summaryOf([], []), waiting: [], error: agentTroubleOf(error).message };
  }
}
