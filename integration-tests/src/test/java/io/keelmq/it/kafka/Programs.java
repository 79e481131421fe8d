package io.keelmq.it.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.it.cluster.Jvm;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Starts Java programs that use Kafka's jars, which the build leaves in {@code target/kafka}. */
final class Programs {
    private static final Path JARS = Path.of("target", "kafka");

    private Programs() {}

    /** A file of {@code src/test/resources/kafka}. */
    static Path resource(String name) {
        return Path.of("src", "test", "resources", "kafka", name).toAbsolutePath();
    }

    /**
     * Runs on the class path of Kafka's broker, tools, Streams, Connect and Spring.
     *
     * @param main a class's name, or a {@linkplain #resource resource} that is a Java source file
     */
    static Child start(String main, String... arguments) {
        return startWith("", main, arguments);
    }

    /** As {@link #start}, but with the client of Connect's own release in front. */
    static Child startConnect(String main, String... arguments) {
        return startWith(inFront("kafka-clients-of-connect.jar"), main, arguments);
    }

    private static Child startWith(String front, String main, String... arguments) {
        boolean source = main.endsWith(".java");
        try {
            List<String> command = java(front + Files.readString(JARS.resolve("classpath.txt")));
            command.add(source ? resource(main).toString() : main);
            command.addAll(List.of(arguments));
            return new Child(source ? main : main.substring(main.lastIndexOf('.') + 1), command);
        } catch (IOException e) {
            throw new UncheckedIOException("run Maven once, which writes this class path", e);
        }
    }

    /** The command for {@link JavaClient} with the tests' own kafka-clients. */
    static List<String> javaClient() {
        return javaClient(System.getProperty("java.class.path"));
    }

    /** The command for {@link JavaClient} with kafka-clients 3.0.2, which hides the newer one. */
    static List<String> oldJavaClient() {
        return javaClient(inFront("kafka-clients-3.0.2.jar") + System.getProperty("java.class.path"));
    }

    private static String inFront(String jar) {
        Path file = JARS.resolve(jar).toAbsolutePath();
        assertThat(file).as("a jar that Maven copies").exists();
        return file + File.pathSeparator;
    }

    private static List<String> javaClient(String classPath) {
        List<String> command = java(classPath);
        command.add(JavaClient.class.getName());
        return List.copyOf(command);
    }

    private static List<String> java(String classPath) {
        List<String> command = new ArrayList<>(Jvm.JAVA);
        command.addAll(List.of("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", classPath));
        return command;
    }
}
