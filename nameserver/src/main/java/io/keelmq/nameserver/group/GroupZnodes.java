package io.keelmq.nameserver.group;

import io.keelmq.nameserver.znode.GroupCounter;
import io.keelmq.nameserver.znode.GroupRecord;
import io.keelmq.nameserver.zookeeper.FencedStore;
import java.util.List;

/** One znode for each group, in folders by id, so that no listing grows with their number. */
final class GroupZnodes {
    private static final String PATH = "/groups";
    private static final int GROUPS_PER_FOLDER = 1_000;

    private final FencedStore store;
    private GroupCounter counter;

    GroupZnodes(FencedStore store) {
        this.store = store;
        if (!store.exists(PATH)) {
            store.transaction().create(PATH, GroupCounter.getDefaultInstance()).commit();
        }
        counter = store.read(PATH, GroupCounter.parser());
    }

    List<GroupRecord> load() {
        return store.children(PATH).stream()
                .flatMap(folder -> store.readChildren(PATH + "/" + folder, GroupRecord.parser()).values().stream())
                .toList();
    }

    long nextId() {
        return counter.getHighestGroupId() + 1;
    }

    /** Creates the znode if the record has the next id. */
    void save(GroupRecord record) {
        long id = record.getId();
        if (id < nextId()) {
            store.transaction().update(path(id), record).commit();
            return;
        }
        GroupCounter next = counter.toBuilder().setHighestGroupId(id).build();
        FencedStore.Transaction transaction = store.transaction().update(PATH, next);
        if (!store.exists(folder(id))) {
            transaction.createFolder(folder(id));
        }
        transaction.create(path(id), record).commit();
        counter = next;
    }

    void delete(long id) {
        store.transaction().delete(path(id)).commit();
    }

    private static String folder(long id) {
        return PATH + "/" + id / GROUPS_PER_FOLDER;
    }

    private static String path(long id) {
        return folder(id) + "/" + id;
    }
}
