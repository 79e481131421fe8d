package io.keelmq.broker.kafka.wire;

import io.keelmq.broker.kafka.call.WorkLimit;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.Frame;
import io.keelmq.proto.wire.FrameDecoder;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import java.nio.ByteBuffer;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.requests.AbstractRequest;

/**
 * A decoded request. Its records, if it has any, still lie in the frame.
 *
 * @param heapBytes about what it takes beside those
 */
public record KafkaRequest(
        ApiKeys api, short version, int correlationId, String clientId, AbstractRequest body, int heapBytes) {
    /** A frame is its size and then that many bytes, the first four of which are the API's key and version. */
    public static final FrameDecoder.Layout LAYOUT = new FrameDecoder.Layout() {
        @Override
        public int headerBytes(long prefix) {
            return 0;
        }

        @Override
        public int bodyBytes(long prefix) {
            return (int) (prefix >>> Integer.SIZE) - Integer.BYTES;
        }

        @Override
        public boolean isSend(long prefix) {
            return keyOf(prefix) == ApiKeys.PRODUCE.id;
        }
    };

    /** A field of a byte or two can become an object, so a request's size alone is no bound on its heap. */
    private static final int HEAP_BYTES_PER_FIELD = 64;

    /** All that a request may have while the broker is out of memory for requests. */
    private static final int FEW_FIELDS = 4_096;

    private static final long MAX_FIELDS =
            Math.min(Runtime.getRuntime().maxMemory() / 8, Integer.MAX_VALUE / 2) / HEAP_BYTES_PER_FIELD;

    /** Kafka's own answer to a request that fails as a whole. */
    public ApiMessage refusal(Throwable failure) {
        // The protocol allows a partition without records, but the code that makes that answer does not.
        if (body.data() instanceof ProduceRequestData produce) {
            produce.topicData()
                    .forEach(topic ->
                            topic.partitionData().forEach(partition -> partition.setRecords(MemoryRecords.EMPTY)));
        }
        return body.getErrorResponse(0, failure).data();
    }

    public static short keyOf(long prefix) {
        return (short) (prefix >>> Short.SIZE);
    }

    public static short versionOf(long prefix) {
        return (short) prefix;
    }

    /** Throws a {@link ProblemException} unless the frame is a request that {@code kafka-clients} knows. It is a retriable one if only memory is lacking. */
    public static KafkaRequest parse(Frame frame, boolean memoryIsShort) {
        short version = versionOf(frame.prefix());
        if (!ApiKeys.hasId(keyOf(frame.prefix()))
                || !ApiKeys.forId(keyOf(frame.prefix())).isVersionSupported(version)) {
            throw ProblemException.permanent(
                    ProblemCode.UNSUPPORTED_VERSION,
                    "version " + version + " of API " + keyOf(frame.prefix()) + " is not known");
        }
        ApiKeys api = ApiKeys.forId(keyOf(frame.prefix()));
        Fields fields = new Fields(frame.body().nioBuffer().slice(), memoryIsShort ? FEW_FIELDS : MAX_FIELDS);
        try {
            int correlationId = fields.readInt();
            short clientIdBytes = fields.readShort();
            String clientId = clientIdBytes < 0 ? "" : fields.readString(clientIdBytes);
            for (int tags = api.requestHeaderVersion(version) >= 2 ? fields.readUnsignedVarint() : 0;
                    tags > 0;
                    tags--) {
                fields.readUnsignedVarint();
                fields.readArray(fields.readUnsignedVarint());
            }
            AbstractRequest body = AbstractRequest.parseRequest(api, version, fields).request;
            return new KafkaRequest(api, version, correlationId, clientId, body, fields.count * HEAP_BYTES_PER_FIELD);
        } catch (RuntimeException e) {
            if (memoryIsShort && fields.count > FEW_FIELDS) {
                throw ProblemException.retriable(ProblemCode.UNAVAILABLE, "there is no memory for so wide a request");
            }
            throw ProblemException.permanent(
                    ProblemCode.BAD_REQUEST, "a " + api.name + " request is malformed: " + Names.quote(e.toString()));
        }
    }

    /** Counts a request's fields by the numbers that are read, since every string and array begins with its length. */
    private static final class Fields extends ByteBufferAccessor {
        final WorkLimit work = new WorkLimit();
        final long most;
        int count;

        Fields(ByteBuffer bytes, long most) {
            super(bytes);
            this.most = most;
        }

        @Override
        public short readShort() {
            count();
            return super.readShort();
        }

        @Override
        public int readInt() {
            count();
            return super.readInt();
        }

        @Override
        public int readUnsignedVarint() {
            count();
            return super.readUnsignedVarint();
        }

        private void count() {
            work.step();
            if (++count > most) {
                throw new IllegalArgumentException("it has more than " + most + " fields");
            }
        }
    }
}
