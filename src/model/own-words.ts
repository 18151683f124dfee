/**
 * Words that our own sentences and the machine's usual paths are made of. A sensitive entry may well hold one, as
 * `[supervisorctl, restart, app]` does, and to hide it in every sentence would only point it out.
 */
const OWN_WORDS = new Set(
  `an and are as at be by for from has in is it its no not of off on or the to was with yes true false none all
  start stop restart reload reboot recreate run running stopped status present absent create update delete remove
  install upgrade check validate health healthy failed exited changed change always never default hidden secret
  file folder directory link path line block key mode owner user group home shell module service unit command
  container image volume volumes network networks host bind port ports tcp udp http https environment package
  json yaml toml ini env text root docker systemd systemctl apt lightfoot etc var lib usr bin sbin system
  certificate multi-user.target [install] [service]`.split(/\s+/),
);

export function isOwnWord(text: string): boolean {
  return OWN_WORDS.has(text.toLowerCase());
}
