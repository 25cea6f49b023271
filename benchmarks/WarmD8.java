import com.android.tools.r8.ArchiveClassFileProvider;
import com.android.tools.r8.CompilationMode;
import com.android.tools.r8.D8;
import com.android.tools.r8.D8Command;
import com.android.tools.r8.OutputMode;
import java.nio.file.Path;

/**
 * Runs D8 repeatedly in one JVM with the library kept open, as a build daemon does, and prints its best time in seconds.
 *
 * <p>{@code cargo xtask dex} starts it with: ROUNDS MIN_API LIBRARY OUTPUT INPUT
 */
public class WarmD8 {
    public static void main(String[] arguments) throws Exception {
        long best = Long.MAX_VALUE;
        try (var library = new ArchiveClassFileProvider(Path.of(arguments[2]))) {
            for (int round = Integer.parseInt(arguments[0]); round > 0; round--) {
                long start = System.nanoTime();
                D8.run(D8Command.builder()
                    .setMode(CompilationMode.RELEASE)
                    .setMinApiLevel(Integer.parseInt(arguments[1]))
                    .addLibraryResourceProvider(library)
                    .setOutput(Path.of(arguments[3]), OutputMode.DexIndexed)
                    .addProgramFiles(Path.of(arguments[4]))
                    .build());
                best = Math.min(best, System.nanoTime() - start);
            }
        }
        System.out.println(best / 1e9);
    }
}
