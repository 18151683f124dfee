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

/** Every line counts, where of any other keyword only the first does. */
export function accumulates(keyword: string): boolean {
  return (
    listsWords(keyword) || /^(port|listenaddress|hostkey|hostcertificate|subsystem|include)$/i.test(keyword)
  );
}

/** sshd takes the rest of the line as it stands. */
export function takesRestOfLine(keyword: string): boolean {
  return /^(\w+command|versionaddendum)$/i.test(keyword);
}
