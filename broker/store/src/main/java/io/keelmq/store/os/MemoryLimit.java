package io.keelmq.store.os;

import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The memory, page cache included, that this process may use: the machine's, or less if a cgroup above it says so. */
public final class MemoryLimit {
    private static final Logger LOG = LoggerFactory.getLogger(MemoryLimit.class);

    private MemoryLimit() {}

    public static long bytes() {
        long machine =
                ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
        try {
            return Math.min(machine, cgroupBytes(Path.of("/proc/self/cgroup"), Path.of("/sys/fs/cgroup")));
        } catch (IOException | NumberFormatException e) {
            LOG.warn("Cannot read the cgroup's memory limit ({}); assuming {} bytes", e.toString(), machine);
            return machine;
        }
    }

    /** Each line of {@code membership} is {@code id:controllers:path}; version 2 names no controllers. */
    static long cgroupBytes(Path membership, Path mounts) throws IOException {
        long limit = Long.MAX_VALUE;
        if (!Files.exists(membership)) {
            return limit;
        }
        for (String line : Files.readAllLines(membership)) {
            String[] fields = line.split(":", 3);
            if (fields.length < 3) {
                continue;
            }
            if (fields[1].isEmpty()) {
                limit = Math.min(limit, leastOnPath(mounts, fields[2], "memory.max"));
                limit = Math.min(limit, leastOnPath(mounts, fields[2], "memory.high"));
            } else if (List.of(fields[1].split(",", -1)).contains("memory")) {
                limit = Math.min(limit, leastOnPath(mounts.resolve("memory"), fields[2], "memory.limit_in_bytes"));
            }
        }
        return limit;
    }

    /** A container may see its own group at the root and none of the path, so missing levels are skipped. */
    private static long leastOnPath(Path root, String group, String fileName) throws IOException {
        long least = Long.MAX_VALUE;
        for (Path level = Path.of(root + group); level != null && level.startsWith(root); level = level.getParent()) {
            Path file = level.resolve(fileName);
            String value = Files.exists(file) ? Files.readString(file).strip() : "max";
            if (!value.equals("max")) {
                least = Math.min(least, Long.parseLong(value));
            }
        }
        return least;
    }
}
