package io.keelmq.it.simulation;

/** A broker's host, and all that can befall it. A supervisor starts the broker again some time after it ends. */
final class Machine {
    final String name;
    final boolean readOnly;
    private final World world;
    Disk disk;
    BrokerProcess process;
    /** This run and all earlier ones may have lost data. */
    long lastLossyRun;

    Machine(World world, String name, boolean readOnly) {
        this.world = world;
        this.name = name;
        this.readOnly = readOnly;
        this.disk = newDisk();
        this.process = new BrokerProcess(world, this, disk);
    }

    private Disk newDisk() {
        return new Disk("disk-" + world.timeline.nextId());
    }

    void kill() {
        process.run.end(false);
        restartLater();
    }

    void stop() {
        process.run.execute(() -> process.stopGracefully(this::restartLater));
    }

    /** Any part of the unflushed tail may have reached the disk. */
    void cutPower() {
        process.run.end(true);
        if (!disk.cleanStopMarker) {
            lastLossyRun = process.run.id();
            long unflushed = disk.end() - disk.flushed;
            disk.cut(disk.flushed + unflushed * world.timeline.between(0, 2) / 2);
            disk.flushed = disk.end();
        }
        restartLater();
    }

    void wipe() {
        process.run.end(true);
        lastLossyRun = process.run.id();
        disk = newDisk();
        restartLater();
    }

    void damage() {
        if (!disk.entries.isEmpty()) {
            Entry entry = world.timeline.oneOf(disk.entries);
            if (entry.end <= disk.flushed) {
                disk.damaged = entry;
                disk.wasDamaged = true;
            }
        }
    }

    private void restartLater() {
        world.timeline.after(world.timeline.delay(Faults.LONGEST_MILLIS), () -> {
            if (!process.run.isAlive()) {
                world.timeline.trace(name, "starts with", disk.report());
                process = new BrokerProcess(world, this, disk);
                world.faults.onRestart(this);
            }
        });
    }

    @Override
    public String toString() {
        return name;
    }
}
