# SPDX-License-Identifier: MIT
"""How each library is built from Debian's source of it, with only the parts that jitctl uses."""

from dataclasses import dataclass

CFLAGS = "-O2 -fstack-protector-strong -D_FORTIFY_SOURCE=2 -ffunction-sections -fdata-sections"


@dataclass(frozen=True)
class Recipe:
    source: str  # Debian's source package
    headers: str  # the host's package, which jitctl is compiled against
    archive: str  # what the script leaves, from the top of the source
    script: str


RECIPES = [
    # Debian's needs Kerberos, which has no static library. A host's openssl.cnf is written for
    # the host's OpenSSL. user/exporter/collector.c finds the bundle of certificates.
    Recipe(
        "curl",
        "libcurl4-openssl-dev",
        "build/lib/libcurl.a",
        """
        cmake -B build -DBUILD_SHARED_LIBS=OFF -DBUILD_CURL_EXE=OFF -DBUILD_TESTING=OFF \
            -DHTTP_ONLY=ON -DCURL_USE_OPENSSL=ON -DCURL_ZLIB=ON -DCURL_USE_LIBPSL=OFF \
            -DCURL_USE_LIBSSH2=OFF -DUSE_LIBIDN2=OFF -DCURL_DISABLE_ALTSVC=ON \
            -DCURL_DISABLE_COOKIES=ON -DCURL_DISABLE_DOH=ON -DCURL_DISABLE_HSTS=ON \
            -DCURL_DISABLE_NTLM=ON -DCURL_DISABLE_OPENSSL_AUTO_LOAD_CONFIG=ON \
            -DCURL_CA_BUNDLE=none -DCURL_CA_PATH=/etc/ssl/certs
        make -C build -j"$(nproc)" libcurl
        """,
    ),
    # Debian's needs GnuTLS, and so p11-kit, which has no static library. jitctl serves only HTTP.
    Recipe(
        "libmicrohttpd",
        "libmicrohttpd-dev",
        "src/microhttpd/.libs/libmicrohttpd.a",
        """
        ./configure --disable-shared --disable-dependency-tracking --disable-nls --disable-doc \
            --disable-examples --disable-curl --disable-https --disable-bauth --disable-dauth \
            --disable-postprocessor --disable-httpupgrade
        make -C src/microhttpd -j"$(nproc)" libmicrohttpd.la
        """,
    ),
    # Debian has only the shared library. The decoder needs nothing of Zycore but its headers.
    Recipe(
        "zydis",
        "libzydis-dev",
        "libZydis.a",
        """
        for part in Decoder DecoderData Register SharedData; do
            cc $CFLAGS -DNDEBUG -DZYDIS_STATIC_BUILD -Iinclude -Isrc -c src/$part.c
        done
        ar rcs libZydis.a *.o
        """,
    ),
]
