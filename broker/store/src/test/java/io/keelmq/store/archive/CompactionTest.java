package io.keelmq.store.archive;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.proto.batch.BatchReader;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.BatchWriter;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.store.log.DiskFaults;
import io.keelmq.store.os.ColdReadMode;
import io.keelmq.store.os.UncachedReader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Builds and compacts real files, of random batches in every codec. */
class CompactionTest implements ArchiveBuilder.Contents {
    private static final long QUEUE = QueueId.of(1, 0);

    private final Random random = new Random(7);
    private final ArchiveDirectory directory;
    /** Each key's last message, as its offset and its body. */
    private final Map<String, String> newest = new HashMap<>();

    private long nextOffset;

    CompactionTest(@TempDir Path dir) {
        directory = new ArchiveDirectory(
                dir,
                new UncachedReader(ColdReadMode.UNCACHED),
                new Bucket(null, () -> ""),
                () -> true,
                DiskFaults.NONE);
    }

    @Test
    void eachKeyKeepsItsNewestMessageAndATombstoneGoesOnlyWhenAllowedAndAlone() throws IOException {
        List<ArchiveFile> files = List.of(file(), file(), file());

        files = compact(files, true);
        assertThat(read(files))
                .as("a tombstone outlasts the pass that removes what it deleted")
                .isEqualTo(newest);
        files = compact(files, false);
        assertThat(read(files)).isEqualTo(newest);

        assertThat(newest.values().removeIf(message -> message.endsWith("deleted")))
                .isTrue();
        assertThat(read(compact(files, true))).isEqualTo(newest);
    }

    @Override
    public long startOffset(long queue) {
        return 0;
    }

    @Override
    public int retentionClass(long queue) {
        return 0;
    }

    private ArchiveFile file() throws IOException {
        try (ArchiveBuilder builder = new ArchiveBuilder(directory, this, 1, 100);
                ArchiveBuilder.Outputs outputs = builder.new Outputs()) {
            for (int i = 0; i < 500; i++) {
                ByteBuffer batch = batch();
                outputs.add(Row.of(batch, 0, nextOffset, nextOffset, 0), batch, 0);
            }
            return builder.publish(outputs.finish()).getFirst();
        }
    }

    private ByteBuffer batch() {
        BatchWriter writer = new BatchWriter();
        writer.begin(QUEUE);
        long base = nextOffset;
        for (int left = 1 + random.nextInt(8); left > 0; left--) {
            String key = "key-" + random.nextInt(1_000);
            String body = random.nextInt(10) == 0 ? null : "value-".repeat(random.nextInt(50));
            writer.append(0, key.getBytes(UTF_8), null, Map.of(), body == null ? null : body.getBytes(UTF_8));
            newest.put(key, nextOffset++ + " " + Objects.requireNonNullElse(body, "deleted"));
        }
        ByteBuffer batch = writer.finish(List.of(Codec.values()).get(random.nextInt(Codec.values().length)))
                .slice();
        BatchRecord.stamp(batch, 0, base, 1);
        return batch;
    }

    /** It announces many more messages than there are, so that the keys fall into several partitions. */
    private List<ArchiveFile> compact(List<ArchiveFile> files, boolean tombstonesMayGo) throws IOException {
        List<ArchiveFile> rewritten = new ArrayList<>();
        try (ArchiveBuilder builder = new ArchiveBuilder(directory, this, 1, 200);
                Compaction compaction = new Compaction(builder, _ -> true, (_, _, _) -> tombstonesMayGo, 3_000_000)) {
            compaction.read(files);
            for (ArchiveFile file : files) {
                rewritten.addAll(compaction.rewrite(file));
            }
        }
        return rewritten;
    }

    private Map<String, String> read(List<ArchiveFile> files) throws IOException {
        Map<String, String> messages = new HashMap<>();
        BatchReader message = new BatchReader();
        long offset = 0;
        for (ArchiveFile file : files) {
            for (FileScan scan = new FileScan(directory, file);
                    scan.next();
                    offset = scan.row().endOffset()) {
                assertThat(scan.row().baseOffset())
                        .as("the offsets have no hole")
                        .isEqualTo(offset);
                for (message.open(scan.batch(), 0); message.next(); ) {
                    assertThat(messages.put(
                                    new String(message.key(), UTF_8),
                                    message.offset() + " "
                                            + (message.hasBody() ? new String(message.body(), UTF_8) : "deleted")))
                            .isNull();
                }
            }
        }
        assertThat(offset).isEqualTo(nextOffset);
        return messages;
    }
}
