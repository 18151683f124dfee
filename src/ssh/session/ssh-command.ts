// The command line of the user's own ssh. It adds as little as it can to their configuration.
import { SessionError, type SessionOptions, type Target } from "./session.ts";

/** An ssh before 9.6 passes these to a shell, in a ProxyCommand's %h or %r. */
const UNSAFE = /[\s\p{Cc}'`"$\\;&<>|(){}]/u;

export function sshArguments(
  { host, user, port, identityFile, sshArgs = [] }: Target,
  { sshConfig, isNewLogin }: SessionOptions,
  { canPrompt }: { canPrompt: boolean },
): string[] {
  // A backslash inside a user's name parts it from its domain.
  for (const [what, text] of Object.entries({ host, user: user?.replace(/\\(?=\w)/, "") }))
    if (text !== undefined && (text === "" || UNSAFE.test(text)))
      throw new SessionError("Unreachable", `${JSON.stringify(text)} cannot be given to ssh as a ${what}`);
  const option = (flag: string, value: string | number | undefined): string[] =>
    value === undefined ? [] : [flag, String(value)];
  return [
    ...option("-F", sshConfig),
    ...option("-l", user),
    ...option("-p", port),
    ...option("-i", identityFile),
    ...option("-o", "RemoteCommand=none"),
    ...sshArgs,
    // With nobody to ask, ssh would try empty passwords, which count towards a lockout.
    ...(canPrompt ? [] : ["-o", "BatchMode=yes"]),
    ...(isNewLogin ? ["-S", "none"] : []),
    "-T",
    "--",
    host,
    // Every login shell can run this, also fish and csh. The rest arrives on its input.
    "exec /bin/sh",
  ];
}
