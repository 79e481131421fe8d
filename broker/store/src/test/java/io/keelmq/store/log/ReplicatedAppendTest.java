package io.keelmq.store.log;

import static io.keelmq.store.log.LogRig.SMALL_SEGMENT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.store.log.LogRig.Written;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReplicatedAppendTest {
    @TempDir
    Path dir;

    private LogRig master;
    private LogRig slave;

    @BeforeEach
    void open() throws IOException {
        master = new LogRig(dir.resolve("master"), 2 * SMALL_SEGMENT);
        slave = new LogRig(dir.resolve("slave"), SMALL_SEGMENT);
        slave.config.appendMode(AppendMode.MAPPED);
        master.open();
        slave.open();
    }

    @AfterEach
    void close() throws IOException {
        master.close();
        slave.close();
    }

    @Test
    void filesAreIdenticalThoughSegmentSizesDifferAndRolesChange() throws IOException {
        master.append(40, 1, 9_000);
        master.append(1, 100_000);
        copy(master, slave);
        long shared = master.log.endPosition();
        master.append(20, 1, 9_000);

        slave.append(40, 2, 7_000);
        master.truncate(shared);
        copy(slave, master);

        assertSameFiles();
    }

    @Test
    void aSlaveStartsAfreshAtTheMastersStart() throws IOException {
        slave.append(30, 1, 5_000);
        master.append(100, 1, 9_000);
        master.log.flush();
        master.log.dropBelow(500_000);

        slave.log.reset(master.log.startPosition());
        slave.log.abandon();
        assertThat(slave.open().endPosition()).isPositive().isEqualTo(master.log.startPosition());
        copy(master, slave);

        assertSameFiles();
    }

    @Test
    void refusesAnyFlippedBitAndAppendsNothing() throws IOException {
        master.append(2, 1, 20);
        ByteBuffer entries = read(0, master.log.endPosition());
        for (int bit = 0; bit < entries.limit() * 8; bit++) {
            byte[] bytes = new byte[entries.limit()];
            entries.get(0, bytes);
            bytes[bit / 8] ^= (byte) (1 << (bit % 8));
            assertThatThrownBy(() -> slave.log.appendReplicated(ByteBuffer.wrap(bytes)))
                    .isInstanceOf(IllegalArgumentException.class);
        }
        assertThatThrownBy(() -> slave.log.appendReplicated(entries.limit(entries.limit() - 1)))
                .hasMessageContaining("incomplete");
        assertThat(slave.log.endPosition()).isZero();
    }

    @Test
    void refusesEntriesThatContinueAnotherHistory() throws IOException {
        master.append(1, 100);
        slave.append(2, 100);
        Written next = master.append(1, 100);
        ByteBuffer entry = read(next.position(), next.end());

        assertThatThrownBy(() -> slave.log.appendReplicated(entry)).hasMessageContaining("does not follow");
        slave.log.reset(next.position());
        assertThatThrownBy(() -> slave.log.appendReplicated(entry)).hasMessageContaining("must start a segment");
    }

    private ByteBuffer read(long from, long to) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate((int) (to - from));
        master.log.readCold(from, bytes);
        return bytes.flip();
    }

    /** Takes turns between the hot and the cold way. */
    private static void copy(LogRig from, LogRig to) throws IOException {
        ByteBuffer buffer = ByteBuffer.allocateDirect(30_000);
        while (to.log.endPosition() < from.log.endPosition()) {
            from.log.readEntriesCold(to.log.endPosition(), buffer.clear());
            to.log.appendReplicated(buffer.flip());
            try (Lease lease = from.log.leaseEntries(to.log.endPosition(), 20_000)) {
                if (lease != null) {
                    to.log.appendReplicated(lease.bytes());
                }
            }
        }
    }

    private void assertSameFiles() throws IOException {
        close();
        assertThat(LogRig.fingerprint(slave.dir.resolve("commitlog")))
                .hasSizeGreaterThan(3)
                .isEqualTo(LogRig.fingerprint(master.dir.resolve("commitlog")));
    }
}
