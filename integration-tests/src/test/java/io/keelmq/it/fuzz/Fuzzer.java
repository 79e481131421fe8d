package io.keelmq.it.fuzz;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Runs Jazzer on one target, in a JVM of its own. {@code bin/fuzz} calls {@link #main}. */
public final class Fuzzer {
    private static final Path MEMORY = Path.of("/dev/shm");
    /** Not protobuf's generated classes, which take longer to instrument than a short run lasts. */
    private static final String INSTRUMENTED = String.join(
            ":",
            "io.keelmq.proto.wire.**",
            "io.keelmq.proto.batch.**",
            "io.keelmq.store.**",
            "io.keelmq.broker.**",
            "net.jpountz.lz4.**");

    private static FuzzTarget target;

    private Fuzzer() {}

    /** Arguments: the directory that keeps corpus and findings, the target, seconds, and any of Jazzer's options. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        if (arguments.length < 3 || !FuzzTarget.NAMES.contains(arguments[1]) || !arguments[2].matches("[1-9]\\d*")) {
            System.err.println("usage: bin/fuzz TARGET SECONDS [OPTION...], where TARGET is in " + FuzzTarget.NAMES);
            System.exit(2);
        }
        List<String> options = new ArrayList<>(List.of("-max_total_time=" + arguments[2]));
        options.addAll(List.of(arguments).subList(3, arguments.length));
        System.exit(run(arguments[1], Path.of(arguments[0], arguments[1]), options, new ProcessBuilder().inheritIO()));
    }

    /** Returns Jazzer's exit code, which is 0 if it found nothing. */
    static int run(String name, Path home, List<String> options, ProcessBuilder process)
            throws IOException, InterruptedException {
        Path corpus = Files.createDirectories(home.resolve("corpus"));
        Path findings = Files.createDirectories(home.resolve("findings"));
        // Two targets write a file for every input.
        Path scratch = Files.createTempDirectory(Files.isWritable(MEMORY) ? MEMORY : home, "keelmq-fuzz");
        try {
            List<byte[]> seeds = FuzzTarget.named(name, scratch).seeds();
            for (int i = 0; i < seeds.size(); i++) {
                Files.write(corpus.resolve("seed-" + i), seeds.get(i));
            }
            List<String> command = new ArrayList<>(jazzer(name, scratch));
            command.addAll(List.of("--reproducer_path=" + scratch, "-artifact_prefix=" + findings + "/"));
            command.addAll(options);
            command.add(corpus.toString());
            Process jazzer = process.command(command).start();
            try {
                return jazzer.waitFor();
            } finally {
                jazzer.destroyForcibly();
            }
        } finally {
            try (Stream<Path> tree = Files.walk(scratch)) {
                for (Path path : tree.sorted(Comparator.reverseOrder()).toList()) {
                    Files.delete(path);
                }
            }
        }
    }

    private static List<String> jazzer(String name, Path scratch) {
        return List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "--sun-misc-unsafe-memory-access=allow",
                "-XX:+EnableDynamicAgentLoading",
                "-XX:-OmitStackTraceInFastThrow",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-Xmx512m",
                "-Dlogback.configurationFile=fuzz/logback.xml",
                "-Dfuzz.target=" + name,
                "-Dfuzz.scratch=" + scratch,
                "-cp",
                System.getProperty("java.class.path"),
                "com.code_intelligence.jazzer.Jazzer",
                "--target_class=" + Fuzzer.class.getName(),
                "--instrumentation_includes=" + INSTRUMENTED,
                "--custom_hook_includes=" + INSTRUMENTED,
                "-max_len=8192",
                "-timeout=30",
                "-print_final_stats=1");
    }

    /** Called by Jazzer. */
    public static void fuzzerInitialize() throws IOException {
        target = FuzzTarget.named(System.getProperty("fuzz.target"), Path.of(System.getProperty("fuzz.scratch")));
    }

    /** Called by Jazzer. */
    public static void fuzzerTestOneInput(byte[] input) throws IOException {
        target.decodes(input);
    }
}
