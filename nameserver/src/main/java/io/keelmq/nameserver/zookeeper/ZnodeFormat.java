package io.keelmq.nameserver.zookeeper;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import io.keelmq.nameserver.znode.GroupRecord;
import io.keelmq.proto.access.User;
import java.nio.ByteBuffer;

/**
 * The bytes of every znode that holds a record. Fields may be added within a version; a change that an older
 * nameserver must not ignore takes a new version, which that nameserver refuses.
 *
 * <pre>
 * | 'K' 'Q' | version (1 byte) | one protobuf message |
 * </pre>
 */
final class ZnodeFormat {
    private static final short MAGIC = 'K' << 8 | 'Q';
    private static final byte FIRST_VERSION = 1;

    /** Of users, split groups and Kafka's groups. Release 1 would take a rule for one name as a prefix, miss a group's parts, and let the SDK join Kafka's clients. */
    private static final byte VERSION = 2;

    private static final int HEADER_BYTES = 3;

    private ZnodeFormat() {}

    static byte[] encode(MessageLite record) {
        return ByteBuffer.allocate(HEADER_BYTES + record.getSerializedSize())
                .putShort(MAGIC)
                .put(
                        record instanceof User
                                        || (record instanceof GroupRecord group
                                                && (group.getSplit() || group.getClassic()))
                                ? VERSION
                                : FIRST_VERSION)
                .put(record.toByteArray())
                .array();
    }

    static <T> T decode(String path, byte[] data, Parser<T> parser) {
        if (data == null || data.length < HEADER_BYTES || ByteBuffer.wrap(data).getShort() != MAGIC) {
            throw new UnusableStateException(
                    "the znode " + path + " was not written by KeelMQ; give 'zookeeper' another chroot");
        }
        if (data[2] < FIRST_VERSION || data[2] > VERSION) {
            throw new UnusableStateException("the znode " + path + " has format " + data[2]
                    + " and this nameserver reads " + VERSION + "; upgrade it");
        }
        try {
            return parser.parseFrom(data, HEADER_BYTES, data.length - HEADER_BYTES);
        } catch (InvalidProtocolBufferException e) {
            throw new UnusableStateException(
                    "the znode " + path + " is damaged (" + e.getMessage() + "); restore ZooKeeper from a backup");
        }
    }
}
