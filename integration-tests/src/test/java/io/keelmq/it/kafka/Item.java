package io.keelmq.it.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.keelmq.client.Message;
import io.keelmq.client.Receipt;
import io.keelmq.client.ReceivedMessage;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * A message as any client read it.
 *
 * @param headers {@code name=value}, joined by commas
 * @param value null for a tombstone
 */
record Item(int partition, long offset, String key, String headers, String value) {
    private static final Pattern TAB = Pattern.compile("\t");

    /** From a line that a {@link StockClient} printed. */
    static Item parse(String line) {
        String[] fields = TAB.split(line, -1);
        return new Item(
                Integer.parseInt(fields[0]),
                Long.parseLong(fields[1]),
                fields[2],
                fields[3],
                fields[4].equals("NULL") ? null : fields[4]);
    }

    static Item of(ReceivedMessage message) {
        String value = message.hasBody() ? message.bodyText() : null;
        return new Item(message.queue(), message.offset(), message.keyText(), text(message.headers()), value);
    }

    static Item of(Message message, Receipt receipt) {
        String key = new String(message.key(), UTF_8);
        String value = message.hasBody() ? new String(message.body(), UTF_8) : null;
        return new Item(receipt.queue(), receipt.offset(), key, text(message.headers()), value);
    }

    private static String text(Map<String, byte[]> headers) {
        return headers.entrySet().stream()
                .map(header -> header.getKey() + "=" + new String(header.getValue(), UTF_8))
                .collect(joining(","));
    }
}
