package io.keelmq.store;

import io.keelmq.store.archive.ArchiveBuilder;
import io.keelmq.store.archive.ArchiveDirectory;
import io.keelmq.store.archive.ArchiveFile;
import io.keelmq.store.archive.ArchiveId;
import io.keelmq.store.archive.ArchiveReader;
import io.keelmq.store.archive.Bucket;
import io.keelmq.store.archive.Manifest;
import io.keelmq.store.log.CommitLog;
import io.keelmq.store.log.EntryScanner;
import io.keelmq.store.log.LogDamagedException;
import io.keelmq.store.os.UncachedReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A replica's archive: which of the files that its log names are on its disk, and which on its disk may go. Any thread. */
public final class StoreArchive {
    /** A manifest, and the state that it came from. Each cut of the log makes another state. */
    public static final class Version {
        public final Manifest manifest;
        private final DerivedState state;

        private Version(DerivedState state) {
            this.state = state;
            this.manifest = state.manifest();
        }
    }

    private record Held(DerivedState state, long adoption, long proposal) {}

    public final ArchiveDirectory directory;
    public final ArchiveReader reader;
    private final CommitLog log;
    private final Damage damage;
    private final LogOutline outline;
    private final Supplier<DerivedState> state;
    private volatile @Nullable Held held;

    /** What the present history has named. Such a file is named no more only because the log has retired it. */
    private final Set<ArchiveId> seen = new HashSet<>();

    private @Nullable DerivedState seenIn;

    StoreArchive(StoreConfig config, CommitLog log, Damage damage, LogOutline outline, Supplier<DerivedState> state)
            throws IOException {
        this.log = log;
        this.damage = damage;
        this.outline = outline;
        this.state = state;
        Path dir = config.log().dir();
        directory = new ArchiveDirectory(
                dir,
                new UncachedReader(config.log().coldReadMode()),
                new Bucket(config.objectStore(), log.directory()::objectFolder),
                () -> config.freeSpace().usableBytes(dir) > config.minFreeBytes() / 4,
                config.log().faults());
        directory.clearUnfinished();
        reader = new ArchiveReader(directory, this::manifest);
    }

    public Manifest manifest() {
        return state.get().manifest();
    }

    public Version version() {
        return new Version(state.get());
    }

    /** Copies the live batches between two entry boundaries, or as many as fill a file. */
    public ArchiveBuilder.Built copyOut(long from, long to, long fileBytes, ArchiveBuilder builder) throws IOException {
        try (EntryScanner entries = log.scan(from, to)) {
            return builder.fromLog(entries, to - from, fileBytes);
        } catch (LogDamagedException e) {
            throw damage.note(e);
        }
    }

    /** Looks at the disk for the files that the log names, and returns those that it lacks. */
    public synchronized List<ArchiveFile> findMissing() {
        Version now = version();
        Manifest manifest = now.manifest;
        remember(now);
        List<ArchiveFile> missing =
                manifest.named().stream().filter(file -> !directory.holds(file)).toList();
        held = new Held(
                now.state,
                manifest.proposed().containsAll(missing) ? manifest.adoptedAt() : 0,
                missing.stream().noneMatch(manifest.proposed()::contains) ? manifest.proposedAt() : 0);
        return missing;
    }

    /** The position of an adoption as of which this disk holds every file, or 0. */
    public long heldAdoption() {
        return held instanceof Held found && found.state.equals(state.get()) ? found.adoption : 0;
    }

    /** The position of a proposal whose files this disk holds, or 0. */
    public long heldProposal() {
        return held instanceof Held found && found.state.equals(state.get()) ? found.proposal : 0;
    }

    /**
     * Removes those of some parts that a manifest does not need. Its last adoption must be committed at DISK. A file
     * that an election or a hole may have left unnamed is set aside.
     */
    public synchronized void sweep(List<Path> parts, Version settled, int lossyEpoch) throws IOException {
        remember(settled);
        reader.forgetRetiredFiles();
        directory.sweep(
                parts,
                settled.manifest,
                file -> !seen.contains(file) && (file.epoch() < lossyEpoch || outline.hasHoles()));
        seen.clear();
        remember(settled);
    }

    private void remember(Version version) {
        if (!version.state.equals(seenIn)) {
            seenIn = version.state;
            seen.clear();
        }
        version.manifest.named().forEach(file -> seen.add(file.id()));
    }
}
