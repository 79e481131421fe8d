package io.keelmq.client.internal.read;

import io.netty.util.collection.LongObjectHashMap;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Values by queue id, without boxing. Not thread-safe. */
public final class QueueMap<V> {
    /** Odd, so that keys stay distinct. Unmixed, the queues of neighbouring topics would all hash alike. */
    private static final long MIXER = 0x9E3779B97F4A7C15L;

    private final LongObjectHashMap<V> values = new LongObjectHashMap<>();

    public @Nullable V get(long queueId) {
        return values.get(queueId * MIXER);
    }

    public @Nullable V put(long queueId, V value) {
        return values.put(queueId * MIXER, value);
    }

    /** Removes the entry if it has this value, and says whether it had. */
    public boolean remove(long queueId, V value) {
        return Objects.equals(get(queueId), value) && values.remove(queueId * MIXER) != null;
    }

    public boolean isEmpty() {
        return values.isEmpty();
    }

    /** A copy, so the map may change while it is walked. */
    public List<V> values() {
        return new ArrayList<>(values.values());
    }
}
