#!/bin/sh
# SPDX-License-Identifier: MIT
# Packs the static program, its man page and the licences of what is linked into it as NAME.tar.gz.
# LIBRARIES is the directory that tools/static/ fills. The other notices come from dpkg.
# Usage: tools/package/dist.sh DIRECTORY NAME LIBRARIES
set -eu
export LC_ALL=C
directory=$1
name=$2
libraries=$(realpath "$3")
top=$directory/dist/$name

# Usage: add_notice FILE SOURCE=VERSION COPYRIGHT
add_notice() {
    install -m 644 "$3" "$top/licenses/${2%%=*}"
    printf '  %-20s %s\n' "${1##*/}" "$2"
}

add_packaged() {
    # With a merged /usr, dpkg knows a file by only one of its two paths.
    package=$(dpkg-query --search "$1" "${1#/usr}" 2>/dev/null | sed -n 's/^\([^ ]*\): .*/\1/p')
    [ -n "$package" ] || {
        echo "$0: $1 belongs to no Debian package, so its licence is unknown" >&2
        exit 1
    }
    add_notice "$1" "$(dpkg-query --show -f '${source:Package}=${source:Version}' "$package")" \
        "/usr/share/doc/${package%:*}/copyright"
}

umask 022
rm -rf "$directory/dist"
mkdir -p "$top/licenses"
install -s "$directory/static/jitctl" "$top/jitctl"
install -m 644 -t "$top" "$directory/static/jitctl.1" share/NOTICE
install -m 644 debian/copyright "$top/licenses/jitctl"
cp -RL /usr/share/common-licenses "$top/licenses/common-licenses"

{
    while read -r archive; do
        archive=$(realpath "$archive")
        case $archive in
        "$libraries"/*)
            add_notice "$archive" "$(cat "${archive%.a}.source")" "${archive%.a}.copyright"
            ;;
        *) add_packaged "$archive" ;;
        esac
    done <"$directory/static/jitctl.archives"
    # Zydis has code from its headers.
    add_packaged /usr/include/Zycore/Zycore.h
} >>"$top/NOTICE"

tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner \
    --file "$directory/$name.tar.gz" --directory "$directory/dist" "$name"
