import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Objects;

/** Builds the native library with Cargo and puts it among the jar's classes. Arguments: a Cargo profile, a folder. */
final class BuildNative {
    private BuildNative() {}

    public static void main(String[] arguments) throws Exception {
        String profile = arguments[0];
        int status = new ProcessBuilder("cargo", "build", "--package", "tensorite-jvm", "--profile", profile)
                .inheritIO()
                .start()
                .waitFor();
        if (status != 0) {
            System.exit(status);
        }
        String library = System.mapLibraryName("tensorite_jni");
        String built = Objects.requireNonNullElse(System.getenv("CARGO_TARGET_DIR"), "../../target");
        Path source = Path.of(built, profile.equals("dev") ? "debug" : profile, library);
        Method platform = Class.forName("org.tensorite.Platform").getDeclaredMethod("current");
        platform.setAccessible(true);
        Path folder = Files.createDirectories(Path.of(arguments[1], "org", "tensorite", (String) platform.invoke(null)));
        Files.copy(source, folder.resolve(library), StandardCopyOption.REPLACE_EXISTING);
    }
}
