package org.tensorite;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class PlatformTest {
    private static final String GLIBC = "7f00-7f10 r-xp 0 08:01 7 /usr/lib/x86_64-linux-gnu/libc.so.6\n";
    private static final String MUSL = "7f00-7f10 r-xp 0 08:01 7 /lib/ld-musl-x86_64.so.1\n";

    @Test
    void namesTheFoldersThatThePackagesHold() {
        assertEquals("linux-x64", Platform.of("Linux", "amd64", GLIBC));
        assertEquals("linux-x64-musl", Platform.of("Linux", "amd64", MUSL));
        assertEquals("linux-arm64-musl", Platform.of("Linux", "aarch64", "7f00-7f10 r-xp 0 08:01 7 /usr/lib/libc.so\n"));
        assertEquals("linux-arm64", Platform.of("Linux", "aarch64", ""));
        assertEquals("linux-arm", Platform.of("Linux", "arm", ""));
        assertEquals("darwin-x64", Platform.of("Mac OS X", "x86_64", ""));
        assertEquals("darwin-arm64", Platform.of("Mac OS X", "aarch64", ""));
        assertEquals("win32-x64", Platform.of("Windows Server 2022", "amd64", ""));
        assertEquals("freebsd-x64", Platform.of("FreeBSD", "amd64", ""));
    }
}
