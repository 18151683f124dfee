// Becoming root on a machine.
import type { Connection } from "./connection.ts";
import { SessionError } from "./session.ts";
import { Turns } from "./turns.ts";

/** One account often serves a whole fleet, and pam_faillock locks it at the third failure. */
const MAX_REFUSALS = 2;

const COMPLAINTS =
  /not in the sudoers file|not allowed to \w+|incorrect password|must have a tty|no valid sudoers|account (?:is locked|has expired)/i;

/** What has become of a password. Until some machine accepts it, it is tried on one at a time. */
interface Trial {
  turns: Turns;
  acceptedBy: Set<string>;
  refusedBy: Set<string>;
}

const trials = new Map<string, Trial>();

const failure = (message: string): SessionError => new SessionError("SudoFailed", message);

/** Follows the login script until a shell with root's rights waits for input. */
export async function becomeRoot(
  connection: Connection,
  machine: string,
  password: string | undefined,
): Promise<void> {
  const { word } = await connection.next();
  if (word === "root") return;
  if (word === "nosudo") throw failure("the user is not root, and the machine has no sudo");
  if (word !== "password") throw failure("the machine spoke out of turn");
  if (password === undefined)
    throw failure(`sudo refused (${connection.lastWords(1)}); if it wants a password, give -K`);
  if (/[\r\n]/.test(password)) throw failure("the password for sudo has a line break in it");
  const trial = trials.get(password) ?? { turns: new Turns(1), acceptedBy: new Set(), refusedBy: new Set() };
  trials.set(password, trial);
  const endTurn = await trial.turns.take();
  if (trial.acceptedBy.size > 0) endTurn();
  await tryPassword(connection, machine, password, trial).finally(endTurn);
}

async function tryPassword(
  connection: Connection,
  machine: string,
  password: string,
  trial: Trial,
): Promise<void> {
  if (trial.refusedBy.has(machine) || (trial.acceptedBy.size === 0 && trial.refusedBy.size >= MAX_REFUSALS))
    throw failure(
      `the password for sudo was not tried, since ${[...trial.refusedBy].join(" and ")} refused it, and more tries could lock the account`,
    );
  const nextWord = (): Promise<string> =>
    connection.next().then(
      ({ word }) => word,
      () => "ended",
    );
  connection.forgetLastWords();
  connection.write(`${connection.mark}\n`);
  const first = await nextWord();
  const wasAsked = first === "prompt";
  if (wasAsked) connection.write(`${password}\n`);
  const word = wasAsked ? await nextWord() : first;
  if (word === "root") {
    if (wasAsked) trial.acceptedBy.add(machine);
    return;
  }
  // Something on the machine could echo the password, so only sudo's known complaints are passed on.
  const [complaint] = COMPLAINTS.exec(connection.lastWords()) ?? [];
  if (word === "ended" && complaint === undefined && trial.acceptedBy.has(machine))
    throw new SessionError("LinkLost", "the connection was closed");
  if (wasAsked) trial.refusedBy.add(machine);
  if (word === "prompt") throw failure("sudo did not accept the password");
  throw failure(complaint ? `sudo refused (${complaint})` : "sudo ended, and gave no shell");
}
