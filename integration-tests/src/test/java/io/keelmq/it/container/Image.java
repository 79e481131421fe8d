package io.keelmq.it.container;

import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.tools.ToolsCondition;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtensionContext;

/** The image of this checkout's distribution, built when a test first asks for it. */
public final class Image {
    private static final Path CONTEXT =
            Path.of("../deploy/distribution/target/keelmq").toAbsolutePath().normalize();
    private static final Pattern JAVA_25 = Pattern.compile("eclipse-temurin:25-jre|.*/jre:25");

    private static String name;

    private Image() {}

    /** As {@code repository:tag}. Checkouts that share an engine have different tags. */
    public static synchronized String name() {
        if (name == null) {
            name = build(Integer.toHexString(CONTEXT.hashCode()));
        }
        return name;
    }

    /** What follows {@code docker run} and its options to run {@link KafkaApplication} on the image's own libraries. */
    public static String[] kafkaApplication(String... arguments) {
        // As root, who can read the classes whatever their permissions.
        Stream<String> java = Stream.of(
                "--user=0",
                "--no-healthcheck",
                "--volume=" + Path.of("target/test-classes").toAbsolutePath() + ":/application:ro",
                "--entrypoint=java",
                name(),
                "-cp",
                "/opt/keelmq/lib/*:/application",
                KafkaApplication.class.getName());
        return Stream.concat(java, Stream.of(arguments)).toArray(String[]::new);
    }

    private static String build(String checkout) {
        String image = "keelmq-test:" + checkout;
        String label = "io.keelmq.test=" + checkout;
        List<String> build = new ArrayList<>(List.of("build", "--tag", image, "--label", label));
        baseImage().ifPresent(base -> build.add("--build-arg=BASE_IMAGE=" + base));
        build.add(CONTEXT.toString());
        docker(build);
        // This checkout's earlier builds, which have just lost the tag.
        docker(List.of("image", "prune", "--force", "--filter", "label=" + label));
        return image;
    }

    /** One that was asked for, or else one that the engine has, so that it may be offline. */
    private static Optional<String> baseImage() {
        return Optional.ofNullable(System.getProperty("keelmq.baseImage"))
                .or(() -> docker(List.of("images", "--format", "{{.Repository}}:{{.Tag}}"))
                        .lines()
                        .filter(JAVA_25.asMatchPredicate())
                        .findFirst());
    }

    private static String docker(List<String> arguments) {
        ProcessBuilder command = new ProcessBuilder("docker");
        command.command().addAll(arguments);
        return CommandResult.run(command, new byte[0]).succeeded().out();
    }

    /** {@code mvn test} stops before the distribution is made. */
    public static final class Packaged implements ExecutionCondition {
        @Override
        public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
            return Files.isDirectory(CONTEXT)
                    ? ConditionEvaluationResult.enabled("the distribution is there")
                    : ToolsCondition.skip(context, "there is no " + CONTEXT + "; 'mvn verify' makes it");
        }
    }
}
