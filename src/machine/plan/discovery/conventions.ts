// What a path's name tells, by the customs of Linux distributions.
import { nameOf } from "#model/paths.ts";

function anyOf(words: string): string {
  return `(?:${words.trim().split(/\s+/).join("|")})`;
}

/** Files under /etc that tools read when they run, or that the system's libraries read at each use. */
const READ_AT_EACH_USE = anyOf(String.raw`
  logrotate\.(d|conf) logcheck cron\.[^/]+ crontab anacrontab at\.(allow|deny)
  bash_completion(\.d)? bash\.bashrc bashrc profile(\.d)? skel environment shells alternatives update-motd\.d motd(\.d)? issue(\.net)?
  pam\.(d|conf) security sudoers(\.d)? login\.defs g?shadow passwd group sub[ug]id dbus-1 polkit-1
  hosts(\.allow|\.deny)? hostname resolv\.conf nsswitch\.conf services protocols localtime timezone machine-id os-release mtab fstab
  apt dpkg dnf yum(\.repos\.d)? needrestart cloud kernel initramfs-tools dracut\.conf\.d (default/)?grub(\.d)?
  modprobe\.d modules(-load\.d)? sysctl\.(d|conf) tmpfiles\.d sysusers\.d udev/rules\.d
  init insserv\.conf\.d rc.\.d systemd/(system|user)
  ppp/ip[^/]*\.d resolvconf network/if-[^/]+\.d NetworkManager/dispatcher\.d dhcp/dhclient-[^/]+\.d ufw/applications\.d`);

const CONTENT_FOLDERS = anyOf(String.raw`
  (var|srv)/(www|ftp|tftp) var/(log|cache|spool|mail|backups) (var/)?tmp
  usr/(local/)?share/(doc|man|info|locale|zoneinfo|bash-completion|zsh|fish)`);

const UNREAD = new RegExp(`^/(?:etc/${READ_AT_EACH_USE}|${CONTENT_FOLDERS})(?:/|$)`);

const NOT_LOADED = new RegExp(
  String.raw`(?:^(?:README|LICENSE|COPYING)[^/]*|~|\.${anyOf(String.raw`
    md rst html? css png jpe?g gif svg ico pdf mp[34] gz zip log
    bak old orig save swp disabled example sample dist dpkg-\w+ ucf-\w+ rpm(new|save|orig)`)})$`,
  "i",
);

/** Other text files may be lists that a daemon loads. */
const NOTES =
  /^(?:notes|todo|changelog)$|(?:^|[-_. ])(?:notes?|todo|readme|changelog|howto)(?:[-_. ].*)?\.txt$/i;

const CONFIGURATION =
  /(?:\.(?:conf|config|cfg|cf|cnf|ini|toml|ya?ml|env|properties|hcl)|\/(?:config|settings)\.\w+)$/;
const CREDENTIAL = /\.(?:pem|crt|cer|key|p12|jks)$/;

/** The folders whose entries are named for the program that reads them. The longer ones come first. */
export const NAMING_FOLDERS = ["/etc/default", "/etc/sysconfig", "/usr/local/etc", "/etc/opt", "/etc"];

/** No service needs a restart for it, unless its command line names that very file. */
export function isUnread(place: string): boolean {
  return UNREAD.test(place) && !isServedConfiguration(place);
}

/** An application under /var/www keeps its settings beside its content. */
function isServedConfiguration(place: string): boolean {
  return /^\/(var|srv)\/www\//.test(place) && isConfiguration(place);
}

/** Notes, pages, examples and backups, which lie among configuration and are no part of it. */
export function isNotLoaded(path: string): boolean {
  return NOT_LOADED.test(nameOf(path)) || NOTES.test(nameOf(path));
}

/** A file in `sites-available` and the like counts only through a link to it. */
export function isOnlyAvailable(path: string): boolean {
  return /[-_.]avail(?:able)?\//.test(path);
}

export function isConfiguration(path: string): boolean {
  return CONFIGURATION.test(path);
}

export function isCredential(path: string): boolean {
  return CREDENTIAL.test(path);
}

/** Whether all that lies in the folder is likely to be configuration, as opposed to data. */
export function holdsConfiguration(folder: string): boolean {
  return /\/etc\/|\/(?:etc|conf|configs?|[^/]+\.d)$/.test(folder);
}

/** The entry of a naming folder that the place is, or is in: `/etc/app` for `/etc/app/conf.d/a.conf`. */
export function entryOf(place: string): string | undefined {
  const folder = NAMING_FOLDERS.find((each) => place.startsWith(`${each}/`));
  const end = folder === undefined ? -1 : place.indexOf("/", folder.length + 1);
  return folder && (end < 0 ? place : place.slice(0, end));
}

/** What `rsyncd.conf`, `rsync` and `rsync3.d` have in common. */
export function stemOf(name: string): string {
  return name
    .toLowerCase()
    .replace(/\..*/, "")
    .replace(/(?<=.{3})(?:rc|d?\d*)$/, "");
}

/** It runs whatever it is given, so its own name and package say nothing about the service. */
export function isInterpreter(program: string): boolean {
  return /^(?:(?:ba|da|z|k)?sh|env|busybox|python|perl|ruby|php|node|nodejs|java|lua|luajit|tclsh|dotnet)[\d.]*$/.test(
    nameOf(program),
  );
}
