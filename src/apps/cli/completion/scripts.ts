// Each script only asks `lightfoot __complete`, so one that was saved long ago still knows every command.
// The answer is `:files`, `:folders`, or lines of a word, a tab and its description.

const BASH = String.raw`_lightfoot() {
  local word answer words=()
  # Bash splits --allow=none at the equals sign.
  for word in "@{COMP_WORDS[@]:1:COMP_CWORD-1}"; do [[ $word == = ]] || words+=("$word"); done
  word=@{COMP_WORDS[COMP_CWORD]}
  answer=$(command lightfoot __complete -- "@{words[@]}" "@{word#=}" 2>/dev/null)
  COMPREPLY=()
  case $answer in
    :files) compopt -o default ;;
    :folders) compopt -o dirnames ;;
    ?*) while IFS=$'\t' read -r word _; do COMPREPLY+=("$word"); done <<<"$answer" ;;
  esac
}
complete -F _lightfoot lightfoot
`;

const ZSH = String.raw`#compdef lightfoot
_lightfoot() {
  local answer
  local -a given=("@{(@Q)words[2,CURRENT-1]}") candidates
  compset -P 1 '--[^=]#=' && given+=("@{IPREFIX%=}")
  answer=$(command lightfoot __complete -- "@{given[@]}" "$PREFIX" 2>/dev/null)
  case $answer in
    :files) _files ;;
    :folders) _files -/ ;;
    ?*)
      candidates=("@{(@f)@{answer//$'\t'/:}}")
      _describe lightfoot candidates
      ;;
    *) return 1 ;;
  esac
}
if [[ $funcstack[1] == _lightfoot ]]; then _lightfoot "$@"; else compdef _lightfoot lightfoot; fi
`;

const FISH = String.raw`function __lightfoot_candidates
    set -l given (commandline -opc)[2..]
    set -l current (commandline -ct)
    set -l prefix ''
    if string match -qr -- '^--[^=]+=' "$current"
        set -l parts (string split -m 1 -- = "$current")
        set -a given $parts[1]
        set prefix $parts[1]=
        set current $parts[2]
    end
    set -l answer (command lightfoot __complete -- $given "$current" 2>/dev/null)
    switch "$answer"
        case :files
            set answer (__fish_complete_path "$current")
        case :folders
            set answer (__fish_complete_directories "$current")
    end
    string join -- \n $prefix$answer
end
complete -c lightfoot -f -a '(__lightfoot_candidates)'
`;

const SCRIPTS: Record<string, string> = { bash: BASH, zsh: ZSH, fish: FISH };

/** In the texts above, `@{` stands for the shell's dollar and brace, which would start a substitution here. */
export function scriptFor(shell: string): string {
  return SCRIPTS[shell]!.replaceAll("@{", () => "${");
}
