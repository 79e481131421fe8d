package io.keelmq.store;

/** The position of an epoch's first entry, which retention may have dropped since. */
public record EpochStart(int epoch, long position) {}
