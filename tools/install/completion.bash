_trampc() {
  local before=("${COMP_WORDS[@]:1:COMP_CWORD-1}") program=$1
  # A checkout's launcher could start a build.
  [[ -x ${program%/*}/.build/trampc ]] && program=${program%/*}/.build/trampc
  mapfile -t COMPREPLY < <("$program" complete -- "${before[@]}" "$2" 2>/dev/null)
  # A spec may also be a file.
  ((COMP_CWORD == 1)) || [[ -z $2 || $2 == -* ]] ||
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -X '!*.tramp' -- "$2")
}
complete -o default -o filenames -F _trampc trampc
