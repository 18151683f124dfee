// Becoming root on a machine.
import type { Connection } from "./connection.ts";
import { SessionError } from "./session.ts";
import { Turns } from "./turns.ts";

/** One account often serves a whole fleet, and pam_faillock locks it at the third failure. */
const MAX_REFUSALS = 2;

/** What has become of a password. Until some machine accepts it, it is tried on one at a time. */
interface Trial {
  turns: Turns;
  isAccepted: boolean;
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
    throw failure(`sudo refused (${connection.lastWords()}); if it wants a password, give -K`);
  if (/[\r\n]/.test(password)) throw failure("the password for sudo has a line break in it");
  const trial = trials.get(password) ?? { turns: new Turns(1), isAccepted: false, refusedBy: new Set() };
  trials.set(password, trial);
  const endTurn = await trial.turns.take();
  if (trial.isAccepted) endTurn();
  await tryPassword(connection, machine, password, trial).finally(endTurn);
}

async function tryPassword(
  connection: Connection,
  machine: string,
  password: string,
  trial: Trial,
): Promise<void> {
  if (trial.refusedBy.has(machine) || (!trial.isAccepted && trial.refusedBy.size >= MAX_REFUSALS))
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
  let word = await nextWord();
  if (word === "prompt") {
    connection.forgetLastWords();
    connection.write(`${password}\n`);
    word = await nextWord();
    if (word === "root") trial.isAccepted = true;
    else trial.refusedBy.add(machine);
  }
  if (word === "root") return;
  if (word === "prompt") throw failure("sudo did not accept the password");
  if (word !== "ended") throw failure("the machine spoke out of turn");
  // A machine could echo the password, whole or cut short, so only sudo's known complaints are passed on.
  const complaint =
    /not in the sudoers file|not allowed to|incorrect password|must have a tty|account (?:is locked|has expired)/i.exec(
      connection.lastWords(),
    );
  throw failure(complaint ? `sudo refused: ${complaint[0]}` : "sudo ended, and gave no shell");
}
