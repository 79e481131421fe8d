package io.keelmq.it.compare.report;

import static io.keelmq.it.compare.report.Contender.BARE;
import static io.keelmq.it.compare.report.Contender.KAFKA;
import static io.keelmq.it.compare.report.Contender.KEELMQ;
import static io.keelmq.it.compare.report.Contender.ROCKETMQ;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReportTest {
    private static final Results SIXTEEN = Results.empty("a machine")
            .with(List.of(
                    ran(Row.Q16, KEELMQ, "monday", 310, 280, 300),
                    ran(Row.Q16, KAFKA, "monday", 100),
                    ran(Row.Q16, ROCKETMQ, "monday", 250)));

    @Test
    void theMedianIsJudgedAgainstTheBetterPeer() {
        assertThat(Report.table(SIXTEEN))
                .contains("| 300 (280–310) | 100 (100–100) | 250 (250–250) | 1.20 | ≥ 1.80, or 85% of bare | **no** |")
                .contains("| 0.83 | ≤ 0.60 | **no** |");
    }

    @Test
    void aShareOfTheBarePipelineMeetsTheGoalToo() {
        assertThat(Report.table(SIXTEEN.with(List.of(ran(Row.Q16, BARE, "monday", 350)))))
                .contains("| 1.20 | ≥ 1.80, or 85% of bare | yes |", "| 0.83 | ≤ 0.60 | **no** |")
                .contains("| 16 queues | 350 (350–350) | 86% | 29% | 71% |");
        assertThat(Report.table(SIXTEEN.with(List.of(ran(Row.Q16, BARE, "monday", 360)))))
                .contains("| 1.20 | ≥ 1.80, or 85% of bare | **no** |");
    }

    @Test
    void sharesAreOfBytes() {
        Results results =
                SIXTEEN.with(List.of(ran(Row.SMALL, KEELMQ, "monday", 2048), ran(Row.SMALL, BARE, "monday", 8192)));

        assertThat(Report.table(results)).contains("| 100 B, 16 queues | 800 (800–800) | 25% |  |  |");
    }

    @Test
    void aMillionQueuesAreJudgedAgainstKafkaAtSixteen() {
        assertThat(Report.table(SIXTEEN.with(List.of(ran(Row.Q1000000, KEELMQ, "monday", 90)))))
                .contains("| 0.90 | ≥ 1.00 of Kafka's at 16 | **no** |");
    }

    @Test
    void nothingIsJudgedWhileAPeerIsMissing() {
        Results results =
                SIXTEEN.with(List.of(ran(Row.DISK, KEELMQ, "monday", 900), ran(Row.DISK, KAFKA, "monday", 100)));

        assertThat(Report.table(results)).contains("| 100 (100–100) |  |  | ≥ 1.50 |  |");
    }

    @Test
    void aRowThatIsRunAgainReplacesTheOldOneAndSaysSo() {
        assertThat(Report.table(SIXTEEN.with(List.of(ran(Row.Q16, KEELMQ, "tuesday", 500)))))
                .contains("| 2.00 | ≥ 1.80, or 85% of bare | yes |")
                .contains("16 queues. The systems did not run in turn.");
    }

    @Test
    void aFailureSurvivesTheJsonWithItsCause(@TempDir Path directory) throws IOException {
        Outcome failed =
                new Outcome(Row.Q100000, KAFKA, "monday", List.of(), 0, List.of(), false, List.of(), "no files");
        Results results = SIXTEEN.with(List.of(ran(Row.Q100000, KEELMQ, "monday", 210), failed));

        Report.write(directory, results);

        assertThat(Report.read(directory)).isEqualTo(results);
        assertThat(directory.resolve("results.md"))
                .content(UTF_8)
                .contains("| failed |  | 0.70 |", "100,000 queues. Kafka failed: no files.");
        assertThat(directory.resolve("rate-by-queues.svg")).content(UTF_8).contains("Kafka, failed at 100,000 queues");
    }

    @Test
    void kafkasClientIsJudgedAgainstKafkaAlone() {
        Results results =
                SIXTEEN.with(List.of(ran(Row.K10000, KEELMQ, "monday", 250), ran(Row.K10000, KAFKA, "monday", 100)));

        assertThat(Report.table(results)).contains("| 100 (100–100) |  | 2.50 | ≥ 2.00 | yes |");
    }

    @Test
    void aRowWithoutPeersIsJudgedByItsOwnFigure() {
        Results results = SIXTEEN.with(List.of(ran(Row.K100000, KEELMQ, "monday", 70)));

        assertThat(Report.table(results)).contains("| 70 (70–70) |  |  |  | works | yes |");
        assertThat(Report.table(results.with(List.of(idled(0.45)))))
                .contains("% of a core | 4.5 (4.5–4.5) |  |  |  | ≤ 5.00 | yes |");
        assertThat(Report.table(results.with(List.of(idled(0.55))))).contains("| ≤ 5.00 | **no** |");
    }

    private static Outcome idled(double brokerSecondsInTen) {
        List<Run> runs = List.of(new Run(10, 1, brokerSecondsInTen, 1, 0, 0, 0));
        return new Outcome(Row.KIDLE, KEELMQ, "monday", List.of(), 0, List.of(), true, runs, null);
    }

    private static Outcome ran(Row row, Contender system, String invocation, long... thousands) {
        List<Run> runs = LongStream.of(thousands)
                .mapToObj(count -> new Run(1, 1000 * count, 1, 1, 0, 0, 0))
                .toList();
        return new Outcome(row, system, invocation, List.of(), 0, List.of(), true, runs, null);
    }
}
