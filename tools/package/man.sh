#!/bin/sh
# SPDX-License-Identifier: MIT
# Prints the man page: share/jitctl.1.in, with the commands as the program's --help describes them.
# Usage: tools/package/man.sh PROGRAM DOCDIR
set -eu
export LC_ALL=C
program=$1
version=$("$program" --version)

describe() {
    "$program" "$1" --help | sed 's/\\/\\e/g' | awk -v command="$1" '
        function roff(text) { gsub(/-/, "\\-", text); gsub(/\047/, "\\(aq", text); return text }
        NR == 2 {
            sub(/^[^]]*] */, "")
            print ".SS \"jitctl " command " [OPTION...]" ($0 ? " " : "") roff($0) "\""
        }
        NR == 4 { print roff($0) "." }
        /^Examples:/ { examples = 1; print ".PP\nExamples:\n.PP\n.RS 2\n.EX"; next }
        !examples && /^[^ ].*:$/ && !/^Usage|Options:$/ { notes = 1; print ".PP\n" roff($0) }
        notes && !examples && /^  / {
            if (!sub(/^    /, "")) { sub(/^  /, ""); print ".IP \\(bu 2" }
            print "\\&" roff($0)
            next
        }
        examples && /^[^ ]/ { note = note roff($0) "\n" }
        examples && /^  / {
            if (split(substr($0, 3), part, /   */) > 1) print "# " roff(part[2])
            print roff(part[1])
        }
        !examples && /^  -/ && !/--help/ {
            line = substr($0, 3)
            match(line, /^(-., )?[^ ]+/)
            option = roff(substr(line, 1, RLENGTH))
            text = substr(line, RLENGTH + 1)
            sub(/=/, "=\\fI", option)
            sub(/^ +/, "", text)
            print ".TP\n\\fB" option "\\fR\n\\&" roff(text) "."
        }
        END { printf ".EE\n.RE\n%s", note ? ".PP\n" note : "" }'
}

template=$(sed -e "s|@VERSION@|${version#jitctl }|" -e "s|@DOCDIR@|$2|" share/jitctl.1.in)
printf '%s\n' "$template" | sed '/^@COMMANDS@/,$d'
for command in $("$program" --help | sed -n 's/^  \([a-z][a-z]*\)  .*/\1/p'); do
    describe "$command"
done
printf '%s\n' "$template" | sed '1,/^@COMMANDS@/d'
