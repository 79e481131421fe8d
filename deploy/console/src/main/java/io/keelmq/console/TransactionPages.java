package io.keelmq.console;

import io.keelmq.client.TransactionInfo;
import io.keelmq.console.Routes.Done;
import java.util.List;

/** The transactions that readers may be waiting for, and ending them. */
final class TransactionPages {
    private static final String LIST = "/transactions";

    record Listing(List<TransactionInfo> transactions, Paging paging) {}

    private TransactionPages() {}

    static void addTo(Routes routes) {
        routes.page(LIST, visit -> {
            ShardPages.requireMasters(visit, _ -> true);
            List<TransactionInfo> unfinished = visit.admin().listTransactions();
            Paging paging = Paging.of(visit, unfinished.size());
            visit.show("transactions", new Listing(paging.cut(unfinished), paging));
        });
        routes.change(
                "/transaction/abort",
                visit -> new Form("Abort transaction " + visit.required("id"), "Abort the transaction", LIST)
                        .says(
                                "None of its messages will be delivered, and its producer is fenced. Readers that wait for it go on.")
                        .irreversible(),
                visit -> {
                    visit.admin().abortTransaction(idOfListed(visit));
                    return new Done("Aborted transaction " + visit.required("id") + ".", LIST);
                });
        routes.change(
                "/transaction/commit",
                visit -> new Form("Commit transaction " + visit.required("id"), "Commit the transaction", LIST)
                        .says(
                                "Its outcome was lost. Commit it only if its producer was told that it had committed; its messages are then delivered.")
                        .irreversible(),
                visit -> {
                    visit.admin().commitTransactionInDoubt(idOfListed(visit));
                    return new Done("Committed transaction " + visit.required("id") + ", which was in doubt.", LIST);
                });
    }

    /** A Kafka producer's transactions all have the same id, so they are told apart by when they started. */
    private static String idOfListed(Visit visit) {
        String id = visit.required("id");
        long started = visit.number("started");
        List<TransactionInfo> namesakes = visit.admin().listTransactions().stream()
                .filter(each -> each.id().equals(id))
                .toList();
        TransactionInfo listed = namesakes.stream()
                .filter(each -> each.started().toEpochMilli() == started)
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        "that transaction has ended since it was listed, so nothing was changed"));
        // Brokers are told only the id, and end what is in doubt first.
        if (listed.state() != TransactionInfo.State.IN_DOUBT
                && namesakes.stream().anyMatch(each -> each.state() == TransactionInfo.State.IN_DOUBT)) {
            throw new IllegalArgumentException(
                    "an earlier transaction with this id is in doubt; commit or abort that one first");
        }
        return id;
    }
}
