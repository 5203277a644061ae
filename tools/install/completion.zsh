#compdef trampc
local -a found
found=(${(f)"$($words[1] complete -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
if ((!$#found)); then
  _files
else
  compadd -a found
  # A spec may also be a file.
  ((CURRENT == 2)) || [[ -z $PREFIX ]] || _path_files -g '*.tramp'
  return 0
fi
