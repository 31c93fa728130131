package org.tensorite;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Pattern;

/** Names the jar's folder of native code for a machine, as the npm package names its addons. */
final class Platform {
    private Platform() {}

    /** The folder for this process. What counts is the C library that Java runs on, since a machine may have both. */
    static String current() throws IOException {
        Path maps = Path.of("/proc/self/maps");
        String mapped = Files.isReadable(maps) ? Files.readString(maps, StandardCharsets.ISO_8859_1) : "";
        return of(System.getProperty("os.name"), System.getProperty("os.arch"), mapped);
    }

    static String of(String osName, String osArch, String mappedFiles) {
        String system = osName.startsWith("Windows") ? "win32"
                : osName.startsWith("Mac") ? "darwin" : osName.toLowerCase(Locale.ROOT);
        String processor = switch (osArch) {
            case "amd64", "x86_64" -> "x64";
            case "aarch64" -> "arm64";
            default -> osArch;
        };
        // Its file has the first name on Alpine, and the second elsewhere. That of glibc has a version in it.
        boolean isMusl = Pattern.compile("/(ld-musl-|libc\\.so\\s)").matcher(mappedFiles).find();
        return system + "-" + processor + (isMusl ? "-musl" : "");
    }
}
