package io.keelmq.it.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.it.cluster.CommandResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Types the commands of {@code docs/tutorial.md}, in which three dots stand for output that is left out. */
class TutorialTest {
    private static final Pattern STEP =
            Pattern.compile("^\\$ (?:echo '(.*)' \\| )?bin/keelmq (.*)\n((?:[^$`].*\n)+)", Pattern.MULTILINE);

    @Test
    void eachCommandPrintsWhatIsShown(@TempDir Path directory) throws IOException {
        String tutorial = Files.readString(Path.of("../docs/tutorial.md"));
        List<MatchResult> steps = STEP.matcher(tutorial).results().toList();
        assertThat(tutorial.lines().filter(line -> line.startsWith("$ ")))
                .isNotEmpty()
                .hasSameSizeAs(steps);

        try (LocalCluster cluster = LocalCluster.in(directory).start()) {
            Shell keelmq = new Shell(cluster.nameserverAddress());
            for (MatchResult step : steps) {
                CommandResult result = keelmq.run(step.group(2), step.group(1) == null ? "" : step.group(1) + "\n")
                        .succeeded();
                assertThat(result.out().isEmpty() ? result.err() : result.out())
                        .as(step.group(2))
                        .matches(Stream.of(step.group(3).split("\\.\\.\\.", -1))
                                .map(Pattern::quote)
                                .collect(Collectors.joining("(?s:.*)")));
            }
        }
    }
}
