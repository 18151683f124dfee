import { FormatError } from "../core/document.ts";
import { UNKNOWN, unknownLine, wordsIn, type KeySetting, type Word } from "../core/keyed.ts";
import { lineNumber, linesOf, type Line } from "../core/lines.ts";

/** As sshd_config(5) spells them. A keyword that is not here can still be edited. */
const KEYWORDS = `AcceptEnv AddressFamily AllowAgentForwarding AllowGroups AllowStreamLocalForwarding
  AllowTcpForwarding AllowUsers AuthenticationMethods AuthorizedKeysCommand AuthorizedKeysCommandUser
  AuthorizedKeysFile AuthorizedPrincipalsCommand AuthorizedPrincipalsCommandUser AuthorizedPrincipalsFile Banner
  CASignatureAlgorithms ChallengeResponseAuthentication ChannelTimeout ChrootDirectory Ciphers ClientAliveCountMax
  ClientAliveInterval Compression DenyGroups DenyUsers DisableForwarding ExposeAuthInfo FingerprintHash
  ForceCommand GatewayPorts GSSAPIAuthentication GSSAPICleanupCredentials HostbasedAuthentication HostCertificate
  HostKey HostKeyAgent HostKeyAlgorithms IgnoreRhosts IgnoreUserKnownHosts Include IPQoS
  KbdInteractiveAuthentication KerberosAuthentication KexAlgorithms ListenAddress LoginGraceTime LogLevel MACs
  Match MaxAuthTries MaxSessions MaxStartups PasswordAuthentication PermitEmptyPasswords PermitListen PermitOpen
  PermitRootLogin PermitTTY PermitTunnel PermitUserEnvironment PermitUserRC PidFile Port PrintLastLog PrintMotd
  PubkeyAcceptedAlgorithms PubkeyAuthentication RekeyLimit RequiredRSASize RevokedKeys SetEnv StrictModes
  Subsystem SyslogFacility TCPKeepAlive TrustedUserCAKeys UseDNS UsePAM VersionAddendum X11DisplayOffset
  X11Forwarding X11UseLocalhost XAuthLocation`;

const SPELLINGS = new Map(KEYWORDS.split(/\s+/).map((keyword) => [keyword.toLowerCase(), keyword]));

const RENAMED = new Map([
  ["challengeresponseauthentication", "kbdinteractiveauthentication"],
  ["pubkeyacceptedkeytypes", "pubkeyacceptedalgorithms"],
  ["hostbasedacceptedkeytypes", "hostbasedacceptedalgorithms"],
]);

export function usualSpelling(keyword: string): string {
  return SPELLINGS.get(keyword.toLowerCase()) ?? keyword;
}

/** The form in which sshd compares a keyword. */
export function folded(keyword: string): string {
  return RENAMED.get(keyword.toLowerCase()) ?? keyword.toLowerCase();
}

/** Each word of each line is one item. */
export function listsWords(keyword: string): boolean {
  return /^(acceptenv|(allow|deny)(users|groups))$/i.test(keyword);
}

/** Whether every line of the keyword counts. For other keywords, only the first does. */
export function accumulates(keyword: string): boolean {
  return (
    listsWords(keyword) || /^(port|listenaddress|hostkey|hostcertificate|subsystem|include)$/i.test(keyword)
  );
}

/** sshd takes the rest of the line as it stands. */
export function takesRestOfLine(keyword: string): boolean {
  return /^(\w+command|versionaddendum)$/i.test(keyword);
}

/** A global one has the path [keyword]. One in a Match block has ["match", criteria, keyword]. */
export interface Directive extends KeySetting {
  value: string;
  words: Word[];
  /** Between the keyword and its value. */
  separator: string;
}

export const MATCH = "match";

const KEYWORD = /^[ \t]*([A-Za-z]\w*)([ \t]*=[ \t]*|[ \t]+)(?=[^\s#])/;
const ARGUMENT = /#.*|(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\\.|[^ \t"'])+|["'].*/gs;

export function parseSshd(text: string): Directive[] {
  const directives: Directive[] = [];
  let scope: string[] = [];
  for (const line of linesOf(text)) {
    if (/^\s*(#|$)/.test(line.content)) continue;
    const directive = directiveOn(text, line);
    if (directive.path[0] === MATCH) scope = [MATCH, plainArguments(MATCH, directive.value)];
    directives.push({ ...directive, path: [...scope, ...directive.path] });
  }
  return directives;
}

function directiveOn(text: string, line: Line): Directive {
  const [head, keyword, separator = " "] = KEYWORD.exec(line.content) ?? [];
  if (head === undefined || keyword === undefined) {
    return { ...unknownLine(line, line.content), value: line.content.trim(), words: [], separator };
  }
  const rest = { start: line.start + head.length, end: line.start + line.content.trimEnd().length };
  const all = wordsIn(text, rest, takesRestOfLine(keyword) ? /.+/gs : ARGUMENT);
  const comment = all.find((word) => word.text.startsWith("#"))?.start;
  const words = comment === undefined ? all : all.slice(0, -1);
  if (!takesRestOfLine(keyword) && isUnclosed(words.at(-1)?.text ?? "")) {
    throw new FormatError("a quote is not closed", lineNumber(text, line.start));
  }
  const source = { start: rest.start, end: words.at(-1)?.end ?? rest.start };
  const value = text.slice(source.start, source.end);
  return {
    start: line.start,
    end: line.end,
    path: [folded(keyword)],
    value,
    source,
    comment,
    words,
    separator,
  };
}

function isUnclosed(word: string): boolean {
  return /["']/.test(word.replace(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\\./gs, ""));
}

/** The arguments without the spacing and the quotes that make no difference. */
export function plainArguments(keyword: string, value: string): string {
  if (keyword === UNKNOWN || takesRestOfLine(keyword)) return value;
  return Array.from(value.matchAll(ARGUMENT), ([word]) => word.replace(/^(["'])([^\s"'\\#]+)\1$/, "$2")).join(
    " ",
  );
}
