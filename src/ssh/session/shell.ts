// The scripts that a machine's /bin/sh runs before Lightfoot does. They arrive on its input, each as one block that ends
// in `exit`, so that nothing which follows on that input is ever taken for a command.
import { shellWord } from "#model/shell-word.ts";
import type { Target } from "./session.ts";

const USUAL_CACHE = "/var/lib/lightfoot-cache";

/** The `engines` of package.json, in words that any Node can run. */
export const NODE_CHECK =
  'var v = process.versions.node.split("."); process.exit(v[0] == 20 && v[1] >= 19 || v[0] == 22 && v[1] >= 13 || v[0] >= 24 ? 0 : 1)';

/**
 * Says `in`, and then `root` once a shell with enough rights waits for the next script. If sudo wants a password, it says
 * `password`, and runs sudo again only when told to.
 */
export function loginScript(mark: string, { root }: Target): string {
  const rootShell = `/bin/sh -c 'echo; echo ${mark} root; exec /bin/sh'`;
  return `{
echo; echo ${mark} in
if [ -n ${shellWord(root ?? "")}"$LIGHTFOOT_SSH_ROOT" ] || [ "$(id -u)" = 0 ]; then exec ${rootShell}; fi
command -v sudo >/dev/null || { echo ${mark} nosudo; exit; }
sudo -n ${rootShell} && exit
printf '\\n%s\\n' '${mark} password' >&2
read -r order && [ "$order" = ${mark} ] && exec sudo -S -p '
${mark} prompt
' ${rootShell}
exit
}
`;
}

/**
 * Starts the program if the cache has it. Otherwise it says what the machine `has`, and takes orders: `cached ID` and
 * `runtime ID` choose a Node, and `program` unpacks the program and starts it. The last two are followed by gzipped bytes.
 */
export function startScript(
  mark: string,
  { root, cache }: Target,
  digest: string,
  timeoutMs: number,
): string {
  return `{
say() { printf '\\n%s %s\\n' ${mark} "$*"; }
fail() { say failed "$*"; exit; }

root=${shellWord(root ?? "")} cache=${shellWord(cache ?? "")}
[ -n "$root" ] || root=$LIGHTFOOT_SSH_ROOT
if [ -n "$root" ]; then
  cd -P -- "$root" 2>/dev/null || fail "its root, $root, is not a folder"
  root=$PWD
  [ -n "$cache" ] || cache=$LIGHTFOOT_SSH_CACHE
else
  export PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH"
fi
[ -n "$cache" ] || cache=$root${USUAL_CACHE}
case $cache in /*) ;; *) fail "lightfoot_cache must be an absolute path" ;; esac
unset NODE_OPTIONS NODE_PATH NODE_V8_COVERAGE NODE_COMPILE_CACHE
umask 022
cd /
me=$(id -u)

# Nobody else may be able to replace these paths, or any folder above them. A user other than root trusts their group.
is_safe() {
  for path; do
    while path=\${path%/*} && [ -n "$path" ]; do set -- "$@" "$path"; done
  done
  modes=$(stat -c %u:%A / "$@" 2>/dev/null) || return
  for mode in $modes; do
    case $mode in 0:* | "$me":*) ;; *) return 1 ;; esac
    case $me:$mode in *:d????????t | *:?????-??-? | [!0]*:????????-?) ;; *) return 1 ;; esac
  done
}
will_do() { [ -x "$1" ] && is_safe "$1" && "$1" -e ${shellWord(NODE_CHECK)} </dev/null >/dev/null 2>&1; }
find_cache() { cd -P "$cache" 2>/dev/null && cache=$PWD program=$PWD/programs/${digest} && cd /; }

# In a session of its own, and not as sudo's own child, so that no signal for the login reaches it.
start() {
  [ -f "$program/node" ] && read -r node <"$program/node" && is_safe "$node" "$program/node" || return
  setsid "$node" "$program/lightfoot.cjs" remote --mark ${mark} --timeout ${timeoutMs} \${root:+--root "$root"} && exit
}
find_cache && start

node= libc=glibc cached=
IFS=:
set -- $PATH
unset IFS
for folder; do
  [ -x "$folder/node" ] && found=$(readlink -f "$folder/node") && will_do "$found" && node=$found && break
done
if [ -z "$node" ]; then
  getconf GNU_LIBC_VERSION >/dev/null 2>&1 || for found in /lib/ld-musl-*; do [ -e "$found" ] && libc=musl; done
  for found in "$cache"/runtimes/*; do will_do "$found/node" && cached="$cached \${found##*/}"; done
fi
say has "$(uname -s)" "$(uname -m)" $libc "node=\${node:+yes}" $cached

receive() {
  for tool in gzip sha256sum setsid; do command -v $tool >/dev/null || fail "it has no $tool"; done
  mkdir -p "$cache/programs" "$cache/runtimes" "$cache/tmp" && find_cache || fail "cannot make $cache"
  is_safe "$cache/programs" "$cache/runtimes" "$cache/tmp" ||
    fail "another user can write to $cache or to a folder above it; mend that, or set lightfoot_cache"
  file=$(mktemp "$cache/tmp/XXXXXX") || fail "cannot write to $cache"
  trap 'rm -f "$file"' EXIT
  trap exit HUP PIPE TERM
  head -c "$size" | gzip -d >"$file" || fail "cannot store what was sent in $cache"
  [ "$(sha256sum <"$file")" = "$sum  -" ] || fail "what was sent arrived damaged"
}
while read -r from order id sum size && [ "$from" = ${mark} ]; do
  case $order in
  cached) node=$cache/runtimes/$id/node ;;
  runtime)
    receive
    chmod 755 "$file"
    if will_do "$file"; then
      node=$cache/runtimes/$id/node
      sync "$file" && mkdir -p "$cache/runtimes/$id" && mv -f "$file" "$node" || fail "cannot write $node"
      say stored
    else
      say unfit "$("$file" -v 2>&1 </dev/null | head -n 1)"
      rm -f "$file"
    fi ;;
  program)
    receive
    "$node" - "$program" "$node" <"$file" || fail "cannot unpack the program in $cache"
    rm -f "$file"
    trap - EXIT HUP PIPE TERM
    start
    fail "the program does not start" ;;
  esac
done
exit
}
`;
}
