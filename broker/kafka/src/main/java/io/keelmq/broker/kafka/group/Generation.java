package io.keelmq.broker.kafka.group;

import io.keelmq.proto.wire.Limits;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutput;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * A group's members and what they agreed on, as the log keeps them. With it, a new coordinator goes on without a rebalance.
 *
 * <pre>
 * int32 number, text protocol type, text protocol, text leader, int32 count and text topics, int32 count and members:
 * text id, text instance id or empty, text client id, text host, int32 session and int32 rebalance timeout in milliseconds,
 * and metadata and assignment, each after its int32 length. Text is as {@link DataOutput#writeUTF} writes it.
 * </pre>
 */
record Generation(int number, String protocolType, String protocol, String leader, List<Member> members) {
    static final Generation NONE = new Generation(0, "", "", "", List.of());

    byte[] encode() {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataOutputStream out = new DataOutputStream(bytes)) {
            out.writeInt(number);
            writeTexts(out, List.of(protocolType, protocol, leader));
            List<String> topics = members.stream()
                    .flatMap(member -> member.topics.stream())
                    .distinct()
                    .limit(Limits.PAGE_SIZE)
                    .toList();
            out.writeInt(topics.size());
            writeTexts(out, topics);
            out.writeInt(members.size());
            for (Member member : members) {
                writeTexts(
                        out,
                        List.of(
                                member.id,
                                Objects.requireNonNullElse(member.instanceId, ""),
                                member.clientId,
                                member.host));
                out.writeInt(member.sessionMillis);
                out.writeInt(member.rebalanceMillis);
                for (byte[] opaque : List.of(member.metadata(protocol), member.assignment)) {
                    out.writeInt(opaque.length);
                    out.write(opaque);
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    static Generation decode(byte[] stored) {
        if (stored.length == 0) {
            return NONE;
        }
        try (DataInputStream in = new DataInputStream(new ByteArrayInputStream(stored))) {
            Generation generation =
                    new Generation(in.readInt(), in.readUTF(), in.readUTF(), in.readUTF(), new ArrayList<>());
            List<String> topics = new ArrayList<>();
            for (int left = in.readInt(); left > 0; left--) {
                topics.add(in.readUTF());
            }
            for (int left = in.readInt(); left > 0; left--) {
                String id = in.readUTF();
                String instanceId = in.readUTF();
                Member member = new Member(id, instanceId.isEmpty() ? null : instanceId);
                member.clientId = in.readUTF();
                member.host = in.readUTF();
                member.sessionMillis = in.readInt();
                member.rebalanceMillis = in.readInt();
                member.protocols.put(generation.protocol, in.readNBytes(in.readInt()));
                member.assignment = in.readNBytes(in.readInt());
                member.topics = topics;
                generation.members.add(member);
            }
            return generation;
        } catch (IOException e) {
            throw new UncheckedIOException("a group's generation in the log cannot be read", e);
        }
    }

    private static void writeTexts(DataOutput out, List<String> texts) throws IOException {
        for (String text : texts) {
            out.writeUTF(text);
        }
    }
}
