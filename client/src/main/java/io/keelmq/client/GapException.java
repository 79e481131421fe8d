package io.keelmq.client;

/** Reading has reached a {@link Gap} under {@link GapPolicy#STOP}. Seek to {@link Gap#resumeOffset()} to go on. */
public final class GapException extends KeelException {
    private final Gap gap;

    public GapException(Gap gap) {
        super(gap.toString());
        this.gap = gap;
    }

    public Gap gap() {
        return gap;
    }
}
