package io.keelmq.console;

import io.keelmq.client.BrokerDescription;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/**
 * A shard's log as a bar, from its oldest bytes on the left to its end on the right. The cold part may be thousands of
 * times the locked one, so a region's width goes by the square root of its size. Within a region the scale is even.
 */
record LogBar(List<Region> regions) {
    private static final double LEAST_WIDTH = 7;

    /** Its left edge and width are percentages of the bar. */
    record Region(String name, long bytes, double left, double width) {}

    /** A place on the bar, and the name of the region that it is in. */
    record Spot(double left, String region) {}

    static LogBar of(BrokerDescription.Log log) {
        List<String> names = List.of("archived", "cold", "hot", "locked");
        long[] sizes = {log.archiveBytes() + log.bucketBytes(), log.coldBytes(), log.hotBytes(), log.lockedBytes()};
        double weights = Arrays.stream(sizes)
                .mapToDouble(size -> Math.sqrt((double) size))
                .sum();
        double spare = 100
                - LEAST_WIDTH
                        * (double) Arrays.stream(sizes).filter(size -> size > 0).count();
        List<Region> regions = new ArrayList<>();
        double left = 0;
        for (int i = 0; i < sizes.length; i++) {
            double width = sizes[i] == 0 ? 0 : LEAST_WIDTH + spare * Math.sqrt((double) sizes[i]) / weights;
            regions.add(new Region(names.get(i), sizes[i], left, width));
            left += width;
        }
        return new LogBar(regions);
    }

    /** Archive files are not in the log's order, so a place in them is only their middle. */
    Spot behindTheEnd(long lagBytes) {
        long left = lagBytes;
        for (Region region : regions.subList(1, regions.size()).reversed()) {
            if (region.bytes() > 0 && left <= region.bytes()) {
                return new Spot(
                        region.left() + region.width() * (1 - (double) left / (double) region.bytes()), region.name());
            }
            left -= region.bytes();
        }
        return lagBytes == 0
                ? new Spot(100, "hot")
                : new Spot(regions.getFirst().width() / 2, regions.getFirst().name());
    }

    static String percent(double value) {
        return String.format(Locale.ROOT, "%.2f%%", value);
    }
}
