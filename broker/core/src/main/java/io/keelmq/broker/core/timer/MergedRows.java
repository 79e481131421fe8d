package io.keelmq.broker.core.timer;

import java.util.List;

/**
 * Several cursors as one, up to a key. Of rows with one key the newest counts. A key that is removed was put just once,
 * so a removal and the row that it meets both vanish.
 */
final class MergedRows implements Row.Cursor {
    private final Row.Cursor[] sources;
    private final Row[] heads;
    private final Row end;

    /** The sources come newest first. */
    MergedRows(List<Row.Cursor> sources, Row end) {
        this.sources = sources.toArray(Row.Cursor[]::new);
        this.heads = sources.stream().map(Row.Cursor::next).toArray(Row[]::new);
        this.end = end;
    }

    @Override
    public Row next() {
        while (true) {
            Row least = END;
            for (Row head : heads) {
                least = head.compareTo(least) < 0 ? head : least;
            }
            if (least.compareTo(end) >= 0) {
                return END;
            }
            int versions = 0;
            for (int i = 0; i < heads.length; i++) {
                if (heads[i].compareTo(least) == 0) {
                    heads[i] = sources[i].next();
                    versions++;
                }
            }
            if (least.value() != Row.REMOVED || versions == 1) {
                return least;
            }
        }
    }
}
