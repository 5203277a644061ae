function __trampc_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    $words[1] complete -- $words[2..] "$typed" 2>/dev/null
end
complete -c trampc -n __fish_is_first_arg -f
complete -c trampc -a '(__trampc_complete)'
