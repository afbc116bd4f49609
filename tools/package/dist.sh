#!/bin/sh
# SPDX-License-Identifier: MIT
# Packs the program with its loader and every library, and their licences, as NAME.tar.gz.
# The notices come from dpkg, so this needs Debian or a derivative.
# Usage: tools/package/dist.sh DIRECTORY NAME
set -eu
export LC_ALL=C
directory=$1
name=$2
top=$directory/dist/$name

die() {
    echo "$0: $*" >&2
    exit 1
}

# With a merged /usr, dpkg knows a file by only one of its two paths.
packages_of() {
    for file; do
        real=$(realpath "$file")
        printf '%s\n' "$real" "${real#/usr}"
    done | xargs dpkg-query --search 2>/dev/null | sed -n 's/^\([^ ]*\): .*/\1/p'
}

command -v dpkg-query >/dev/null || die "the libraries' notices come from dpkg; build on Debian"
umask 022
rm -rf "$directory/dist"
mkdir -p "$top/lib" "$top/libexec" "$top/licenses"
install -s "$directory/launcher" "$top/jitctl"
install -s "$directory/jitctl" "$top/libexec/jitctl"
install -m 644 -t "$top" "$directory/jitctl.1"
install -m 644 -t "$top/libexec" tools/package/launcher.c
install -m 644 debian/copyright "$top/licenses/jitctl"

# The C library opens libgcc_s by itself when a thread is cancelled or exits early. It also opens
# the host's modules for names. Older ones need the other three, and the host's would not fit it.
opened='libgcc_s.so.1 libdl.so.2 libpthread.so.0 librt.so.1'
libraries="$(ldd "$directory/jitctl" | sed -n 's/.* => \(\/[^ ]*\) .*/\1/p')
$(for file in $opened; do ${CC:-cc} -print-file-name="$file"; done)"
loader=$(ldd "$directory/jitctl" | sed -n 's/^[[:space:]]*\(\/[^ ]*\) .*/\1/p')
# shellcheck disable=SC2086
{
    install -m 644 -t "$top/lib" $libraries
    install "$loader" "$top/lib/jitctl"
    set -- $libraries "$loader" "$(${CC:-cc} -print-file-name=libiberty.a)"
}
packages=$(packages_of "$@")
[ "$(echo "$packages" | wc -l)" -ge $# ] ||
    die "a library belongs to no Debian package, so its licence is unknown; see \`ldd $directory/jitctl\`"

cp share/NOTICE "$top/NOTICE"
for package in $(echo "$packages" | sort -u); do
    cp "/usr/share/doc/${package%:*}/copyright" "$top/licenses/${package%:*}"
    dpkg-query --show -f '  ${Package;-20} ${source:Package}=${source:Version}\n' "$package"
done >>"$top/NOTICE"
cp -RL /usr/share/common-licenses "$top/licenses/common-licenses"

tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner \
    --file "$directory/$name.tar.gz" --directory "$directory/dist" "$name"
