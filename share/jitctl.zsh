#compdef jitctl
# Completion for zsh. Commands and options come from the program's --help, and JVMs from its ps.

setopt localoptions extendedglob
local program=${words[1]/#\~/$HOME} line action
local -a help specs match mbegin mend

_jitctl_jvms() {
  local -a jvms=(${(M)${(f)"$($program ps 2>/dev/null)"}:# #<-> *})
  jvms=(${jvms/(#b) #(<->) ##/$match[1]:})
  _describe -t processes JVM jvms
}

if (( CURRENT == 2 )) || [[ $words[2] == help ]]; then
  specs=(${(M)${(f)"$($program --help)"}:#  [a-z]##  *})
  specs=(${specs/(#b)  ([a-z]##) ##/$match[1]:} '--help:List the commands' '--version:Print the version')
  _describe -t commands command specs
  return
fi

shift words
(( CURRENT-- ))
local -i dashes=$words[(i)--]
if (( dashes < CURRENT )); then
  shift dashes words
  (( CURRENT -= dashes ))
  _normal
  return
fi

help=(${(f)"$($program $words[1] --help 2>/dev/null)"})
for line in $help; do
  [[ $line == (#b)'  '(-?', '|)(--[a-z-]##)(=[^ ]##|)' '##([^ ]*) ]] || continue
  local short=${match[1]%, } long=$match[2] value=${${match[3]#=}//:/\\:} text=$match[4]
  text=${${text//\[/\\[}//\]/\\]}
  case $value in
    FILE*) action=_files ;;
    PID) action=_jitctl_jvms ;;
    *) action=' ' ;;
  esac
  specs+=("*$long${value:+=}[$text]${value:+:$value:$action}")
  [[ -n $short ]] && specs+=("*${short}[$text]${value:+:$value:$action}")
done
[[ $help[2] == *PID* ]] && specs+=('1:JVM:_jitctl_jvms' '*:METHOD: ')
[[ $help[2] == *(FILE|BEFORE)* ]] && specs+=('*:FILE:_files')
_arguments $specs
