package io.keelmq.store.index;

import static io.keelmq.store.index.IndexLayout.PAGE_BYTES;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** One immutable index file. It holds no descriptor, and a mapping only while it is recent. */
final class IndexFile {
    private static final ThreadLocal<ByteBuffer> PAGE = ThreadLocal.withInitial(() -> ByteBuffer.allocate(PAGE_BYTES));

    @FunctionalInterface
    interface Search<T extends @Nullable Object> {
        T in(IndexCursor cursor) throws IOException;
    }

    final Path path;
    final IndexLayout layout;
    volatile @Nullable MappedIndex mapping;
    /** Set once a page failed its checksum, until a cold search replaces the file. */
    volatile boolean suspect;

    IndexFile(Path path, IndexLayout layout) {
        this.path = path;
        this.layout = layout;
    }

    long from() {
        return layout.from();
    }

    long to() {
        return layout.to();
    }

    /** Searches the mapping, or returns null if that could wait for the disk. */
    <T> @Nullable T searchResident(Search<T> search) {
        MappedIndex mapped = mapping;
        if (mapped == null || suspect || !mapped.enter()) {
            return null;
        }
        try {
            ByteBuffer page = PAGE.get();
            return search.in(new IndexCursor(this, number -> verified(mapped.copyPage(number, page), number)));
        } catch (IOException | InternalError e) {
            // The cold search that follows reads the same page, reports it and has the file rebuilt.
            suspect = true;
            return null;
        } finally {
            mapped.leave();
        }
    }

    <T> T searchCold(ColdPages cache, Search<T> search) throws IOException {
        T found = searchResident(search);
        if (found != null) {
            return found;
        }
        if (suspect) {
            throw new CorruptIndexException(this, "fails its checksum");
        }
        return search.in(new IndexCursor(this, number -> cache.get(this, number)));
    }

    ByteBuffer verified(ByteBuffer page, int number) throws CorruptIndexException {
        if (!IndexLayout.isIntact(page, layout.to(), number)) {
            throw new CorruptIndexException(this, "fails its checksum in page " + number);
        }
        return page;
    }
}
