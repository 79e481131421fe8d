package io.keelmq.store.os;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MemoryLimitTest {
    @TempDir
    Path root;

    @Test
    void version2TakesTheLeastLimitOnThePath() throws IOException {
        write("self", "0::/pods/one/broker");
        write("cgroup/pods/memory.max", "4000");
        write("cgroup/pods/one/memory.max", "1000");
        write("cgroup/pods/one/broker/memory.max", "max");
        write("cgroup/pods/two/memory.max", "10");

        assertThat(limit()).isEqualTo(1000);
    }

    @Test
    void version1InAContainerFindsItsLimitAtTheRoot() throws IOException {
        write("self", "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n0::/");
        write("cgroup/memory/memory.limit_in_bytes", "2000");

        assertThat(limit()).isEqualTo(2000);
    }

    @Test
    void withoutCgroupsThereIsNoLimit() throws IOException {
        assertThat(limit()).isEqualTo(Long.MAX_VALUE);
        assertThat(MemoryLimit.bytes()).isBetween(1L, Long.MAX_VALUE - 1);
    }

    private long limit() throws IOException {
        return MemoryLimit.cgroupBytes(root.resolve("self"), root.resolve("cgroup"));
    }

    private void write(String name, String text) throws IOException {
        Files.createDirectories(root.resolve(name).getParent());
        Files.writeString(root.resolve(name), text + "\n");
    }
}
