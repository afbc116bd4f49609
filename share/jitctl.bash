# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Completion for bash. Commands and options come from the program's --help, and JVMs from its ps.

_jitctl() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]} help value choices=
    # Bash splits --option=value into three words.
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $word == = ]] && word=

    if [[ $COMP_CWORD == 1 || $command == help ]]; then
        choices="--help --version $("$program" --help | sed -n 's/^  \([a-z][a-z]*\)  .*/\1/p')"
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
        compopt -o default 2>/dev/null
        [[ $previous == -- ]] && choices=$(compgen -c -- "$word")
    else
        help=$("$program" "$command" --help 2>/dev/null)
        value=$(awk -v option="$previous" '/^  -/ {
            split($1 ~ /,$/ ? $2 : $1, long, "=")
            if ($1 == option "," || long[1] == option) print long[2]
        }' <<<"$help")
        if [[ $value == FILE* ]]; then
            compopt -o default 2>/dev/null
        elif [[ ! $value && $word == -* ]]; then
            choices=$(sed -n 's/^  \(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p' <<<"$help")
        elif [[ ! $value && $(sed -n 2p <<<"$help") =~ FILE|BEFORE ]]; then
            compopt -o default 2>/dev/null
        elif [[ ${value:-$(sed -n 2p <<<"$help")} == *PID* ]]; then
            # Only the number: a JVM chooses its name, and compgen would expand it.
            choices=$("$program" ps 2>/dev/null | sed -n 's/^ *\([0-9][0-9]*\) .*/\1/p')
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -F _jitctl jitctl
