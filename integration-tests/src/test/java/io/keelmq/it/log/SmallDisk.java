package io.keelmq.it.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.keelmq.it.cluster.CommandResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** A real ext4 file system in a file, which a test may fill or freeze. Where it cannot be mounted, the test is skipped. */
final class SmallDisk implements AutoCloseable {
    private final Path mountPoint;

    SmallDisk(Path scratch, int mib) throws IOException {
        assumeTrue(Commands.isRootWith("mkfs.ext4", "mount", "fsfreeze"), "mounting needs root and util-linux");
        String image = scratch.resolve("disk.img").toString();
        mountPoint = Files.createDirectory(scratch.resolve("disk"));
        Commands.run("mkfs.ext4", "-q", "-m", "0", "-b", "4096", image, mib + "M")
                .succeeded();
        CommandResult mount = Commands.run("mount", "-o", "loop", image, mountPoint.toString());
        assumeTrue(mount.exitCode() == 0, mount.err());
    }

    Path resolve(String name) {
        return mountPoint.resolve(name);
    }

    /** Takes all free space with one file, and returns that file. */
    Path fill() throws IOException {
        Path ballast = resolve("ballast");
        CommandResult dd = Commands.run("dd", "if=/dev/zero", "of=" + ballast, "bs=4k", "conv=fsync");
        assertThat(dd.err()).contains("No space left");
        return ballast;
    }

    /** Blocks every write for a while. The thaw is another process's job, so it comes even if the tests die. */
    CompletableFuture<CommandResult> stall(Duration duration) {
        String script = "mountpoint -q \"$0\" && fsfreeze -f \"$0\" && { sleep \"$1\"; fsfreeze -u \"$0\"; }";
        return CompletableFuture.supplyAsync(
                () -> Commands.run("sh", "-c", script, mountPoint.toString(), Long.toString(duration.toSeconds())));
    }

    @Override
    public void close() {
        Commands.run("umount", mountPoint.toString()).succeeded();
    }
}
