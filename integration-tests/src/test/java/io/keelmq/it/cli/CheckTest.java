package io.keelmq.it.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.cluster.Jvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The servers' {@code --check}. */
class CheckTest {
    @TempDir
    Path folder;

    @Test
    void printsWhatIsInEffectButNoSecretAndWritesNothing() throws IOException {
        Path config = Files.writeString(folder.resolve("broker.conf"), "shard = a\nstore.hot-window = 2GiB\n");
        Path data = folder.resolve("data");
        ProcessBuilder command = Jvm.QUICK.keelmq(
                List.of("broker", "--check", "--config", config.toString(), "--name", "a1", "--dir", data.toString()));
        command.environment().put("KEELMQ_CLUSTER_SECRET", "a-secret-that-is-long-enough-0123456789");

        CommandResult result = CommandResult.run(command, new byte[0]).succeeded();

        assertThat(result.out())
                .contains(
                        "name = a1  # command line", "store.segment-size = 1GiB  # default", "# cluster-secret is set")
                .containsPattern("store.hot-window = 2GiB  # .*line 2");
        assertThat(result.out() + result.err()).doesNotContain("long-enough");
        assertThat(data).doesNotExist();
    }

    @Test
    void refusesWhatAStartWouldRefuse() {
        String broker = "broker --check --shard a --name a1 --dir " + folder;
        assertRefused("broker --check --name a1 --dir " + folder, "'shard' is missing");
        assertRefused(broker + " --set store.segment-size=1", "store.segment-size");
        assertRefused(broker + " --set archive.endpoint=http://127.0.0.1:1", "without archive.url");
        assertRefused("nameserver --check --set tls.ca=" + folder.resolve("ca.pem"), "tls.certificate");
        assertRefused("zookeeper --check --dir " + folder + " --ensemble 127.0.0.1:3181,127.0.0.1:4181", "set 'id'");
        assertThat(run("nameserver --check").succeeded().out()).contains("listen = 127.0.0.1:9876");
        run("zookeeper --check --dir " + folder).succeeded();
        assertThat(folder).isEmptyDirectory();
    }

    private static void assertRefused(String line, String reason) {
        Shell.assertOneClearLine(run(line), reason);
    }

    private static CommandResult run(String line) {
        return Shell.runAsGiven(line, new byte[0]);
    }
}
