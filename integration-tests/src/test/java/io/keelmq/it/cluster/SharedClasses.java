package io.keelmq.it.cluster;

import io.keelmq.cli.Keelmq;
import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Reader;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * A class-data archive of the libraries, which spares each of the many JVMs that the tests start from parsing and
 * verifying them. It is made once, in {@code target}. KeelMQ's own classes stay out, so it outlives a recompilation.
 */
public final class SharedClasses {
    private static final List<String> ENTRIES =
            List.of(System.getProperty("java.class.path").split(File.pathSeparator, -1));
    private static final List<String> LIBRARIES =
            ENTRIES.stream().filter(SharedClasses::isLibrary).toList();

    /** An archive's jars must come first. */
    private static final String CLASS_PATH = String.join(
            File.pathSeparator,
            Stream.concat(LIBRARIES.stream(), ENTRIES.stream()).distinct().toList());

    private SharedClasses() {}

    /** The class path and the archive, as JVM options. */
    static synchronized List<String> options(List<String> launcher) {
        int version = Objects.hash(LIBRARIES, Runtime.version().toString());
        Path archive = Path.of("target", "libraries-" + Integer.toHexString(version) + ".jsa")
                .toAbsolutePath();
        if (!Files.exists(archive)) {
            create(archive, launcher);
        }
        return List.of("-XX:SharedArchiveFile=" + archive, "-Xlog:cds*=off,aot*=off:stderr", "-cp", CLASS_PATH);
    }

    /** The rehearsal, which shows what a cluster and its clients load. */
    public static void main(String[] arguments) throws IOException {
        try (LocalCluster cluster = LocalCluster.in(Path.of(arguments[0]))
                .set("store.segment-size", "1MiB")
                .start()) {
            KeelClient keel = cluster.client();
            keel.admin().createTopic("rehearsal", 1);
            keel.producer().build().send(Message.to("rehearsal").build()).join();
            try (Reader reader = keel.reader().subscribe("rehearsal").build()) {
                reader.poll(Duration.ofSeconds(10));
            }
        }
        Keelmq.main(new String[] {"--help"});
    }

    private static void create(Path archive, List<String> launcher) {
        try (Scratch scratch = new Scratch()) {
            Path classes = scratch.directory().resolve("classes");
            Path unfinished = Files.createDirectories(archive.getParent())
                    .resolve(scratch.directory().getFileName());
            run(
                    launcher,
                    "-XX:TieredStopAtLevel=1",
                    "-XX:DumpLoadedClassList=" + classes,
                    "-cp",
                    CLASS_PATH,
                    SharedClasses.class.getName(),
                    scratch.directory().toString());
            run(
                    launcher,
                    "-Xshare:dump",
                    "-XX:SharedClassListFile=" + classes,
                    "-XX:SharedArchiveFile=" + unfinished,
                    "-cp",
                    String.join(File.pathSeparator, LIBRARIES));
            Files.move(unfinished, archive, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void run(List<String> launcher, String... arguments) {
        List<String> command = new ArrayList<>(launcher);
        command.addAll(List.of(arguments));
        CommandResult.run(new ProcessBuilder(command), new byte[0]).succeeded();
    }

    private static boolean isLibrary(String entry) {
        return entry.endsWith(".jar") && !new File(entry).getName().startsWith("keelmq");
    }
}
