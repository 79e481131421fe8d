package io.keelmq.console;

import java.util.List;

/** One page of a list whose length is known: the rows from {@code from} until before {@code to}. */
record Paging(int from, int to, int total) {
    static final int SIZE = 50;

    /** The page that the URL asks for, or the last if that is past the end. */
    static Paging of(Visit visit, int total) {
        int from = Math.min(visit.integer("first", 0), Math.max(0, total - 1) / SIZE * SIZE);
        return new Paging(from, Math.min(total, from + SIZE), total);
    }

    <T> List<T> cut(List<T> rows) {
        return rows.subList(from, to);
    }
}
