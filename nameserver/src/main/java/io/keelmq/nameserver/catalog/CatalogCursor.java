package io.keelmq.nameserver.catalog;

import io.keelmq.nameserver.stream.PageBudget;
import io.keelmq.proto.base.CatalogPage;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.wire.ProblemException;
import java.util.function.Predicate;

/** How far one stream has followed the catalog's changes. */
public final class CatalogCursor {
    private final ChangeLog log;
    private final Predicate<Topic> concerns;
    /** Deletions up to here are of topics that this stream was never sent. */
    private final long opened;

    private long position;

    CatalogCursor(ChangeLog log, Predicate<Topic> concerns, long position) {
        this.log = log;
        this.concerns = concerns;
        this.opened = log.newest();
        this.position = position;
    }

    public boolean isCurrent() {
        return position == log.newest();
    }

    /** Adds changes to the page until it is full or the cursor is current. */
    public void advance(CatalogPage.Builder page, PageBudget budget) {
        if (Math.max(position, opened) < log.newestForgotten()) {
            throw ProblemException.retriable(
                    ProblemCode.UNAVAILABLE, "this stream fell too far behind the catalog; connect again");
        }
        for (ChangeLog.Change change : log.after(position)) {
            if (budget.isSpent()) {
                return;
            }
            position = change.number();
            if ((change.deleted() && change.number() <= opened) || !concerns.test(change.topic())) {
                continue;
            }
            if (change.deleted()) {
                page.addDeletedTopicIds(change.topic().getId());
            } else {
                page.addTopics(change.topic());
            }
            budget.spend(change.topic());
        }
    }
}
